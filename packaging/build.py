"""Builds the wheels and the npm packages. It publishes nothing.

It needs Rust, npm, and the tools of requirements.txt in the Python that runs it.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PACKAGING = Path(__file__).resolve().parent
ROOT = PACKAGING.parent


def run(program: str, *arguments: object, cwd: Path = ROOT) -> None:
    # On Windows npm is npm.cmd, which only a search of PATH finds.
    found = shutil.which(program) or sys.exit(f"{program} is not on PATH")
    subprocess.run([found, *map(str, arguments)], cwd=cwd, check=True)


def npm_pack(package: Path, out: Path) -> None:
    # npm packs only what is in the package's folder, and follows no link.
    licence = Path(shutil.copy(ROOT / "LICENSE", package))
    try:
        run("npm", "pack", "--loglevel=error", "--pack-destination", out, cwd=package)
    finally:
        licence.unlink()


def binary_wheel(profile: str, out: Path) -> Path:
    with tempfile.TemporaryDirectory() as folder:
        flags = ("--profile", profile, "--out", folder)
        run(sys.executable, "-m", "maturin", "build", *flags, cwd=PACKAGING / "wheel")
        (wheel,) = Path(folder).glob("*.whl")
        return Path(shutil.copy(wheel, out))


def binary_for_npm(wheel: Path, out: Path) -> None:
    """Packs the wheel's own binary, so that both registries get the same bytes."""
    question = ["node", "--print", "process.platform + ' ' + process.arch"]
    system, cpu = subprocess.check_output(question, text=True).split()
    command = json.loads((PACKAGING / "npm/package.json").read_text())
    name = f"a2akit-cli-{system}-{cpu}"
    if name not in command["optionalDependencies"]:
        sys.exit(f"packaging/npm/package.json does not list {name}")
    manifest = {
        "name": name,
        "version": wheel.name.split("-")[1],
        "description": f"The binary of a2akit-cli, for {system} on {cpu}",
        "license": command["license"],
        "os": [system],
        "cpu": [cpu],
        **({"libc": ["glibc"]} if system == "linux" else {}),
        # Yarn would otherwise keep the binary in a zip file, where it cannot run.
        "preferUnplugged": True,
    }
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(wheel) as files:
        (member,) = (it for it in files.namelist() if ".data/scripts/" in it)
        binary = Path(folder, Path(member).name)
        binary.write_bytes(files.read(member))
        binary.chmod(0o755)
        Path(folder, "package.json").write_text(json.dumps(manifest, indent=2))
        npm_pack(Path(folder), out)


def portable(out: Path) -> None:
    """The two libraries, and the npm package that picks a binary."""
    run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", out, ROOT / "sdk/python")
    # Packing the Node library runs tsc, for its types.
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--loglevel=error", cwd=ROOT / "sdk/node")
    npm_pack(ROOT / "sdk/node", out)
    npm_pack(PACKAGING / "npm", out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder for the built files")
    parser.add_argument("--profile", default="dist", help="the Cargo profile of the binary")
    parser.add_argument(
        "--only",
        choices=["binary", "portable"],
        help="only this platform's binary, or only what is the same on every platform",
    )
    options = parser.parse_args()
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    if options.only != "portable":
        binary_for_npm(binary_wheel(options.profile, out), out)
    if options.only != "binary":
        portable(out)


if __name__ == "__main__":
    main()
