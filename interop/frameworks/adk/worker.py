"""The agent of agent.py, as a worker."""

from a2akit_worker import serve
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.agents import Agent
from google.adk.integrations.openai import OpenAILlm
from google.adk.runners import InMemoryRunner
from google.adk.tools import request_input

agent = Agent(name="helper", model=OpenAILlm(model="scripted"), tools=[request_input])
serve(A2aAgentExecutor(runner=InMemoryRunner(agent, app_name=agent.name)), name=agent.name)
