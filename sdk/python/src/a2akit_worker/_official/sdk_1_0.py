"""Version 1.x of the SDK, whose types are protobuf messages."""

from a2a.server.agent_execution import RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import Event, EventQueue
from a2a.types import (
    AgentCard,
    Message,
    SendMessageRequest,
    Task,
    TaskArtifactUpdateEvent,
    TaskStatusUpdateEvent,
)
from a2a.utils.errors import JSON_RPC_ERROR_CODE_MAP
from google.protobuf.json_format import MessageToDict, ParseDict

from .._content import Json
from .._request import Request
from .sdk import CallerAsUser, Publish

EVENT_KEYS: dict[type, str] = {
    Message: "message",
    Task: "task",
    TaskStatusUpdateEvent: "statusUpdate",
    TaskArtifactUpdateEvent: "artifactUpdate",
}


class Sdk10:
    def send_context(self, request: Request, task: Json | None) -> RequestContext:
        send = {
            "tenant": request.tenant,
            "message": request.message,
            "metadata": request.metadata,
            "configuration": {"acceptedOutputModes": request.accepted_output_modes},
        }
        return _context(
            request, ParseDict(send, SendMessageRequest(), ignore_unknown_fields=True), task
        )

    def cancel_context(self, request: Request, task: Json) -> RequestContext:
        return _context(request, None, task)

    def queue(self, publish: Publish) -> EventQueue:
        return _Queue(publish)

    def refusal(self, error: Exception) -> tuple[int, str] | None:
        for kind, code in JSON_RPC_ERROR_CODE_MAP.items():
            if isinstance(error, kind):
                return code, error.message
        return None

    def card(self, card: AgentCard) -> Json:
        return MessageToDict(card)


class _Queue(EventQueue):
    def __init__(self, publish: Publish) -> None:
        self._publish = publish

    async def enqueue_event(self, event: Event) -> None:
        if type(event) not in EVENT_KEYS:
            raise TypeError(f"a {type(event).__name__} is not an A2A event")
        await self._publish({EVENT_KEYS[type(event)]: MessageToDict(event)})


def _context(
    request: Request, send: SendMessageRequest | None, task: Json | None
) -> RequestContext:
    call = ServerCallContext(
        user=CallerAsUser(request.caller),
        state={"a2akit": request},
        tenant=request.tenant,
        requested_extensions=set(request.extensions),
    )
    return RequestContext(
        call_context=call,
        request=send,
        task_id=request.task_id,
        context_id=request.context_id,
        task=ParseDict(task, Task(), ignore_unknown_fields=True) if task else None,
    )
