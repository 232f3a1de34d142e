"""The reference behaviours on the official Python SDK for A2A 0.3."""

import asyncio
from typing import Any

import grpc
import httpx
from a2a.grpc import a2a_pb2_grpc
from a2a.server import tasks
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.apps import A2ARESTFastAPIApplication, A2AStarletteApplication
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.types import AgentCard, Message, Part, TaskState
from a2a.utils import new_agent_text_message, new_task
from hosting import EXTENDED_SKILL, SKILL, Host, card_basics, choose
from starlette.applications import Starlette


def first_text(message: Message) -> str:
    return getattr(message.parts[0].root, "text", "")


def to_part(chunk: dict[str, Any]) -> Part:
    if "filename" in chunk:
        content = {"bytes": chunk["raw"]} if "raw" in chunk else {"uri": chunk["url"]}
        chunk = {"file": content | {"name": chunk["filename"], "mimeType": chunk["mediaType"]}}
    return Part.model_validate(chunk)


class Reference(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message, task = context.message, context.current_task
        assert message
        first = task.history[0] if task and task.history else message
        plan = choose(first_text(first), message.message_id, first_text(message))
        if plan.reply:
            await event_queue.enqueue_event(new_agent_text_message(plan.reply, context.context_id))
            return
        if not task:
            task = new_task(message)
            await event_queue.enqueue_event(task)
        updater = tasks.TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        if plan.panic:
            raise RuntimeError("asked to panic")
        await asyncio.sleep(plan.wait_ms / 1000)
        if plan.echo:
            await updater.add_artifact(message.parts, last_chunk=True)
        for i, chunk in enumerate(plan.chunks):
            await asyncio.sleep(plan.gap_ms / 1000 if i else 0)
            last = i == len(plan.chunks) - 1
            await updater.add_artifact([to_part(chunk)], "output", append=i > 0, last_chunk=last)
        said = updater.new_agent_message([to_part({"text": plan.say})]) if plan.say else None
        await updater.update_status(TaskState[plan.state], said, final=True)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await tasks.TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def main() -> None:
    host = Host()
    grpc_server = grpc.aio.server()
    urls = {"JSONRPC": f"{host.url}/", "HTTP+JSON": host.url}
    if "GRPC" in host.bindings:
        urls["GRPC"] = f"127.0.0.1:{grpc_server.add_insecure_port('127.0.0.1:0')}"
    fields = card_basics("python-0.3") | {
        "capabilities": {"streaming": True, "pushNotifications": True},
        "supportsAuthenticatedExtendedCard": True,
        "url": urls[host.bindings[0]],
        "preferredTransport": host.bindings[0],
        "additionalInterfaces": [{"url": urls[each], "transport": each} for each in host.bindings],
    }
    card = AgentCard.model_validate(fields)
    extended = AgentCard.model_validate(fields | {"skills": [SKILL, EXTENDED_SKILL]})
    configs = tasks.InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        Reference(),
        tasks.InMemoryTaskStore(),
        push_config_store=configs,
        push_sender=tasks.BasePushNotificationSender(httpx.AsyncClient(), configs),
    )
    # The JSON-RPC application also serves the card, so it stays without its one POST route.
    served = A2AStarletteApplication(card, handler, extended).routes()
    app = Starlette(routes=[r for r in served if r.path != "/" or "JSONRPC" in host.bindings])
    if "HTTP+JSON" in host.bindings:
        app.mount("", A2ARESTFastAPIApplication(card, handler, extended).build())
    if "GRPC" in host.bindings:
        # 0.3 gRPC has a single card call, which clients use for the extended card.
        a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(extended, handler), grpc_server)
        await grpc_server.start()
    await host.serve(app)


asyncio.run(main())
