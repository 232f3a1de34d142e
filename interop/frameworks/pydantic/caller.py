"""`caller.py URL TEXT`: prints what a Pydantic AI agent says, with a remote agent as its tool.

It uses the official SDK, since fasta2a's client sends 0.3's method names and reads 1.0's replies.
"""

import sys

from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, new_text_message
from a2a.types import Role, SendMessageRequest
from pydantic_ai import Agent

url, prompt = sys.argv[1:]


async def ask_remote(text: str) -> str:
    """Asks the remote agent."""
    request = SendMessageRequest(message=new_text_message(text, role=Role.ROLE_USER))
    async with await create_client(url, ClientConfig(streaming=False)) as client:
        [reply] = [reply async for reply in client.send_message(request)]
    return "".join(get_artifact_text(artifact, "") for artifact in reply.task.artifacts)


print(Agent("openai-chat:scripted", tools=[ask_remote]).run_sync(prompt).output, end="")
