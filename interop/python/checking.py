"""What the two Python client checks share: the runner, a webhook and expected values."""

import asyncio
import json
import queue
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeVar

import grpc

BINDINGS = {"jsonrpc": "JSONRPC", "rest": "HTTP+JSON", "grpc": "GRPC"}
TIMEOUT = 30
CREDENTIALS = {"authorization": "Bearer interop"}
TEXT = 'héllo "wörld" \U0001f980\r\n\u2028end'
DATA = {"count": 42, "ratio": -0.5, "nested": {"list": [1, "two", True, None]}}
BYTES = bytes(range(256))
ENDINGS = {
    "tck-complete-task": "completed",
    "tck-input-required": "input_required",
    "tck-task-failure": "failed",
    "tck-reject-task": "rejected",
}
Agent = TypeVar("Agent")


def channel(address: str) -> grpc.aio.Channel:
    """A channel whose calls carry the credentials."""

    async def intercept(_: object, call: Callable[..., Any], details: Any, request: Any) -> Any:  # noqa: ANN401
        metadata = grpc.aio.Metadata(*(details.metadata or ()), *CREDENTIALS.items())
        return await call(details._replace(metadata=metadata), request)

    kinds = {
        "intercept_unary_unary": grpc.aio.UnaryUnaryClientInterceptor,
        "intercept_unary_stream": grpc.aio.UnaryStreamClientInterceptor,
    }
    interceptors = [type(name, (kind,), {name: intercept})() for name, kind in kinds.items()]
    return grpc.aio.insecure_channel(address, interceptors=interceptors)


class Skip(Exception):
    """A known defect of an SDK stopped the check."""


def same(got: object, wanted: object) -> None:
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def chunks(count: int) -> list[str]:
    return [f"{i:031}\n" for i in range(count)]


class Webhook:
    """A loopback listener for push notifications."""

    def __init__(self) -> None:
        self.received: queue.Queue[tuple[str | None, Any]] = queue.Queue()
        received = self.received

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                received.put((self.headers["X-A2A-Notification-Token"], body))
                self.send_response_only(204)
                self.end_headers()

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{server.server_port}/hook"

    async def next(self, token: str) -> dict[str, Any]:
        got, body = await asyncio.to_thread(self.received.get, timeout=TIMEOUT)
        same(got, token)
        return dict(body)


async def run(checks: Sequence[Callable[[Agent], Awaitable[None]]], agent: Agent) -> int:
    """Prints one PASS, SKIP or FAIL line a check, and returns the exit code."""
    code = 0
    for check in checks:
        try:
            await asyncio.wait_for(check(agent), TIMEOUT)
            print("PASS", check.__name__, flush=True)
        except Skip as reason:
            print(f"SKIP {check.__name__}: {reason}", flush=True)
        except Exception as error:
            print(f"FAIL {check.__name__}: {error!r}", flush=True)
            traceback.print_exc(limit=4, file=sys.stdout)
            code = 1
    return code
