"""Checks an agent with the official Python client for A2A 0.3: `client_0_3.py URL BINDING`.

The binding `agentcore` makes the one call that a reader of the AgentCore guide makes, and
`heartbeat` waits through the first SSE heartbeat of an a2akit server.
"""

import asyncio
import json
import os
import sys
from base64 import b64encode
from collections.abc import Awaitable
from dataclasses import dataclass
from uuid import uuid4

import grpc
import httpx
from a2a import types as t
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory, errors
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


def message(content: str | list[t.Part], task: t.Task | None = None) -> t.Message:
    return t.Message(
        message_id=str(uuid4()),
        role=t.Role.user,
        parts=[t.Part(t.TextPart(text=content))] if isinstance(content, str) else content,
        task_id=task.id if task else None,
        context_id=task.context_id if task else None,
    )


def texts(parts: list[t.Part]) -> list[str]:
    return [part.root.text for part in parts if isinstance(part.root, t.TextPart)]


def output(task: t.Task) -> list[t.Part]:
    [artifact] = task.artifacts or []
    return artifact.parts


@dataclass
class Agent:
    card: t.AgentCard
    binding: str
    http: httpx.AsyncClient

    def client(
        self,
        streaming: bool = False,
        polling: bool = False,
        push: t.PushNotificationConfig | None = None,
    ) -> Client:
        config = ClientConfig(
            streaming=streaming,
            polling=polling,
            httpx_client=self.http,
            grpc_channel_factory=channel,
            supported_transports=[BINDINGS[self.binding]],
            push_notification_configs=[push] if push else [],
        )
        return ClientFactory(config).create(self.card)

    async def send(self, sent: t.Message, client: Client | None = None) -> t.Task:
        [reply] = [event async for event in (client or self.client()).send_message(sent)]
        assert isinstance(reply, tuple), reply
        return reply[0]

    async def start(self, text: str) -> t.Task:
        return await self.send(message(text), self.client(polling=True))

    async def get(self, task_id: str, history_length: int | None = None) -> t.Task:
        query = t.TaskQueryParams(id=task_id, history_length=history_length)
        return await self.client().get_task(query)


async def card(agent: Agent) -> None:
    offered = {each.transport for each in agent.card.additional_interfaces or []}
    assert BINDINGS[agent.binding] in {agent.card.preferred_transport, *offered}, offered
    assert agent.card.name and agent.card.skills and agent.card.protocol_version
    assert agent.card.capabilities.streaming and agent.card.capabilities.push_notifications


async def blocking_send(agent: Agent) -> None:
    same((await agent.send(message("sleep:200"))).status.state, State.completed)
    for text, state in ENDINGS.items():
        task = await agent.send(message(text))
        same(task.status.state.name, state)
        assert task.id and task.context_id and task.status.message
        assert texts(task.status.message.parts)


async def non_blocking_send(agent: Agent) -> None:
    task = await agent.start("sleep:2000")
    running = (State.submitted, State.working)
    assert task.status.state in running, task
    while task.status.state in running:
        await asyncio.sleep(0.1)
        task = await agent.get(task.id)
    same(task.status.state, State.completed)


async def every_part_kind(agent: Agent) -> None:
    file = {"name": "all.bin", "mimeType": "application/octet-stream"}
    contents = (
        {"text": TEXT, "metadata": {"note": "kept"}},
        {"file": file | {"bytes": b64encode(BYTES).decode()}},
        {"file": file | {"uri": "http://127.0.0.1/all.bin?x=1&y=2"}},
        {"data": DATA},
    )
    parts = [t.Part.model_validate(content) for content in contents]
    same(output(await agent.send(message(parts))), parts)


async def file_bytes(agent: Agent) -> None:
    """On REST and gRPC this client wants base64 text in the bytes field: `--python-bytes`."""
    [part] = output(await agent.send(message("tck-artifact-file")))
    assert isinstance(part.root, t.FilePart) and isinstance(part.root.file, t.FileWithBytes), part
    file = part.root.file
    same((file.name, file.mime_type), ("output.txt", "text/plain"))
    same(file.bytes, "dGNr")


async def direct_message(agent: Agent) -> None:
    for client in (agent.client(), agent.client(streaming=True)):
        [reply] = [event async for event in client.send_message(message("tck-message-response"))]
        assert isinstance(reply, t.Message), reply
        same((reply.role, texts(reply.parts)), (t.Role.agent, ["Direct message response"]))


