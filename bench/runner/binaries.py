"""Builds what the benchmark runs, and keeps it in bench/target/bin."""

import json
import os
import shutil
import subprocess
import tomllib
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent
BIN = BENCH / "target" / "bin"
CLI = ("--package", "a2akit-cli", "--bin", "a2akit")
PYTHON = Path(os.environ.get("A2AKIT_INTEROP_DIR", ROOT / "target/interop")) / "python-1.0/bin"


def cargo(workspace: Path, *arguments: str, profile: str = "dist", suffix: str = "") -> None:
    command = ["cargo", "build", "--profile", profile, "--message-format=json-render-diagnostics"]
    built = subprocess.run(
        [*command, *arguments], cwd=workspace, stdout=subprocess.PIPE, check=True
    )
    for line in built.stdout.splitlines():
        if executable := json.loads(line).get("executable"):
            copy = BIN / (Path(executable).name + suffix)
            copy.unlink(missing_ok=True)
            shutil.copy(executable, copy)


def build_a2akit() -> None:
    BIN.mkdir(parents=True, exist_ok=True)
    cargo(ROOT, *CLI)


def build_reader_and_sdks() -> None:
    cargo(BENCH, "--package", "reader", profile="release")
    subprocess.run([ROOT / "interop/install.sh"], check=True)


def build_host() -> None:
    # With the binary, so that their dependencies have the same features and are built once.
    cargo(ROOT, *CLI, "--package", "a2akit-bench-host", "--bin", "host")


def build_rust_peers() -> None:
    # Each package is built alone, so that none turns on features of another's dependencies.
    cargo(BENCH, "--package", "a2akit-bench")
    manifest = tomllib.loads((ROOT / "crates/cli/Cargo.toml").read_text())
    features = ",".join(set(manifest["features"]["default"]) - {"mimalloc"})
    plain = [*CLI, "--no-default-features", "--features", features]
    cargo(ROOT, *plain, profile="release", suffix="-plain")
