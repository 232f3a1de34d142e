"""Puts load on a server, with h2load or with the reader, and checks what comes back."""

import base64
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .binaries import BIN
from .servers import LOAD_CORE, Failure, Server, pinned

BINDINGS = {"jsonrpc": "JSON-RPC", "rest": "REST", "grpc": "gRPC"}
PATHS = {
    "jsonrpc": "/",
    "rest": "/message:send",
    "grpc": "/lf.a2a.v1.A2AService/SendMessage",
    "mcp": "/mcp",
}
TEXT = "Please summarise the attached report in three short lines."
CONNECTIONS = 32
PACED_CONNECTIONS = 8
# How far the mean size of right replies can move, since their timestamps vary in length.
BYTES_OF_SLACK = {"jsonrpc": 0.5, "rest": 0.5, "grpc": 2, "mcp": 0.5}


def run(command: list[str], timeout: float) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise Failure(f"no result in {timeout} s") from None
    if done.returncode:
        raise Failure(" ".join(done.stderr.partition("Stack backtrace")[0].split()))
    return done.stdout


def reader(job: str, server: Server, timeout: float = 60, **fields: object) -> dict[str, Any]:
    argument = json.dumps({job: {"port": server.port, **fields}}, default=str)
    return dict(json.loads(run(pinned(LOAD_CORE, BIN / "reader", argument), timeout)))


def protobuf_field(number: int, value: bytes) -> bytes:
    prefix, length = bytearray([number << 3 | 2]), len(value)
    while length > 127:
        prefix.append(length & 127 | 128)
        length >>= 7
    return bytes([*prefix, length]) + value


def send_request(binding: str, content: str | bytes) -> bytes:
    """A blocking SendMessage with one part: text, or a file's bytes."""
    if binding == "grpc":
        number, data = (1, content.encode()) if isinstance(content, str) else (2, content)
        from_user = bytes([4 << 3, 1])
        fields = protobuf_field(1, b"bench") + from_user
        encoded = protobuf_field(2, fields + protobuf_field(5, protobuf_field(number, data)))
        return len(encoded).to_bytes(5) + encoded
    is_text = isinstance(content, str)
    text = content if isinstance(content, str) else base64.b64encode(content).decode()
    parts = [{"text" if is_text else "raw": text}]
    params = {"message": {"messageId": "bench", "role": "ROLE_USER", "parts": parts}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
    return json.dumps(call if binding == "jsonrpc" else params, separators=(",", ":")).encode()


@dataclass
class Run:
    count: int
    per_second: float
    cpu_seconds: float


class Sender:
    """Sends one request over and over. `check` comes first: it learns what a right reply weighs."""

    def __init__(
        self, server: Server, binding: str, folder: Path, content: str | bytes = TEXT
    ) -> None:
        self.server, self.binding = server, binding
        self.request = folder / f"{server.pid}.request"
        self.reply = folder / f"{server.pid}.reply"
        self.request.write_bytes(send_request(binding, content))
        self.reply_bytes = 0.0

    def check(self, count: int, connections: int = CONNECTIONS, fixed: bool = False) -> float:
        """Reads every reply, and returns the median seconds. Only a `fixed` one may repeat."""
        return float(self.read(count, connections, fixed)["median_seconds"])

    def paced(self, rate: int) -> tuple[Run, float]:
        """Sends evenly for a second, and reads every reply. Also returns the p99, in ms."""
        before = self.server.cpu_seconds()
        figures = self.read(rate, PACED_CONNECTIONS, gap_us=1_000_000 // rate)
        return Run(rate, rate, self.server.cpu_seconds() - before), 1000 * figures["p99_seconds"]

    def read(
        self, count: int, connections: int, fixed: bool = False, gap_us: int | None = None
    ) -> dict[str, Any]:
        figures = reader(
            "send",
            self.server,
            binding=self.binding,
            path=PATHS[self.binding],
            request=self.request,
            reply=self.reply,
            count=count,
            connections=connections,
            gap_us=gap_us,
        )
        if figures["tasks"] != count and not fixed:
            raise Failure(f"{count} sends made {figures['tasks']} tasks")
        self.reply_bytes = figures["mean_bytes"]
        return figures

    def h2load(self, count: int, *options: str, connections: int = CONNECTIONS) -> Run:
        grpc = ["-Hcontent-type: application/grpc", "-Hte: trailers"]
        wire = grpc if self.binding == "grpc" else ["--h1", "-Hcontent-type: application/json"]
        command = ["h2load", f"-n{count}", f"-c{connections}", f"--data={self.request}", *wire]
        url = f"http://127.0.0.1:{self.server.port}{PATHS[self.binding]}"
        before = self.server.cpu_seconds()
        report = run(pinned(LOAD_CORE, *command, "-Ha2a-version: 1.0", *options, url), 240)
        cpu_seconds = self.server.cpu_seconds() - before
        found = re.search(r"([\d.]+) req/s.* (\d+) succeeded.*\((\d+)\) data", report, re.DOTALL)
        if not found or int(found[2]) != count:
            raise Failure(f"h2load lost requests:\n{report}")
        mean = int(found[3]) / count
        if abs(mean - self.reply_bytes) > BYTES_OF_SLACK[self.binding]:
            raise Failure(f"replies had {mean:.1f} bytes, and right ones {self.reply_bytes:.1f}")
        return Run(count, float(found[1]), cpu_seconds)


def stream(
    server: Server, chunks: int, count: int, connections: int = 1, stored: bool = False
) -> Run:
    """Reads `count` streams of `chunks` chunks. The result counts chunks."""
    before = server.cpu_seconds()
    job = {"chunks": chunks, "count": count, "connections": connections, "stored": stored}
    seconds = reader("stream", server, 40, **job)["seconds"]
    return Run(chunks * count, chunks * count / seconds, server.cpu_seconds() - before)
