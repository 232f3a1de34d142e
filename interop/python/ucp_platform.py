"""`ucp_platform.py SHOP_URL PROFILE_URL A2A_VERSION` shops at the `checkout` example.

ucp-sdk validates every reply. Requests are plain JSON-RPC, so that it sees the replies as sent.
"""

# ucp-sdk has annotations, but no py.typed.
# mypy: disable-error-code="import-untyped"

import asyncio
import json
import sys
import uuid
from dataclasses import dataclass
from typing import Any

import httpx
from checking import run, same
from pydantic import ValidationError
from ucp_sdk.models.schemas import ucp
from ucp_sdk.models.schemas.shopping.checkout import Checkout
from ucp_sdk.models.schemas.shopping.payment import Payment
from ucp_sdk.models.schemas.shopping.types.error_response import ErrorResponse

Json = dict[str, Any]
EXTENSION = "https://ucp.dev/2026-04-08/specification/reference"


def validate(model: Any, value: Json) -> None:  # noqa: ANN401
    """Strictly, so that an amount of "650" or 650.0 does not pass for an integer."""
    model.model_validate_json(json.dumps(value), strict=True)


def validate_reply(body: Json) -> None:
    # Both models take any kind of `ucp` field, so the right kind is checked apart.
    is_error = body["ucp"].get("status") == "error"
    validate(ErrorResponse if is_error else Checkout, body)
    validate(ucp.Error if is_error else ucp.ResponseCheckoutSchema, body["ucp"])


@dataclass
class Platform:
    http: httpx.AsyncClient
    profile_url: str
    version: str


class Visit:
    """One A2A context."""

    def __init__(self, platform: Platform) -> None:
        self.platform = platform
        self.context: Json = {}

    async def send(self, *data: Json) -> Json:
        headers = {"UCP-Agent": f'profile="{self.platform.profile_url}"'}
        message: Json = {"messageId": str(uuid.uuid4()), **self.context}
        if self.platform.version == "0.3":
            method = "message/send"
            headers["X-A2A-Extensions"] = EXTENSION
            parts = [{"kind": "data", "data": item} for item in data]
            message |= {"kind": "message", "role": "user", "parts": parts}
        else:
            method = "SendMessage"
            headers |= {"A2A-Version": "1.0", "A2A-Extensions": EXTENSION}
            message |= {"role": "ROLE_USER", "parts": [{"data": item} for item in data]}
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"message": message}}
        response = (await self.platform.http.post("/", json=call, headers=headers)).json()
        assert "result" in response, response
        result = response["result"]
        reply = result if self.platform.version == "0.3" else result["message"]
        self.context = {"contextId": reply["contextId"]}
        body: Json = reply["parts"][0]["data"]["a2a.ucp.checkout"]
        validate_reply(body)
        return body

    async def add(self, product: str, quantity: int) -> Json:
        action = {"action": "add_to_checkout", "product_id": product, "quantity": quantity}
        return await self.send(action)

    async def pay(self, token: str) -> Json:
        instrument = {"id": "card-1", "handler_id": "test_pay", "type": "card"}
        payment = {"instruments": [{**instrument, "credential": {"type": "token", "token": token}}]}
        validate(Payment, payment)
        action = {"action": "complete_checkout"}
        return await self.send(action, {"a2a.ucp.checkout.payment": payment})


def first_code(body: Json) -> str:
    return str(body["messages"][0]["code"])


async def profiles(platform: Platform) -> None:
    business = await platform.http.get("/.well-known/ucp")
    validate(ucp.BusinessSchema, business.json()["ucp"])
    own = await platform.http.get(platform.profile_url)
    validate(ucp.PlatformSchema, own.json()["ucp"])


async def purchase(platform: Platform) -> None:
    visit = Visit(platform)
    same((await visit.add("sencha", 2))["status"], "incomplete")
    ready = await visit.send({"action": "set_buyer", "buyer": {"email": "ada@example.com"}})
    same(ready["status"], "ready_for_complete")
    same(first_code(await visit.pay("decline")), "payment_failed")
    paid = await visit.pay("approve")
    same(paid["status"], "completed")
    receipt = await platform.http.get(paid["order"]["permalink_url"])
    assert "13.00 EUR" in receipt.text, receipt.text


async def business_errors(platform: Platform) -> None:
    visit = Visit(platform)
    same(first_code(await visit.send({"action": "get_checkout"})), "not_found")
    await visit.add("assam", 1)
    same(first_code(await visit.add("teapot", 99)), "out_of_stock")
    same(first_code(await visit.add("coffee", 1)), "item_unavailable")
    emptied = await visit.send({"action": "remove_from_checkout", "product_id": "assam"})
    same(emptied["line_items"], [])
    same((await visit.send({"action": "cancel_checkout"}))["status"], "canceled")
    same(first_code(await visit.pay("approve")), "checkout_ended")


async def damaged_replies_fail_validation(platform: Platform) -> None:
    checkout = await Visit(platform).add("sencha", 1)
    subtotal, total = checkout["totals"]
    # Each is keyed by the field that the validator must blame.
    damages: dict[str, Json] = {
        "status": {"status": "paid"},
        "totals": {"totals": [subtotal]},
        "amount": {"totals": [subtotal, {**total, "amount": 650.0}]},
        "severity": {"messages": [{**checkout["messages"][0], "severity": "mild"}]},
        "permalink_url": {"order": {"id": "1"}},
        "payment_handlers": {"ucp": {"version": checkout["ucp"]["version"]}},
    }
    for field, damage in damages.items():
        try:
            validate_reply(checkout | damage)
        except ValidationError as error:
            assert any(field in fault["loc"] for fault in error.errors()), error
        else:
            raise AssertionError(f"a checkout with a bad {field} passed")


async def main(shop_url: str, profile_url: str, version: str) -> int:
    checks = [profiles, purchase, business_errors, damaged_replies_fail_validation]
    async with httpx.AsyncClient(base_url=shop_url, trust_env=False, timeout=None) as http:
        return await run(checks, Platform(http, profile_url, version))


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
