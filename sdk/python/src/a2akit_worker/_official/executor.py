"""Runs one turn of an executor."""

import asyncio
import logging
import weakref

from .._agent import Executor
from .._content import Json
from .._outcome import Outcome
from .._request import Request
from .._turn import Turn
from .late import wait_for_late_events
from .relay import Relay
from .sdk import installed

INTERNAL_ERROR = -32603
# How long `cancel` may take before `execute` is interrupted all the same.
CANCEL_SECONDS = 1.0

SDK = installed()
log = logging.getLogger("a2akit_worker")


async def run_executor(executor: Executor, turn: Turn) -> None:
    request = Request(turn.run)
    task = None if request.first_turn else _as_paused(await turn.fetch({"task": {}}), request)
    # The SDK's types turn a large float into an integer, and the executor is not to blame.
    turn.checks_integers = False
    relay = Relay(turn, task)
    queue = SDK.queue(relay.publish)
    execution = asyncio.create_task(executor.execute(SDK.send_context(request, task), queue))
    # From here on, only the executor keeps the queue alive.
    queue_ref = weakref.ref(queue)
    del queue
    try:
        # The SDK's server calls `cancel` first and interrupts `execute` after it, so we do too.
        await asyncio.shield(execution)
        relay.on_returned()
        if not turn.ended:
            await wait_for_late_events(queue_ref, relay.settled)
    except asyncio.CancelledError:
        if turn.canceled:
            await _call_cancel(executor, request, task, SDK.queue(relay.publish))
        execution.cancel()
        await execution
        raise
    except Exception as error:
        refusal = SDK.refusal(error)
        if not refusal or refusal[0] == INTERNAL_ERROR:
            raise
        code, message = refusal
        turn.end(Outcome("refuse", {"code": code, "message": message}))
    else:
        relay.finish()


async def _call_cancel(
    executor: Executor, request: Request, task: Json | None, queue: object
) -> None:
    task = task or {
        "id": request.task_id,
        "contextId": request.context_id,
        "history": [request.message],
    }
    context = SDK.cancel_context(request, task | {"status": {"state": "TASK_STATE_WORKING"}})
    try:
        await asyncio.wait_for(executor.cancel(context, queue), CANCEL_SECONDS)
    except Exception as error:
        # Many executors raise "unsupported" here. The task is canceled whatever they say.
        log.warning("The executor's cancel failed for task %s: %r", request.task_id, error)


def _as_paused(task: Json, request: Request) -> Json:
    """The task with the status that its last turn left. Executors read it to spot an answer."""
    match request.saved:
        case {"state": state, "messageId": message_id}:
            status = {"state": state}
            for message in task.get("history", []):
                if message["messageId"] == message_id:
                    status["message"] = message
            return task | {"status": status}
        case _:
            return task