async def streaming(agent: Agent) -> None:
    updates = []
    async for event in agent.client(streaming=True).send_message(message("stream:20")):
        assert isinstance(event, tuple), event
        task, last = event
        if isinstance(last, t.TaskArtifactUpdateEvent):
            updates.append((bool(last.append), bool(last.last_chunk)))
    same(updates, [(i > 0, i == 19) for i in range(20)])
    same(texts(output(task)), chunks(20))
    assert isinstance(last, t.TaskStatusUpdateEvent), last
    same((last.status.state, last.final), (State.completed, True))


async def multi_turn(agent: Agent) -> None:
    first = await agent.send(message("tck-multi-turn"))
    stream = agent.client(streaming=True).send_message(message("more", first))
    *_, event = [event async for event in stream]
    assert isinstance(event, tuple) and isinstance(event[1], t.TaskStatusUpdateEvent), event
    same((event[1].status.state, event[1].final), (State.input_required, True))
    last = await agent.send(message("done", first))
    same((last.id, last.context_id), (first.id, first.context_id))
    same(last.status.state, State.completed)
    said = [texts(each.parts) for each in last.history or [] if each.role == t.Role.user]
    same(said, [["tck-multi-turn"], ["more"], ["done"]])


async def history_length(agent: Agent) -> None:
    task = await agent.send(message("tck-multi-turn"))
    await agent.send(message("done", task))
    whole = (await agent.get(task.id)).history or []
    assert len(whole) >= 2, whole
    same((await agent.get(task.id, 1)).history, whole[-1:])


async def cancel(agent: Agent) -> None:
    task = await agent.start("tck-cancel")
    canceled = await agent.client().cancel_task(t.TaskIdParams(id=task.id))
    same([canceled.status.state, (await agent.get(task.id)).status.state], [State.canceled] * 2)


async def subscribe(agent: Agent) -> None:
    name = t.TaskIdParams(id=(await agent.start("stream:60:50")).id)
    seen: list[str] = []
    async for _, update in agent.client(streaming=True).resubscribe(name):
        if isinstance(update, t.TaskArtifactUpdateEvent):
            seen += texts(update.artifact.parts)
    assert seen
    if agent.card.name == "python-0.3" and isinstance(update, t.TaskArtifactUpdateEvent):
        raise Skip("the SDK's server drops a subscriber's unread events when the task ends")
    same(seen, chunks(60)[-len(seen) :])
    assert isinstance(update, t.TaskStatusUpdateEvent), update
    same((update.status.state, update.final), (State.completed, True))


async def subscriber_sees_cancel(agent: Agent) -> None:
    name = t.TaskIdParams(id=(await agent.start("stream:600:50")).id)
    events = agent.client(streaming=True).resubscribe(name)
    await anext(events)
    await agent.client().cancel_task(name)
    states = [task.status.state async for task, _ in events]
    if agent.card.name == "python-0.3" and State.canceled not in states:
        raise Skip("the SDK's server closes subscriptions without the canceled status")
    same(states[-1:], [State.canceled])


async def completion_is_pushed(hook: Webhook, task_id: str) -> None:
    while (
        task := t.Task.model_validate(await hook.next("secret"))
    ).status.state != State.completed:
        pass
    same(task.id, task_id)


async def push_configs(agent: Agent) -> None:
    """This client has no calls to list or delete configs."""
    client, hook = agent.client(), Webhook()
    task = await agent.send(message("tck-multi-turn"))
    config = t.PushNotificationConfig(id="kept", url=hook.url, token="secret")
    created = await client.set_task_callback(
        t.TaskPushNotificationConfig(task_id=task.id, push_notification_config=config)
    )
    got = await client.get_task_callback(
        t.GetTaskPushNotificationConfigParams(id=task.id, push_notification_config_id="kept")
    )
    for each in (created, got):
        config = each.push_notification_config
        same((each.task_id, config.id, config.url), (task.id, "kept", hook.url))
    await agent.send(message("done", task))
    await completion_is_pushed(hook, task.id)


async def inline_push(agent: Agent) -> None:
    hook = Webhook()
    client = agent.client(push=t.PushNotificationConfig(url=hook.url, token="secret"))
    await completion_is_pushed(hook, (await agent.send(message("sleep:100"), client)).id)


