"""The callers who do their worst within the limits. Each kind has a token of its own.

A kind is a function that makes one bounded round of requests. It is called until the time is up.
"""

import json
import random
import socket
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from http.client import HTTPException
from threading import Lock

from runner.rpc import Client, Json, message, rpc

from .webhooks import receiver, silent_receiver

MB = 1_000_000


@dataclass
class Caller:
    port: int
    token: str
    dice: random.Random
    deadline: float
    healthy_webhook: str
    silent_webhook: str
    outcomes: Counter[str] = field(default_factory=Counter)
    counting: Lock = field(default_factory=Lock)
    # A task that the kind keeps from round to round.
    task: str | None = None

    def post(self, body: Json | list[Json]) -> Json:
        """The call's result, or nothing if it was refused. Either way the outcome is counted."""
        result: Json = {}
        try:
            with closing(Client(self.port, self.token)) as client:
                status, reply = client.post(body)
            outcome = f"HTTP {status}"
            if status == 200 and isinstance(body, dict):
                answer = json.loads(reply)
                result = answer.get("result", {})
                outcome = f"error {answer['error']['code']}" if "error" in answer else outcome
        except (OSError, HTTPException):
            outcome = "closed"
        self.count(outcome)
        return result

    def send(self, params: Json) -> str | None:
        task = self.post(rpc("SendMessage", params)).get("task")
        return str(task["id"]) if task else None

    def at_once(self, bodies: list[Json] | list[list[Json]]) -> None:
        with ThreadPoolExecutor(len(bodies)) as threads:
            list(threads.map(self.post, bodies))

    def large_task(self) -> str | None:
        """A paused task of 4 MB, made once."""
        self.task = self.task or self.send(message("tck-multi-turn", text(4 * MB), historyLength=0))
        return self.task

    def request(self, body: Json) -> bytes:
        """A request as it goes on the wire."""
        encoded = json.dumps(body).encode()
        head = (
            "POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
            f"A2A-Version: 1.0\r\nAuthorization: Bearer {self.token}\r\n"
            f"Content-Length: {len(encoded)}\r\n\r\n"
        )
        return head.encode() + encoded

    def hold(self, connections: int, sent: bytes) -> None:
        """Opens connections, sends the same bytes on each, and reads nothing for a while."""
        with ExitStack() as sockets:
            for _ in range(connections):
                if self.is_done():
                    break
                try:
                    connection = sockets.enter_context(socket.socket())
                    connection.settimeout(1)
                    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
                    connection.connect(("127.0.0.1", self.port))
                    connection.sendall(sent)
                    self.count("held")
                except OSError as error:
                    self.count("not read" if isinstance(error, TimeoutError) else "closed")
            self.pause(5, 20)

    def count(self, outcome: str) -> None:
        with self.counting:
            self.outcomes[outcome] += 1

    def pause(self, least: float, most: float) -> None:
        time.sleep(max(0, min(self.dice.uniform(least, most), self.deadline - time.monotonic())))

    def is_done(self) -> bool:
        return time.monotonic() >= self.deadline


def text(size: int) -> Json:
    return {"text": "x" * size}


def small_objects(caller: Caller) -> None:
    """Data that weighs many times more in memory than on the wire."""
    row = caller.dice.choice([{"a": 1}, {"id": 1, "name": "row", "done": True}, [[]]])
    data = {"data": {"rows": [row] * 40_000}}
    caller.at_once([rpc("SendMessage", message("echo", data)) for _ in range(6)])
    caller.pause(1, 4)


def large_running_tasks(caller: Caller) -> None:
    for _ in range(20):
        size = caller.dice.randrange(MB, 4 * MB)
        params = message("sleep:10000", text(size), returnImmediately=True, historyLength=0)
        if caller.is_done() or not caller.send(params):
            break
    caller.pause(10, 30)


def large_paused_tasks(caller: Caller) -> None:
    """And then a list of them that asks for none of their bulk."""
    caller.send(message("tck-input-required", text(2 * MB), historyLength=0))
    caller.at_once([rpc("ListTasks", {"historyLength": 0, "pageSize": 100})] * 4)
    caller.pause(1, 4)


def batches_of_reads(caller: Caller) -> None:
    if task := caller.large_task():
        caller.post([rpc("GetTask", {"id": task}) | {"id": number} for number in range(64)])
    caller.pause(2, 6)


def unread_replies(caller: Caller) -> None:
    if task := caller.large_task():
        method = caller.dice.choice(["SubscribeToTask", "GetTask"])
        caller.hold(100, caller.request(rpc(method, {"id": task})))


def unfinished_requests(caller: Caller) -> None:
    caller.hold(40, caller.request(rpc("SendMessage", message("echo", text(8 * MB))))[:-1])


def idle_connections(caller: Caller) -> None:
    caller.hold(1100, b"")


def large_push_configs(caller: Caller) -> None:
    if task := caller.send(message("tck-input-required")):
        token = "x" * caller.dice.choice([4_000, MB])
        config = {"taskId": task, "url": caller.healthy_webhook, "token": token}
        caller.at_once([rpc("CreateTaskPushNotificationConfig", config)] * 20)
    caller.pause(2, 8)


def stream_to_webhooks(caller: Caller, url: str, tasks: int) -> None:
    for _ in range(tasks):
        if caller.is_done():
            return
        if task := caller.send(message("stream:20:200", returnImmediately=True)):
            config = {"taskId": task, "url": url}
            caller.at_once([rpc("CreateTaskPushNotificationConfig", config)] * 16)


def many_webhooks(caller: Caller) -> None:
    stream_to_webhooks(caller, caller.healthy_webhook, tasks=8)
    caller.pause(3, 8)


def silent_webhooks(caller: Caller) -> None:
    stream_to_webhooks(caller, caller.silent_webhook, tasks=70)
    caller.pause(30, 90)


def long_conversation(caller: Caller) -> None:
    params = message("tck-multi-turn", text(1_000), task=caller.task, historyLength=0)
    caller.task = caller.send(params) or caller.task


def long_streams(caller: Caller) -> None:
    caller.hold(2, caller.request(rpc("SendStreamingMessage", message("stream:20000"))))


KINDS: dict[str, Callable[[Caller], None]] = {
    kind.__name__: kind
    for kind in [
        small_objects,
        large_running_tasks,
        large_paused_tasks,
        batches_of_reads,
        unread_replies,
        unfinished_requests,
        idle_connections,
        large_push_configs,
        many_webhooks,
        silent_webhooks,
        long_conversation,
        long_streams,
    ]
}


def run(port: int, seconds: float, seed: int) -> dict[str, Counter[str]]:
    """Runs every kind at once, and returns how the server answered each."""
    deadline = time.monotonic() + seconds
    with receiver() as healthy, silent_receiver() as silent:

        def misbehave(kind: str) -> Counter[str]:
            dice = random.Random(f"{seed} {kind}")
            caller = Caller(port, f"token-of-{kind}", dice, deadline, healthy.url, silent)
            caller.pause(0, min(seconds / 4, 5))
            while not caller.is_done():
                KINDS[kind](caller)
                caller.pause(0.01, 0.1)
            return caller.outcomes

        with ThreadPoolExecutor(len(KINDS)) as threads:
            return dict(zip(KINDS, threads.map(misbehave, KINDS), strict=True))
