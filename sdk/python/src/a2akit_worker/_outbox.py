"""Lines on their way to the host."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping

# How long a handler that never awaits anything else may keep its lines, and the loop, to itself.
PATIENCE_SECONDS = 0.01


def _as_dict(value: object) -> dict[object, object]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_as_dict
).encode


class Outbox:
    """Gathers the lines of one pass of the event loop into one write.

    The turns' credit bounds what it holds.
    """

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._loop = asyncio.get_running_loop()
        self._lines: list[bytes] = []
        self._due = 0.0

    def add(self, line: bytes) -> None:
        if not self._lines:
            self._loop.call_soon(self.flush)
            self._due = time.monotonic() + PATIENCE_SECONDS
        self._lines.append(line)

    def overdue(self) -> bool:
        """Whether lines have waited too long for the loop to come round."""
        return bool(self._lines) and time.monotonic() > self._due

    def close(self) -> None:
        """Drops all lines from now on."""
        self._write = lambda _: None

    def flush(self) -> None:
        if self._lines:
            batch = b"\n".join(self._lines) + b"\n"
            self._lines.clear()
            self._write(batch)
