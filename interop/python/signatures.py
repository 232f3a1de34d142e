"""What the two Python signature checks share."""

import copy
from collections.abc import Callable
from typing import Any, Protocol

import httpx
from checking import run, same
from jwt import PyJWK


class Card(Protocol):
    name: str


async def check_signatures(url: str, card: Card, verifier: Callable[..., Any]) -> int:
    """Each of the agent's keys must verify `card` alone, and must refuse an altered copy."""
    async with httpx.AsyncClient() as http:
        keys = (await http.get(f"{url}/.well-known/jwks.json")).json()["keys"]
    same([key["alg"] for key in keys], ["ES256", "RS256", "EdDSA"])
    altered = copy.deepcopy(card)
    altered.name += "!"

    async def verifies_the_card_and_no_other(key: dict[str, str]) -> None:
        verify = verifier(lambda _kid, _jku: PyJWK(key), [key["alg"]])
        verify(card)
        try:
            verify(altered)
        except Exception as error:
            same(type(error).__name__, "InvalidSignaturesError")
        else:
            raise AssertionError("an altered card was accepted")

    return max([await run([verifies_the_card_and_no_other], key) for key in keys])
