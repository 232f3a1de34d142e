"""`caller.py URL TEXT`: prints what a Pydantic AI agent says, with a remote agent as its tool."""

import sys
import uuid

from fasta2a.client import A2AClient
from fasta2a.schema import Message, Part
from pydantic_ai import Agent

url, prompt = sys.argv[1:]


async def ask_remote(text: str) -> str:
    """Asks the remote agent."""
    message = Message(role="user", parts=[Part(text=text)], message_id=str(uuid.uuid4()))
    reply = await A2AClient(url).send_message(message)
    if "error" in reply:
        raise RuntimeError(reply["error"])
    artifacts = reply["result"]["task"]["artifacts"]
    return "".join(part["text"] for artifact in artifacts for part in artifact["parts"])


print(Agent("openai-chat:scripted", tools=[ask_remote]).run_sync(prompt).output, end="")
