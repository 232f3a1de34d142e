"""Tests a handler in the test's own process, with no server.

talk = Conversation(weather)
assert (await talk.send("Oslo")).state == "INPUT_REQUIRED"
assert (await talk.send("Monday")).text == "Oslo, Monday: sunny"
"""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ._agent import Agent, runner_for
from ._content import Content, Json, Metadata, write_parts
from ._outbox import Outbox
from ._recording import MAX_DEPTH, Recording, Result
from ._request import Caller
from ._turn import Turn

__all__ = ["Conversation", "Result"]

# The recording keeps up with any handler, so none ever waits for credit.
CREDIT = 2**62
OPEN_STATES = ("WORKING", "INPUT_REQUIRED", "AUTH_REQUIRED")


class Conversation:
    """One caller's messages to an agent, in one context.

    A message continues the last task if that is paused or waiting, and otherwise begins a new
    one. An exception in the handler reaches the test, and canceling a call cancels the turn.
    """

    def __init__(self, agent: Agent, *, caller: Caller | None = None) -> None:
        self._runner = runner_for(agent)
        self._caller = caller or Caller()
        self._context_id = str(uuid.uuid4())
        self._recording = Recording()
        self._call: Json = {}
        self._open = False

    async def send(
        self,
        content: Content,
        *,
        metadata: Metadata | None = None,
        extensions: Sequence[str] = (),
        accepted_output_modes: Sequence[str] = (),
        trace: Mapping[str, str] | None = None,
    ) -> Result:
        """Runs a turn for this message."""
        parts = write_parts(content)
        first_turn = not self._open
        if first_turn:
            self._recording.begin_task(str(uuid.uuid4()), self._context_id)
        message = self._recording.add_message("ROLE_USER", parts)
        self._call = {
            "text": "\n".join(part["text"] for part in parts if "text" in part),
            "message": message,
            "metadata": dict(metadata or {}),
            "extensions": list(extensions),
            "acceptedOutputModes": list(accepted_output_modes),
            "trace": dict(trace or {}),
        }
        return await self._run({"cause": "message", "firstTurn": first_turn})

    async def signal(self, value: Any) -> Result:  # noqa: ANN401
        """Runs the turn that this signal would begin."""
        return await self._wake({"cause": "signal", "signal": value})

    async def timer(self) -> Result:
        """Runs the turn that the task's timer would begin, without waiting for it."""
        if self._open and self._recording.result.wake_after is None:
            raise RuntimeError("the last turn set no timer")
        return await self._wake({"cause": "timer"})

    async def _wake(self, cause: Json) -> Result:
        if not self._open:
            raise RuntimeError("no task is paused or waiting")
        return await self._run(cause | {"firstTurn": False})

    async def _run(self, cause: Json) -> Result:
        run = {
            "taskId": self._recording.task["id"],
            "contextId": self._context_id,
            "caller": asdict(self._caller),
            "saved": self._recording.saved,
            "attempt": 1,
            "credit": CREDIT,
        }
        outbox = Outbox(lambda batch: self._recording.take(batch, turn.on_fetched))
        turn = Turn(1, self._call | cause | run, outbox)
        self._recording.begin_turn(first=cause["firstTurn"])
        self._open = False
        running = asyncio.ensure_future(self._runner(turn))
        try:
            await asyncio.shield(running)
        except asyncio.CancelledError:
            turn.on_cancel()
            running.cancel()
            await running
            raise
        finally:
            outbox.flush()
        if self._recording.too_deep:
            raise ValueError(f"data or metadata nests deeper than the limit of {MAX_DEPTH} levels")
        self._open = self._recording.result.state in OPEN_STATES
        return self._recording.result
