"""Reads the host's lines, and runs each turn as an asyncio task."""

import asyncio
import json
import logging
import reprlib

from ._agent import Runner
from ._content import Json
from ._outbox import Outbox, encode
from ._outcome import Outcome
from ._turn import Turn

PROTOCOL = 1
CANCELED = Outcome("canceled")

log = logging.getLogger("a2akit_worker")


class Session:
    def __init__(self, runner: Runner, outbox: Outbox) -> None:
        self._runner = runner
        self._outbox = outbox
        self._running: dict[int, tuple[Turn, asyncio.Task[None]]] = {}

    def announce(self, card: Json) -> None:
        ready = {"protocol": PROTOCOL, "card": card} if card else {"protocol": PROTOCOL}
        # This empty line ends any half of a line that was printed before `serve` took stdout.
        self._outbox.add(b"")
        self._outbox.add(encode({"ready": ready}).encode())

    def receive(self, line: bytes) -> None:
        fields = json.loads(line.decode())
        if "run" in fields:
            self._begin(fields["turn"], fields["run"])
        elif "ping" in fields:
            self._outbox.add(encode({"pong": fields["ping"]}).encode())
        elif (number := fields.get("turn")) in self._running:
            turn, _ = self._running[number]
            if "credit" in fields:
                turn.on_credit(fields["credit"])
            elif "fetched" in fields:
                turn.on_fetched(fields["fetched"])
            elif "cancel" in fields:
                self._cancel(number)

    async def stop(self) -> None:
        """Cancels every turn, and lets the handlers clean up."""
        # These turns were cut short. An ending would keep the host from running them again.
        self._outbox.close()
        for number in self._running:
            self._cancel(number)
        await asyncio.gather(*(task for _, task in self._running.values()), return_exceptions=True)

    def _begin(self, number: int, run: Json) -> None:
        turn = Turn(number, run, self._outbox)
        self._running[number] = (turn, asyncio.create_task(self._run(number, turn)))

    def _cancel(self, number: int) -> None:
        turn, task = self._running[number]
        if turn.canceled or turn.ended:
            return

        # A task that is canceled before its first step never enters `_run`.
        def stopped(_: object) -> None:
            turn.end(CANCELED)
            self._running.pop(number, None)

        turn.on_cancel()
        task.add_done_callback(stopped)
        task.cancel()

    async def _run(self, number: int, turn: Turn) -> None:
        try:
            await self._runner(turn)
        # Even `sys.exit()` fails only its own turn, since others share this process.
        except BaseException as error:
            if not (turn.canceled and isinstance(error, asyncio.CancelledError)):
                log.exception("The handler of task %s raised an exception", turn.run["taskId"])
                turn.end(Outcome("error", _summary(error)))
        finally:
            del self._running[number]


def _summary(error: BaseException) -> str:
    """A short description that is valid UTF-8, whatever the exception holds."""
    shorten = reprlib.Repr()
    shorten.maxother = 500
    return shorten.repr(error).encode(errors="backslashreplace").decode()
