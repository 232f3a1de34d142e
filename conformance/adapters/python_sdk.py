"""Lets `a2akit conformance client` test the official Python client (a2a-sdk[grpc] 1.x)."""

import asyncio
import json
import sys
from typing import Any

import grpc
import httpx
from a2a import types as t
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from google.protobuf.json_format import MessageToDict, ParseDict

# Each operation's method on the client, and its request.
OPERATIONS: dict[str, tuple[str, Any]] = {
    "send_message": ("send_message", t.SendMessageRequest),
    "send_streaming_message": ("send_message", t.SendMessageRequest),
    "subscribe_to_task": ("subscribe", t.SubscribeToTaskRequest),
    "get_task": ("get_task", t.GetTaskRequest),
    "list_tasks": ("list_tasks", t.ListTasksRequest),
    "cancel_task": ("cancel_task", t.CancelTaskRequest),
    "create_push_config": ("create_task_push_notification_config", t.TaskPushNotificationConfig),
    "get_push_config": (
        "get_task_push_notification_config",
        t.GetTaskPushNotificationConfigRequest,
    ),
    "list_push_configs": (
        "list_task_push_notification_configs",
        t.ListTaskPushNotificationConfigsRequest,
    ),
    "delete_push_config": (
        "delete_task_push_notification_config",
        t.DeleteTaskPushNotificationConfigRequest,
    ),
    "get_extended_agent_card": ("get_extended_agent_card", t.GetExtendedAgentCardRequest),
}


async def perform(call: dict[str, Any], http: httpx.AsyncClient, answer: dict[str, Any]) -> None:
    operation = call["operation"]
    card = await A2ACardResolver(http, call["agent"]).get_agent_card()
    if operation == "get_agent_card":
        answer["result"] = MessageToDict(card)
        return
    config = ClientConfig(
        httpx_client=http,
        streaming=operation != "send_message",
        grpc_channel_factory=grpc.aio.insecure_channel,
        supported_protocol_bindings=["JSONRPC", "HTTP+JSON", "GRPC"],
    )
    method, request = OPERATIONS[operation]
    async with ClientFactory(config).create(card) as client:
        reply = getattr(client, method)(ParseDict(call["params"], request()))
        if operation == "send_message":
            [answer["result"]] = [MessageToDict(event) async for event in reply]
        elif operation in ("send_streaming_message", "subscribe_to_task"):
            answer["events"] = []
            async for event in reply:
                answer["events"].append(MessageToDict(event))
        else:
            result = await reply
            answer["result"] = {} if result is None else MessageToDict(result)


async def main() -> None:
    for line in sys.stdin:
        answer: dict[str, Any] = {}
        http = httpx.AsyncClient(trust_env=False)
        try:
            await perform(json.loads(line), http, answer)
        except Exception as error:
            # The SDK's exceptions have the names that the spec gives the errors.
            answer["error"] = {"name": type(error).__name__, "message": str(error)}
        await http.aclose()
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    asyncio.run(main())
