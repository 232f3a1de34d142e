"""A Microsoft Agent Framework agent, with and without streaming."""

import os

from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from agent_framework import Agent
from agent_framework_a2a import A2AExecutor
from agent_framework_openai import OpenAIChatCompletionClient
from starlette.applications import Starlette

# As in the framework's own example, the interface has no version.
interface = AgentInterface(
    url=f"http://127.0.0.1:{os.environ['PORT']}/", protocol_binding="JSONRPC"
)
card = AgentCard(
    name="Helper",
    description="Helps",
    version="1.0.0",
    default_input_modes=["text"],
    default_output_modes=["text"],
    capabilities=AgentCapabilities(streaming=True),
    supported_interfaces=[interface],
)


def application(stream: bool) -> Starlette:
    executor = A2AExecutor(Agent(OpenAIChatCompletionClient(model="scripted")), stream=stream)
    handler = DefaultRequestHandler(executor, InMemoryTaskStore(), card)
    return Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])


app = application(stream=True)
unstreamed = application(stream=False)
