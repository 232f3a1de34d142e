"""Webhook receivers on loopback."""

import json
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


class Receiver(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        # When each task's completion was first heard of, on the monotonic clock.
        self.completed: dict[str, float] = {}

    def handle_error(self, request: object, client_address: object) -> None:
        """A server that is stopped breaks its connections, which is no news."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Receiver

    def do_POST(self) -> None:
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        update = event.get("statusUpdate", {})
        if update.get("status", {}).get("state") == "TASK_STATE_COMPLETED":
            self.server.completed.setdefault(update["taskId"], time.monotonic())
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """The default prints every request."""


@contextmanager
def receiver() -> Iterator[Receiver]:
    with Receiver() as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def silent_receiver() -> Iterator[str]:
    """The URL of a socket that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
