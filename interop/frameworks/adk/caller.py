"""`caller.py CARD_URL TEXT agent|tool`: prints what ADK gets from a remote agent."""

import asyncio
import sys

from google.adk.agents import Agent, BaseAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.integrations.openai import OpenAILlm
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool


async def main(card_url: str, text: str, role: str) -> None:
    root: BaseAgent = RemoteA2aAgent(name="remote", agent_card=card_url)
    if role == "tool":
        root = Agent(name="boss", model=OpenAILlm(model="scripted"), tools=[AgentTool(root)])
    for event in await InMemoryRunner(root).run_debug(text, quiet=True):
        if event.error_message:
            sys.exit(event.error_message)
        if event.is_final_response() and event.content:
            print("".join(part.text or "" for part in event.content.parts or []), end="")


asyncio.run(main(*sys.argv[1:]))
