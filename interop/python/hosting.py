"""What the two Python agents share: the behaviours, the command line and the card's basics."""

import argparse
import json
import re
import socket
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp

BEHAVIOURS = json.loads((Path(__file__).parent.parent / "behaviours.json").read_text())
BINDINGS = {"jsonrpc": "JSONRPC", "rest": "HTTP+JSON", "grpc": "GRPC"}
SKILL = {"id": "echo", "name": "Echo", "description": "Echoes a message", "tags": ["test"]}
EXTENDED_SKILL = {**SKILL, "id": "extended", "name": "Extended"}


@dataclass
class Plan:
    """One turn. A chunk is a part in 1.0 JSON; `until` is the text that completes the task."""

    reply: str = ""
    panic: bool = False
    wait_ms: int = 0
    echo: bool = False
    chunks: list[dict[str, Any]] = field(default_factory=list)
    gap_ms: int = 0
    state: str = "completed"
    say: str = ""
    until: str = ""


def choose(first_text: str, message_id: str, latest_text: str) -> Plan:
    """The task's first text picks the behaviour; failing that, the message id does."""
    if match := re.match(r"stream:(\d+)(?::(\d+))?", first_text):
        chunks = [{"text": f"{i:031}\n"} for i in range(int(match[1]))]
        return Plan(chunks=chunks, gap_ms=int(match[2] or 0))
    if match := re.match(r"sleep:(\d+)", first_text):
        return Plan(wait_ms=int(match[1]))
    for key in (first_text, message_id):
        if names := [name for name in BEHAVIOURS if key.startswith(name)]:
            plan = Plan(**BEHAVIOURS[max(names, key=len)])
            return Plan() if plan.until and latest_text.startswith(plan.until) else plan
    return Plan(echo=True)


def card_basics(name: str) -> dict[str, Any]:
    return {
        "name": name,
        "description": "The reference behaviours on an official SDK",
        "version": "1.0.0",
        "defaultInputModes": ["*/*"],
        "defaultOutputModes": ["*/*"],
        "skills": [SKILL],
    }


class Host:
    """The bindings asked for on the command line, and a free loopback port for HTTP."""

    def __init__(self) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("--bindings", default=",".join(BINDINGS), help="default: %(default)s")
        names = parser.parse_args().bindings.split(",")
        if not set(names) <= set(BINDINGS):
            parser.error(f"--bindings takes a list of {', '.join(BINDINGS)}")
        self.bindings = [BINDINGS[name] for name in names]
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"

    async def serve(self, app: ASGIApp) -> None:
        print(self.url, flush=True)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1)
        await uvicorn.Server(config).serve([self.socket])
