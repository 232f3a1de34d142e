"""One turn's side of the protocol: its lines, its credit and what it has asked for.

A turn is open until it writes its one ending. The host may cancel it before that, and from then
on only the ending is written. Everything here runs on the event loop.
"""

import asyncio
import json
import re
from collections import deque
from typing import Any

from ._content import Json
from ._outbox import Outbox, encode
from ._outcome import Outcome

# A longer line would fail every turn of this worker, and not only its own.
MAX_LINE_BYTES = 32 * 1024 * 1024
MAX_SAVED_BYTES = 1024 * 1024
# The server rounds any other integer to a float.
EXACT_INTEGERS = range(-(2**63), 2**64)
MAY_HAVE_LARGE_INTEGER = re.compile(r"[:,\[]-?\d{19}")


class Turn:
    def __init__(self, number: int, run: Json, outbox: Outbox) -> None:
        self.run = run
        self.canceled = False
        self.ended = False
        self.checks_integers = True
        self._number = number
        self._outbox = outbox
        self._credit: int = run["credit"]
        self._credit_changed = asyncio.Event()
        self._fetches: deque[asyncio.Future[Any]] = deque()

    async def send(self, key: str, value: object, options: Json | None = None) -> None:
        """Writes a line once there is credit for it."""
        await self._wait_for_room()
        self.write(key, value, options)

    async def fetch(self, what: Json) -> Any:  # noqa: ANN401
        await self._wait_for_room()
        self.write("fetch", what)
        answer = asyncio.get_running_loop().create_future()
        self._fetches.append(answer)
        return await answer

    def write(self, key: str, value: object, options: Json | None = None) -> None:
        """Writes a line at once, with or without credit."""
        written = encode(value)
        if key in ("save", "saveContext") and (size := len(written.encode())) > MAX_SAVED_BYTES:
            raise ValueError(f"this saved state is {size} bytes of JSON, and the limit is 1 MiB")
        line = f'{{"turn":{self._number},"{key}":{written}'
        for name, option in options.items() if options else ():
            line += f',"{name}":{encode(option)}'
        encoded = f"{line}}}".encode()
        if len(encoded) >= MAX_LINE_BYTES:
            raise ValueError(
                f"this {key} is {len(encoded)} bytes of JSON, and the limit is 32 MiB; "
                "send it in chunks"
            )
        if key != "text" and self.checks_integers and MAY_HAVE_LARGE_INTEGER.search(line):
            # The digits may be inside a string, and only a parser can tell.
            json.loads(encoded, parse_int=_check_integer)
        self._credit -= len(encoded) + len(b"\n")
        self._outbox.add(encoded)

    def end(self, outcome: Outcome) -> None:
        """Writes the ending, unless the turn has one."""
        if not self.ended:
            self.write(outcome._key, outcome._value, outcome._options)
            self.ended = True
            self._release_waiters()

    def on_credit(self, amount: int) -> None:
        self._credit += amount
        self._credit_changed.set()

    def on_fetched(self, value: object) -> None:
        # The one who asked may have given up, but its answer still comes in its place.
        if self._fetches and not (answer := self._fetches.popleft()).done():
            answer.set_result(value)

    def on_cancel(self) -> None:
        self.canceled = True
        self._release_waiters()

    async def _wait_for_room(self) -> None:
        if self._outbox.overdue():
            await asyncio.sleep(0)
        while self._credit <= 0 and not (self.canceled or self.ended):
            self._credit_changed.clear()
            await self._credit_changed.wait()
        if self.canceled:
            raise asyncio.CancelledError
        if self.ended:
            raise RuntimeError("this turn has ended, so its `work` can no longer be used")

    def _release_waiters(self) -> None:
        """Threads and spawned tasks may be waiting, and the host will send them nothing more."""
        self._credit_changed.set()
        while self._fetches:
            self._fetches.popleft().cancel()


def _check_integer(digits: str) -> None:
    if int(digits) not in EXACT_INTEGERS:
        raise ValueError(
            f"{digits} does not fit in 64 bits, so the server would round it; send it as a string"
        )
