"""Verifies an agent's card with the official Python SDK for A2A 0.3: `verify_0_3.py URL`."""

import asyncio
import sys

import httpx
from a2a.client import A2ACardResolver
from a2a.utils.signing import create_signature_verifier
from signatures import check_signatures


async def main(url: str) -> int:
    async with httpx.AsyncClient() as http:
        card = await A2ACardResolver(http, url).get_agent_card()
    return await check_signatures(url, card, create_signature_verifier)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1])))
