"""Starts the servers on loopback, pinned to one core, and reads their CPU time and memory."""

import json
import os
import re
import resource
import select
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .binaries import BENCH, BIN, PYTHON, ROOT

OURS = "a2akit"
PLAIN = "a2akit, plain build"
FLOOR = "Floor"
OFFICIAL = "Official Rust"
PROTOCOL = "a2a-protocol-sdk"
PYTHON_SDK = "Official Python"
JS_SDK = "Official JS"
NGINX = "nginx"
COLUMNS = [OURS, PLAIN, FLOOR, OFFICIAL, PROTOCOL, PYTHON_SDK, JS_SDK, NGINX]
RUST_PEERS = [OFFICIAL, PROTOCOL]

SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Failure(Exception):
    """A server gave a wrong reply, or none in time."""


def prepare_process() -> None:
    """Lets this process, and the servers that it starts, open many sockets and stop cleanly."""
    # An exit unwinds, and so stops the servers.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def pinned(core: int, *command: object) -> list[str]:
    return ["taskset", "--cpu-list", str(core), *map(str, command)]


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder on the project's disk, since /tmp may be in memory."""
    (BENCH / "target").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BENCH / "target") as folder:
        yield Path(folder)


def cpu_seconds(pid: int) -> float:
    """User and system time of all threads, from the clock that clock_getcpuclockid names."""
    return time.clock_gettime(~pid << 3 | 2)


def status_bytes(status: str, field: str) -> int:
    return 1024 * int(status.split(f"{field}:")[1].split()[0])


@dataclass
class Server:
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.pid)

    def memory(self, field: str = "VmRSS") -> int:
        return status_bytes(Path(f"/proc/{self.pid}/status").read_text(), field)

    def fetch(self, path: str, body: object = None) -> dict[str, Any]:
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}",
            None if body is None else json.dumps(body).encode(),
            {"Content-Type": "application/json", "A2A-Version": "1.0"},
        )
        with DIRECT.open(request, timeout=60) as reply:
            return dict(json.load(reply))


@contextmanager
def launch(
    *command: object, core: int | None = SERVER_CORE, log: IO[str] | None = None
) -> Iterator[Server]:
    """Runs a server whose first line holds its address. With no `core`, it may use any."""
    words = list(map(str, command)) if core is None else pinned(core, *command)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            assert process.stdout
            ready, _, _ = select.select([process.stdout], [], [], 60)
            line = process.stdout.readline() if ready else ""
            if not (address := re.search(r"http://127\.0\.0\.1:(\d+)", line)):
                raise Failure(f"{command[0]} printed no loopback address")
            yield Server(process.pid, int(address[1]))
        finally:
            process.kill()


def command_of(
    name: str, binding: str, store: str = "memory", queue: int | None = None
) -> list[object]:
    """`queue` is the size of a2a-protocol-sdk's event queue, where its default loses chunks."""
    demo = ["demo-server", "--listen", "127.0.0.1:0", "--store", store]
    commands: dict[str, list[object]] = {
        OURS: [BIN / "a2akit", *demo],
        PLAIN: [BIN / "a2akit-plain", *demo],
        OFFICIAL: [BIN / "official", binding],
        PROTOCOL: [BIN / "protocol", binding, store, *([queue] if queue else [])],
        PYTHON_SDK: [
            PYTHON / "python",
            ROOT / "interop/python/agent_1_0.py",
            f"--bindings={binding}",
        ],
        JS_SDK: ["node", ROOT / "interop/js/agent.js", f"--bindings={binding}"],
    }
    return commands[name]


@contextmanager
def start(
    name: str, binding: str = "jsonrpc", store: str = "memory", queue: int | None = None
) -> Iterator[Server]:
    with launch(*command_of(name, binding, store, queue)) as server:
        if (name, binding) == (PYTHON_SDK, "grpc"):
            card = server.fetch("/.well-known/agent-card.json")
            server.port = int(card["supportedInterfaces"][0]["url"].rpartition(":")[2])
        yield server
