"""Turns each kind of agent into one thing: a function that runs a turn to its ending."""

import asyncio
import contextvars
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol, TypeAlias, cast, runtime_checkable

from ._blocking import BlockingWork
from ._outcome import Outcome
from ._request import Request
from ._turn import Turn
from ._work import Work

# Blocking handlers mostly wait for a model, so there are many more threads than cores.
MAX_THREADS = 256

COMPLETE = Outcome("complete")

AsyncHandler: TypeAlias = Callable[[Request, Work], Awaitable[Outcome | str | None]]
BlockingHandler: TypeAlias = Callable[[Request, BlockingWork], Outcome | str | None]
Runner: TypeAlias = Callable[[Turn], Awaitable[None]]


@runtime_checkable
class Executor(Protocol):
    """An `AgentExecutor` of the official SDK, in either version."""

    async def execute(self, context: Any, event_queue: Any, /) -> None: ...  # noqa: ANN401

    async def cancel(self, context: Any, event_queue: Any, /) -> None: ...  # noqa: ANN401


Agent: TypeAlias = AsyncHandler | BlockingHandler | Executor


def runner_for(agent: Agent) -> Runner:
    if inspect.isclass(agent):
        raise TypeError(f"{agent.__name__} is a class; pass an instance of it")
    if isinstance(agent, Executor):
        # It imports the official SDK, which a plain handler does not need.
        from ._official.executor import run_executor

        return partial(run_executor, agent)
    if not callable(agent):
        raise TypeError(
            "expected a function of (request, work) or an AgentExecutor, "
            f"not {type(agent).__name__}"
        )
    if inspect.isasyncgenfunction(agent) or inspect.isgeneratorfunction(agent):
        raise TypeError("a handler cannot yield; stream with `work.text(...)`")
    if inspect.iscoroutinefunction(agent) or inspect.iscoroutinefunction(type(agent).__call__):
        return partial(_run_async, cast(AsyncHandler, agent))
    threads = ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="a2akit-handler")
    return partial(_run_blocking, cast(BlockingHandler, agent), threads)


async def _run_async(handler: AsyncHandler, turn: Turn) -> None:
    await _finish(turn, await handler(Request(turn.run), Work(turn)))


async def _run_blocking(handler: BlockingHandler, threads: ThreadPoolExecutor, turn: Turn) -> None:
    # Threads are reused, and one turn's context variables must not reach the next.
    call = partial(
        contextvars.copy_context().run, handler, Request(turn.run), BlockingWork(Work(turn))
    )
    returned: object = await asyncio.get_running_loop().run_in_executor(threads, call)
    if inspect.isawaitable(returned):
        returned = await returned
    await _finish(turn, returned)


async def _finish(turn: Turn, returned: object) -> None:
    if returned is None:
        turn.end(COMPLETE)
    elif isinstance(returned, Outcome):
        turn.end(returned)
    elif isinstance(returned, str):
        # Callers look for the answer in an artifact, and many never read the status message.
        await turn.send("text", returned, {"last": True})
        turn.end(COMPLETE)
    else:
        raise TypeError(
            "a handler returns None, a string, or an outcome such as `work.ask(...)`, "
            f"not {type(returned).__name__}"
        )