async def extended_card(agent: Agent) -> None:
    assert agent.card.supports_authenticated_extended_card
    extended = await agent.client().get_card()
    same(extended.name, agent.card.name)
    assert {skill.id for skill in extended.skills} >= {skill.id for skill in agent.card.skills}


async def error_code(call: Awaitable[object]) -> int | str:
    """This client exposes the binding's own code, and no error type of the protocol."""
    try:
        result = await call
    except errors.A2AClientJSONRPCError as error:
        return error.error.code
    except errors.A2AClientHTTPError as error:
        return error.status_code
    except grpc.aio.AioRpcError as error:
        return error.code().name
    raise AssertionError(f"got {result!r}, wanted an error")


async def typed_errors(agent: Agent) -> None:
    not_found = {"jsonrpc": -32001, "rest": 404, "grpc": "NOT_FOUND"}
    same(await error_code(agent.get("missing")), not_found[agent.binding])
    # 0.3 fixes no REST or gRPC code for this error: its SDK's and those of 1.0 both pass.
    not_cancelable: dict[str, set[int | str]] = {
        "jsonrpc": {-32002},
        "rest": {400, 409},
        "grpc": {"FAILED_PRECONDITION", "UNIMPLEMENTED"},
    }
    done = await agent.send(message("hello"))
    code = await error_code(agent.client().cancel_task(t.TaskIdParams(id=done.id)))
    assert code in not_cancelable[agent.binding], code


async def agentcore_guide(url: str) -> None:
    headers = {
        "Authorization": f"Bearer {os.environ.get('BEARER_TOKEN', 'interop')}",
        "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": str(uuid4()),
    }
    requests: list[httpx.Request] = []

    async def record(request: httpx.Request) -> None:
        requests.append(request)

    hooks = {"request": [record]}
    async with httpx.AsyncClient(timeout=TIMEOUT, headers=headers, event_hooks=hooks) as http:
        found = await A2ACardResolver(http, url).get_agent_card()
        client = ClientFactory(ClientConfig(httpx_client=http, streaming=False)).create(found)
        task = await Agent(found, "jsonrpc", http).send(message("what is 101 * 11?"), client)
    same((task.status.state, texts(output(task))), (State.completed, ["what is 101 * 11?"]))
    _, post = requests
    same(post.url, httpx.URL(found.url))
    configuration = json.loads(post.content)["params"]["configuration"]
    same(configuration, {"acceptedOutputModes": [], "blocking": True})


async def heartbeat(url: str) -> None:
    """This client fails on a comment and a blank line, which is the usual SSE heartbeat."""
    quiet = "sleep:17000"

    async def survives(agent: Agent) -> None:
        *_, last = [each async for each in agent.client(True).send_message(message(quiet))]
        assert isinstance(last, tuple), last
        same(last[0].status.state, State.completed)

    async def is_sent(http: httpx.AsyncClient) -> None:
        sent = {"messageId": "quiet", "role": "ROLE_USER", "content": [{"text": quiet}]}
        stream = await http.post(f"{url}/v1/message:stream", json={"message": sent})
        assert "\n:" in stream.text, stream.text

    async with httpx.AsyncClient(timeout=TIMEOUT, headers=CREDENTIALS) as http:
        found = await A2ACardResolver(http, url).get_agent_card()
        agents = [Agent(found, binding, http) for binding in ("jsonrpc", "rest")]
        await asyncio.gather(is_sent(http), *map(survives, agents))


CHECKS = (
    card,
    blocking_send,
    non_blocking_send,
    every_part_kind,
    file_bytes,
    direct_message,
    streaming,
    multi_turn,
    history_length,
    cancel,
    subscribe,
    subscriber_sees_cancel,
    push_configs,
    inline_push,
    extended_card,
    typed_errors,
)


async def main(url: str, binding: str) -> int:
    if alone := {"agentcore": agentcore_guide, "heartbeat": heartbeat}.get(binding):
        return await run([alone], url)
    async with httpx.AsyncClient(timeout=TIMEOUT, headers=CREDENTIALS) as http:
        found = await A2ACardResolver(http, url).get_agent_card()
        return await run(CHECKS, Agent(found, binding, http))


sys.exit(asyncio.run(main(*sys.argv[1:])))
