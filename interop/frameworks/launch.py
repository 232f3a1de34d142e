"""Starts the frameworks' agents and a2akit's servers.

Run by hand, as `PYTHONPATH=interop python3 interop/frameworks/launch.py adk`, it serves one agent
until Ctrl-C.
"""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from model import Model
from run import Command, child, server

HERE = Path(__file__).resolve().parent
TARGET = HERE.parent.parent / "target"
A2AKIT = os.environ.get("A2AKIT_BINARY") or TARGET / "debug/a2akit"
PATIENCE_SECONDS = 180

# Nothing may look for a cloud account, report its use or check for a newer version.
OFFLINE = {
    "OPENAI_API_KEY": "dummy",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "GOOGLE_API_KEY": "dummy",
    "NO_GCE_CHECK": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OTEL_SDK_DISABLED": "true",
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
    "AGNO_TELEMETRY": "false",
}

MODEL = Model()


def environment() -> dict[str, str]:
    """Only these variables, so that a developer's real keys reach no framework."""
    return OFFLINE | {"PATH": os.defpath, "OPENAI_BASE_URL": MODEL.url}


def installed(framework: str, program: str) -> Path:
    return TARGET / "frameworks" / framework / "bin" / program


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.1)


@contextmanager
def agent(framework: str, app: str = "app", path: str = "") -> Iterator[str]:
    """Serves an application of the framework's agent.py, and yields its URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}{path}"
    uvicorn = installed(framework, "uvicorn")
    command: Command = [uvicorn, "--app-dir", HERE / framework, "--port", port, f"agent:{app}"]
    with started(command, {"PORT": port}, f"{url}/.well-known/agent-card.json"):
        yield url


@contextmanager
def langgraph_agent() -> Iterator[str]:
    """Serves the graph with `langgraph dev`, and yields its assistant's URL."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    # The server keeps its state beside its config file.
    with tempfile.TemporaryDirectory() as home:
        config = {"dependencies": ["."], "graphs": {"agent": f"{HERE}/langgraph/agent.py:graph"}}
        Path(home, "langgraph.json").write_text(json.dumps(config))
        dev = [installed("langgraph", "langgraph"), "dev", "--no-browser", "--no-reload"]
        command: Command = ["env", "-C", home, *map(str, dev), "--port", port]
        with started(command, {}, f"{url}/ok"):
            headers = {"Content-Type": "application/json"}
            search = urllib.request.Request(f"{url}/assistants/search", b"{}", headers)
            with urllib.request.urlopen(search, timeout=PATIENCE_SECONDS) as found:
                assistant = json.load(found)[0]["assistant_id"]
            yield f"{url}/a2a/{assistant}"


@contextmanager
def worker(framework: str, pid_file: Path) -> Iterator[str]:
    """Serves the framework's worker.py, and yields its URL. Each worker notes its process id."""
    address = f"127.0.0.1:{free_port()}"
    program = shlex.join(map(str, [installed(framework, "python"), HERE / framework / "worker.py"]))
    noted = f"echo $$ > {shlex.quote(str(pid_file))}; exec {program}"
    command: Command = [
        A2AKIT,
        "serve",
        "--listen",
        address,
        "--store",
        "memory",
        "--worker",
        noted,
    ]
    variables = {"PYTHONPATH": str(HERE.parent.parent / "sdk/python/src")}
    with started(command, variables, f"http://{address}/.well-known/agent-card.json"):
        yield f"http://{address}"


def serve(*flags: str) -> AbstractContextManager[str]:
    """Runs `a2akit serve`, and yields its URL."""
    return server([A2AKIT, "serve", "--listen", "127.0.0.1:0", "--store", "memory", *flags])


@contextmanager
def started(command: Command, variables: dict[str, str], probe: str) -> Iterator[None]:
    """Runs a server for the block, which begins once the URL `probe` answers."""
    logs = TARGET / "frameworks/logs"
    logs.mkdir(exist_ok=True)
    # The shell sends stderr to the log too.
    merged = ["sh", "-c", 'exec "$@" 2>&1', "sh", *map(str, command)]
    with (
        tempfile.NamedTemporaryFile("w", dir=logs, suffix=".log", delete=False) as log,
        child(merged, log, environment() | variables) as process,
    ):
        wait_until(f"{probe} answers", lambda: process.poll() is not None or answers(probe))
        if process.poll() is not None:
            raise subprocess.SubprocessError(f"the server exited:\n{Path(log.name).read_text()}")
        yield


def answers(url: str) -> bool:
    with suppress(OSError), urllib.request.urlopen(url, timeout=PATIENCE_SECONDS):
        return True
    return False


def free_port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    chosen = langgraph_agent() if sys.argv[1] == "langgraph" else agent(*sys.argv[1:])
    with suppress(KeyboardInterrupt), chosen as address:
        print(address, flush=True)
        signal.pause()
