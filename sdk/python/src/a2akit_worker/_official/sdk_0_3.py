"""Version 0.3 of the SDK, whose types are pydantic models of A2A 0.3."""

from a2a.server.agent_execution import RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import Event, EventQueue
from a2a.types import AgentCard, MessageSendParams, Task
from a2a.utils.errors import ServerError
from pydantic import BaseModel

from .._content import Json
from .._request import Request
from . import old_json
from .sdk import CallerAsUser, Publish


class Sdk03:
    def send_context(self, request: Request, task: Json | None) -> RequestContext:
        send = {
            "message": old_json.message_to_old(request.message),
            "metadata": request.metadata,
            "configuration": {"acceptedOutputModes": request.accepted_output_modes},
        }
        return _context(request, MessageSendParams.model_validate(send), task)

    def cancel_context(self, request: Request, task: Json) -> RequestContext:
        return _context(request, None, task)

    def queue(self, publish: Publish) -> EventQueue:
        return _Queue(publish)

    def refusal(self, error: Exception) -> tuple[int, str] | None:
        if isinstance(error, ServerError) and error.error:
            return error.error.code, str(error)
        return None

    def card(self, card: AgentCard) -> Json:
        return _dump(card)


class _Queue(EventQueue):
    def __init__(self, publish: Publish) -> None:
        super().__init__()
        self._publish = publish

    async def enqueue_event(self, event: Event) -> None:
        if not isinstance(event, Event):
            raise TypeError(f"a {type(event).__name__} is not an A2A event")
        await self._publish(old_json.event_to_new(_dump(event)))


def _dump(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def _context(request: Request, send: MessageSendParams | None, task: Json | None) -> RequestContext:
    call = ServerCallContext(
        user=CallerAsUser(request.caller),
        state={"a2akit": request},
        requested_extensions=set(request.extensions),
    )
    return RequestContext(
        call_context=call,
        request=send,
        task_id=request.task_id,
        context_id=request.context_id,
        task=Task.model_validate(old_json.task_to_old(task)) if task else None,
    )
