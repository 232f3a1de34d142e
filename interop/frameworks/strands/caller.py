"""`caller.py URL TEXT`: prints what Strands gets from a remote agent."""

import sys

from strands.agent.a2a_agent import A2AAgent

url, text = sys.argv[1:]
result = A2AAgent(url)(text)
print("".join(block["text"] for block in result.message["content"]), end="")
