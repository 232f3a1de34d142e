"""The reference behaviours on the official Python SDK for A2A 1.0."""

import asyncio

import grpc
import httpx
from a2a.helpers import new_task_from_user_message, new_text_message
from a2a.server import routes, tasks
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.types import AgentCard, Part, TaskState, a2a_pb2_grpc
from google.protobuf.json_format import ParseDict
from hosting import EXTENDED_SKILL, SKILL, Host, card_basics, choose
from starlette.applications import Starlette
from starlette.routing import BaseRoute


class Reference(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        message, task = context.message, context.current_task
        assert message
        first = task.history[0] if task else message
        plan = choose(first.parts[0].text, message.message_id, message.parts[0].text)
        if plan.reply:
            reply = new_text_message(plan.reply, context_id=context.context_id)
            await event_queue.enqueue_event(reply)
            return
        if not task:
            task = new_task_from_user_message(message)
            await event_queue.enqueue_event(task)
        updater = tasks.TaskUpdater(event_queue, task.id, task.context_id)
        await updater.start_work()
        if plan.panic:
            raise RuntimeError("asked to panic")
        await asyncio.sleep(plan.wait_ms / 1000)
        if plan.echo:
            await updater.add_artifact(list(message.parts), last_chunk=True)
        for i, chunk in enumerate(plan.chunks):
            await asyncio.sleep(plan.gap_ms / 1000 if i else 0)
            last = i == len(plan.chunks) - 1
            await updater.add_artifact(
                [ParseDict(chunk, Part())], "output", append=i > 0, last_chunk=last
            )
        said = updater.new_agent_message([Part(text=plan.say)]) if plan.say else None
        await updater.update_status(getattr(TaskState, f"TASK_STATE_{plan.state.upper()}"), said)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id and context.context_id
        await tasks.TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


async def main() -> None:
    host = Host()
    grpc_server = grpc.aio.server()
    urls = {"JSONRPC": f"{host.url}/", "HTTP+JSON": host.url}
    if "GRPC" in host.bindings:
        urls["GRPC"] = f"127.0.0.1:{grpc_server.add_insecure_port('127.0.0.1:0')}"
    fields = card_basics("python-1.0") | {
        "capabilities": {"streaming": True, "pushNotifications": True, "extendedAgentCard": True},
        "supportedInterfaces": [
            {"url": urls[binding], "protocolBinding": binding, "protocolVersion": "1.0"}
            for binding in host.bindings
        ],
    }
    card = ParseDict(fields, AgentCard())
    configs = tasks.InMemoryPushNotificationConfigStore()
    handler = DefaultRequestHandler(
        Reference(),
        tasks.InMemoryTaskStore(),
        card,
        push_config_store=configs,
        push_sender=tasks.BasePushNotificationSender(httpx.AsyncClient(), configs),
        extended_agent_card=ParseDict(fields | {"skills": [SKILL, EXTENDED_SKILL]}, AgentCard()),
    )
    served: list[BaseRoute] = [*routes.create_agent_card_routes(card)]
    if "JSONRPC" in host.bindings:
        served += routes.create_jsonrpc_routes(handler, "/")
    if "HTTP+JSON" in host.bindings:
        served += routes.create_rest_routes(handler)
    if "GRPC" in host.bindings:
        a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), grpc_server)
        await grpc_server.start()
    await host.serve(Starlette(routes=served))


asyncio.run(main())
