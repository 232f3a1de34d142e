"""Checks an agent with the official Python client for A2A 1.0: `client_1_0.py URL BINDING`."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import httpx
from a2a import types as t
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.helpers import new_data_part
from a2a.utils import errors
from checking import (
    BINDINGS,
    BYTES,
    CREDENTIALS,
    DATA,
    ENDINGS,
    TEXT,
    TIMEOUT,
    Skip,
    Webhook,
    channel,
    chunks,
    run,
    same,
)

State = t.TaskState


def request(
    content: str | list[t.Part], task_id: str = "", context_id: str = "", **configuration: object
) -> t.SendMessageRequest:
    message = t.Message(
        message_id=str(uuid4()),
        role=t.Role.ROLE_USER,
        parts=[t.Part(text=content)] if isinstance(content, str) else content,
        task_id=task_id,
        context_id=context_id,
    )
    options: dict[str, Any] = configuration
    return t.SendMessageRequest(message=message, configuration=options)


@dataclass
class Agent:
    card: t.AgentCard
    binding: str
    unary: Client
    streaming: Client

    async def send(self, sent: t.SendMessageRequest) -> t.Task:
        [reply] = await collect(self.unary.send_message(sent))
        same(reply.WhichOneof("payload"), "task")
        return reply.task


async def collect(events: AsyncIterator[t.StreamResponse]) -> list[t.StreamResponse]:
    return [event async for event in events]


async def refused(call: Awaitable[object], error: type[Exception]) -> None:
    try:
        result = await call
    except error:
        return
    raise AssertionError(f"got {result!r}, wanted {error.__name__}")


async def card(agent: Agent) -> None:
    offered = {(i.protocol_binding, i.protocol_version) for i in agent.card.supported_interfaces}
    assert (BINDINGS[agent.binding], "1.0") in offered, offered
    assert agent.card.name and agent.card.skills
    assert agent.card.capabilities.streaming and agent.card.capabilities.push_notifications


async def blocking_send(agent: Agent) -> None:
    same((await agent.send(request("sleep:200"))).status.state, State.TASK_STATE_COMPLETED)
    for text, state in ENDINGS.items():
        task = await agent.send(request(text))
        same(State.Name(task.status.state), f"TASK_STATE_{state.upper()}")
        assert task.id and task.context_id and task.status.message.parts[0].text


async def non_blocking_send(agent: Agent) -> None:
    task = await agent.send(request("sleep:2000", return_immediately=True))
    running = (State.TASK_STATE_SUBMITTED, State.TASK_STATE_WORKING)
    assert task.status.state in running, task
    while task.status.state in running:
        await asyncio.sleep(0.1)
        task = await agent.unary.get_task(t.GetTaskRequest(id=task.id))
    same(task.status.state, State.TASK_STATE_COMPLETED)


async def every_part_kind(agent: Agent) -> None:
    parts = [
        t.Part(text=TEXT, metadata={"note": "kept"}),
        t.Part(raw=BYTES, filename="all.bin", media_type="application/octet-stream"),
        t.Part(url="http://127.0.0.1/a.png?x=1&y=2", filename="a.png", media_type="image/png"),
        *(new_data_part(value) for value in (DATA, [1, "two"], "text", 0, False)),
    ]
    [artifact] = (await agent.send(request(parts))).artifacts
    same(list(artifact.parts), parts)


async def empty_text(agent: Agent) -> None:
    try:
        [artifact] = (await agent.send(request(""))).artifacts
    except errors.A2AError as error:
        if agent.card.name == "python-1.0":
            raise Skip("the SDK's new_task_from_user_message raises on empty text") from error
        raise
    same(list(artifact.parts), [t.Part(text="")])


async def file_bytes(agent: Agent) -> None:
    [artifact] = (await agent.send(request("tck-artifact-file"))).artifacts
    same(list(artifact.parts), [t.Part(raw=b"tck", filename="output.txt", media_type="text/plain")])


async def direct_message(agent: Agent) -> None:
    for client in (agent.unary, agent.streaming):
        [reply] = await collect(client.send_message(request("tck-message-response")))
        same(reply.message.role, t.Role.ROLE_AGENT)
        same([part.text for part in reply.message.parts], ["Direct message response"])


async def streaming(agent: Agent) -> None:
    events = await collect(agent.streaming.send_message(request("stream:20")))
    same(events[0].WhichOneof("payload"), "task")
    updates = [event.artifact_update for event in events if event.HasField("artifact_update")]
    same([part.text for update in updates for part in update.artifact.parts], chunks(20))
    same([(u.append, u.last_chunk) for u in updates], [(i > 0, i == 19) for i in range(20)])
    same(events[-1].status_update.status.state, State.TASK_STATE_COMPLETED)
    [stored] = (await agent.unary.get_task(t.GetTaskRequest(id=events[0].task.id))).artifacts
    same("".join(part.text for part in stored.parts), "".join(chunks(20)))


async def multi_turn(agent: Agent) -> None:
    first = await agent.send(request("tck-multi-turn"))
    events = await collect(agent.streaming.send_message(request("more", first.id)))
    same(events[-1].status_update.status.state, State.TASK_STATE_INPUT_REQUIRED)
    last = await agent.send(request("done", first.id, first.context_id))
    same((last.id, last.context_id), (first.id, first.context_id))
    same(last.status.state, State.TASK_STATE_COMPLETED)
    said = [message.parts[0].text for message in last.history if message.role == t.Role.ROLE_USER]
    same(said, ["tck-multi-turn", "more", "done"])


async def history_length(agent: Agent) -> None:
    task = await agent.send(request("tck-multi-turn"))
    await agent.send(request("done", task.id))
    whole = list((await agent.unary.get_task(t.GetTaskRequest(id=task.id))).history)
    assert len(whole) >= 2, whole
    for length, wanted in ((1, whole[-1:]), (0, [])):
        got = await agent.unary.get_task(t.GetTaskRequest(id=task.id, history_length=length))
        same(list(got.history), wanted)


async def list_tasks(agent: Agent) -> None:
    context = (await agent.send(request("tck-input-required"))).context_id
    done = [(await agent.send(request("sleep:20", "", context))).id for _ in range(3)]
    query = t.ListTasksRequest(context_id=context, status=State.TASK_STATE_COMPLETED, page_size=2)
    first = await agent.unary.list_tasks(query)
    query.page_token = first.next_page_token
    second = await agent.unary.list_tasks(query)
    same([task.id for task in [*first.tasks, *second.tasks]], done[::-1])
    same((len(first.tasks), first.total_size, second.next_page_token), (2, 3, ""))


async def cancel(agent: Agent) -> None:
    task = await agent.send(request("tck-cancel", return_immediately=True))
    canceled = await agent.unary.cancel_task(t.CancelTaskRequest(id=task.id))
    stored = await agent.unary.get_task(t.GetTaskRequest(id=task.id))
    same([canceled.status.state, stored.status.state], [State.TASK_STATE_CANCELED] * 2)


async def subscribe(agent: Agent) -> None:
    task = await agent.send(request("stream:600:50", return_immediately=True))
    events = agent.streaming.subscribe(t.SubscribeToTaskRequest(id=task.id))
    snapshot = (await anext(events)).task
    same(snapshot.id, task.id)
    seen = [part.text for artifact in snapshot.artifacts for part in artifact.parts]
    wanted = len(seen) + 3
    while len(seen) < wanted:
        seen += [part.text for part in (await anext(events)).artifact_update.artifact.parts]
    same(seen, chunks(len(seen)))
    await agent.unary.cancel_task(t.CancelTaskRequest(id=task.id))
    same((await collect(events))[-1].status_update.status.state, State.TASK_STATE_CANCELED)


async def completion_is_pushed(hook: Webhook, task_id: str) -> None:
    while True:
        body = await hook.next("secret")
        event = body.get("statusUpdate") or body.get("task")
        if event and event["status"]["state"] == "TASK_STATE_COMPLETED":
            return same(event.get("taskId") or event["id"], task_id)


async def push_configs(agent: Agent) -> None:
    client, hook = agent.unary, Webhook()
    task_id = (await agent.send(request("tck-multi-turn"))).id

    async def listed() -> list[str]:
        query = t.ListTaskPushNotificationConfigsRequest(task_id=task_id)
        page = await client.list_task_push_notification_configs(query)
        return sorted(config.id for config in page.configs)

    for name, token in (("dropped", "unwanted"), ("kept", "secret")):
        config = t.TaskPushNotificationConfig(task_id=task_id, id=name, url=hook.url, token=token)
        same((await client.create_task_push_notification_config(config)).id, name)
    got = await client.get_task_push_notification_config(
        t.GetTaskPushNotificationConfigRequest(task_id=task_id, id="kept")
    )
    same((got.task_id, got.id, got.url), (task_id, "kept", hook.url))
    same(await listed(), ["dropped", "kept"])
    await client.delete_task_push_notification_config(
        t.DeleteTaskPushNotificationConfigRequest(task_id=task_id, id="dropped")
    )
    same(await listed(), ["kept"])
    await agent.send(request("done", task_id))
    await completion_is_pushed(hook, task_id)


async def inline_push(agent: Agent) -> None:
    hook = Webhook()
    config = {"url": hook.url, "token": "secret"}
    task = await agent.send(request("sleep:100", task_push_notification_config=config))
    await completion_is_pushed(hook, task.id)


async def extended_card(agent: Agent) -> None:
    assert agent.card.capabilities.extended_agent_card
    extended = await agent.unary.get_extended_agent_card(t.GetExtendedAgentCardRequest())
    same(extended.name, agent.card.name)
    assert {skill.id for skill in extended.skills} >= {skill.id for skill in agent.card.skills}


async def typed_errors(agent: Agent) -> None:
    done = await agent.send(request("hello"))
    await refused(agent.unary.get_task(t.GetTaskRequest(id="missing")), errors.TaskNotFoundError)
    await refused(agent.send(request("hello", "missing")), errors.TaskNotFoundError)
    await refused(
        agent.unary.cancel_task(t.CancelTaskRequest(id=done.id)), errors.TaskNotCancelableError
    )
    await refused(agent.send(request("again", done.id)), errors.UnsupportedOperationError)
    await refused(
        agent.unary.list_tasks(t.ListTasksRequest(page_size=-1)), errors.InvalidParamsError
    )


async def typed_stream_errors(agent: Agent) -> None:
    done = await agent.send(request("hello"))
    for task_id, error in (
        ("missing", errors.TaskNotFoundError),
        (done.id, errors.UnsupportedOperationError),
    ):
        events = agent.streaming.subscribe(t.SubscribeToTaskRequest(id=task_id))
        await refused(collect(events), error)


CHECKS = (
    card,
    blocking_send,
    non_blocking_send,
    every_part_kind,
    empty_text,
    file_bytes,
    direct_message,
    streaming,
    multi_turn,
    history_length,
    list_tasks,
    cancel,
    subscribe,
    push_configs,
    inline_push,
    extended_card,
    typed_errors,
    typed_stream_errors,
)


async def main(url: str, binding: str) -> int:
    async with httpx.AsyncClient(timeout=TIMEOUT, headers=CREDENTIALS) as http:
        found = await A2ACardResolver(http, url).get_agent_card()

        def client(streaming: bool) -> Client:
            config = ClientConfig(
                streaming=streaming,
                httpx_client=http,
                grpc_channel_factory=channel,
                supported_protocol_bindings=[BINDINGS[binding]],
            )
            return ClientFactory(config).create(found)

        return await run(CHECKS, Agent(found, binding, client(False), client(True)))


sys.exit(asyncio.run(main(*sys.argv[1:])))
