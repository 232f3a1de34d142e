"""A Pydantic AI agent."""

import os

from fasta2a.pydantic_ai import agent_to_a2a
from pydantic_ai import Agent

agent = Agent("openai-chat:scripted", name="Helper")
app = agent_to_a2a(agent, url=f"http://127.0.0.1:{os.environ['PORT']}")
