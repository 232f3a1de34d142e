"""The reference behaviours of docs/conformance.md, as one handler."""

import asyncio
import re
from typing import Any

from a2akit_worker import Outcome, Part, Request, Work, serve

MODES = ["text/plain", "application/json", "*/*"]
CARD = {
    "name": "a2akit reference agent in Python",
    "description": "An agent with predictable behaviours",
    "version": "1.0.0",
    "defaultInputModes": MODES,
    "defaultOutputModes": MODES,
    "skills": [
        {"id": "echo", "name": "Echo", "description": "Returns the message", "tags": ["test"]}
    ],
}

ARTIFACTS = {
    "tck-artifact-text": Part(text="Generated text content"),
    "tck-stream-basic": Part(text="Generated text content"),
    "tck-artifact-data": Part(data={"key": "value", "count": 42}),
    "tck-artifact-file": Part(raw=b"tck", filename="output.txt", media_type="text/plain"),
    "tck-artifact-file-url": Part(
        url="https://example.com/output.txt", filename="output.txt", media_type="text/plain"
    ),
}
TCK = re.compile(
    "tck-(complete-task|message-response|input-required|auth-required|multi-turn|long-running"
    "|cancel|task-failure|reject-task|artifact-(text|data|file-url|file)|stream-(basic|chunked))"
)
OWN = re.compile(r"panic|(sleep|wait):\d+|stream:\d+(:\d+)?")


def first_text(message: dict[str, Any]) -> str:
    return str(message["parts"][0].get("text", ""))


async def pick(request: Request, work: Work) -> str:
    """The task's first text decides. Where it names nothing, this message's id may."""
    first = request.message if request.first_turn else (await work.task())["history"][0]
    text = first_text(first)
    found = TCK.match(text) or OWN.match(text) or TCK.match(request.message["messageId"])
    return found[0] if found else "echo"


async def reference(request: Request, work: Work) -> Outcome:
    behaviour = await pick(request, work)
    if behaviour == "tck-message-response":
        return work.reply("Direct message response")
    await work.start()
    match behaviour.split(":"):
        case ["echo"]:
            await work.artifact("echo", request.parts)
        case ["stream", chunks]:
            await stream(work, int(chunks), 0)
        case ["stream", chunks, gap_ms]:
            await stream(work, int(chunks), int(gap_ms) / 1000)
        case ["sleep", ms]:
            await asyncio.sleep(int(ms) / 1000)
        case ["wait", ms] if request.first_turn:
            return work.wait(wake_after=int(ms) / 1000)
        case ["panic"]:
            raise RuntimeError("the message asked for a panic")
        case ["tck-complete-task"]:
            return work.complete("Hello from TCK")
        case ["tck-input-required"]:
            return work.ask("More input is needed")
        case ["tck-auth-required"]:
            return work.require_auth("Authorization is needed")
        case ["tck-multi-turn"] if not first_text(request.message).startswith("done"):
            return work.ask("Say more, or say done")
        case ["tck-long-running"]:
            await asyncio.sleep(1)
            await work.artifact("text", "Done")
        case ["tck-cancel"]:
            await asyncio.Event().wait()
        case ["tck-task-failure"]:
            return work.fail("The task failed, as asked")
        case ["tck-reject-task"]:
            return work.reject("The task was rejected, as asked")
        case ["tck-stream-chunked"]:
            await work.text("Generated ")
            await work.text("text ")
            await work.text("content", last=True)
        case [name] if name in ARTIFACTS:
            await work.artifact("output", ARTIFACTS[name])
    return work.complete()


async def stream(work: Work, chunks: int, gap_seconds: float) -> None:
    for index in range(chunks):
        if index and gap_seconds:
            await asyncio.sleep(gap_seconds)
        await work.text(f"{index:031}\n", last=index == chunks - 1)


if __name__ == "__main__":
    serve(reference, card=CARD)
