"""Verifies an agent's card with the official Python SDK for A2A 1.0: `verify_1_0.py URL`."""

import asyncio
import sys

import httpx
from a2a.client import A2ACardResolver
from a2a.utils.signing import create_signature_verifier
from signatures import check_signatures


async def main(url: str) -> int:
    async with httpx.AsyncClient(headers={"A2A-Version": "1.0"}) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
    return await check_signatures(url, card, create_signature_verifier)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1])))
