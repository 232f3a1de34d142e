"""`caller.py URL TEXT`: prints what Microsoft Agent Framework gets from a remote agent."""

import asyncio
import sys

from agent_framework_a2a import A2AAgent


async def main(url: str, text: str) -> None:
    async with A2AAgent(url=url) as remote:
        response = await remote.run(text)
    print(response.text, end="")


asyncio.run(main(*sys.argv[1:]))
