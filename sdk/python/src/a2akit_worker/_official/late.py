"""Waits for an executor that returned from `execute` with its task still open.

It may publish the rest from the background, or it may never end its tasks. To publish it needs
its queue, so the two are told apart by whether anything still holds that.
"""

import asyncio
import gc
import time
import weakref

CHECK_SECONDS = 1.0
# A collection stops every turn of the worker, so all that wait share one in this time.
COLLECT_SECONDS = 10.0

_next_collection = 0.0


async def wait_for_late_events(queue: "weakref.ref[object]", settled: asyncio.Event) -> None:
    """Returns when the executor has ended the turn, or has let go of its queue."""
    while queue() is not None and not settled.is_set():
        try:
            await asyncio.wait_for(settled.wait(), CHECK_SECONDS)
        except asyncio.TimeoutError:
            _collect_garbage()


def _collect_garbage() -> None:
    """Frees the queues that only a reference cycle holds."""
    global _next_collection
    if time.monotonic() >= _next_collection:
        gc.collect()
        _next_collection = time.monotonic() + COLLECT_SECONDS
