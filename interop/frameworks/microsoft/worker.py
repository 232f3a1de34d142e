"""The agent of agent.py, as a worker."""

from a2a.types import AgentCard
from a2akit_worker import serve
from agent_framework import Agent
from agent_framework_a2a import A2AExecutor
from agent_framework_openai import OpenAIChatCompletionClient

card = AgentCard(
    name="Helper",
    description="Helps",
    version="1.0.0",
    default_input_modes=["text"],
    default_output_modes=["text"],
)
agent = Agent(OpenAIChatCompletionClient(model="scripted"))
serve(A2AExecutor(agent, stream=True), card=card)
