"""What a blocking handler can do during its turn."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from ._outcome import Endings
from ._work import Work

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


def _blocking(
    method: Callable[Concatenate[Work, Arguments], Coroutine[Any, Any, Value]],
) -> Callable[Concatenate["BlockingWork", Arguments], Value]:
    """Makes a method that runs `method` on the event loop, and waits for it."""

    @wraps(method)
    def call(self: "BlockingWork", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        if threading.get_ident() == self._loop_thread:
            # A plain callable, such as a lambda, gave this to an async handler, which awaits it.
            return cast(Value, method(self._work, *args, **kwargs))
        if self.canceled:
            raise asyncio.CancelledError
        running = asyncio.run_coroutine_threadsafe(method(self._work, *args, **kwargs), self._loop)
        try:
            return running.result()
        except concurrent.futures.CancelledError:
            # A handler's `except Exception` would swallow this one, but not asyncio's.
            raise asyncio.CancelledError from None

    return call


class BlockingWork(Endings):
    """`Work` for a plain `def` handler: the same methods, with no `await`.

    Python cannot interrupt a thread. After a cancel, the next call raises
    `asyncio.CancelledError`; a long computation should look at `canceled`.
    """

    __slots__ = ("_loop", "_loop_thread", "_work")

    def __init__(self, work: Work) -> None:
        self._work = work
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()

    @property
    def canceled(self) -> bool:
        """Whether the turn was canceled, or ran out of time."""
        return self._work.canceled

    start = _blocking(Work.start)
    text = _blocking(Work.text)
    status = _blocking(Work.status)
    artifact = _blocking(Work.artifact)
    append = _blocking(Work.append)
    set_metadata = _blocking(Work.set_metadata)
    save = _blocking(Work.save)
    save_context = _blocking(Work.save_context)
    saved_context = _blocking(Work.saved_context)
    task = _blocking(Work.task)
    earlier_exchanges = _blocking(Work.earlier_exchanges)
