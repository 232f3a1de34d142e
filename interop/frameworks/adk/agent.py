"""A Google ADK agent that can ask its caller a question."""

import os

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import Agent
from google.adk.integrations.openai import OpenAILlm
from google.adk.tools import request_input

agent = Agent(name="helper", model=OpenAILlm(model="scripted"), tools=[request_input])
app = to_a2a(agent, host="127.0.0.1", port=int(os.environ["PORT"]))
