"""The callers whom the others must not hurt. They send, stream, converse and take webhooks."""

import json
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPException
from threading import Event

from runner.rpc import Client, Json, message
from runner.servers import Failure

from .report import Experience, Started
from .webhooks import Receiver

CALLERS = ["alice", "bob"]
COMPLETED = "TASK_STATE_COMPLETED"
# How long what was accepted may take to finish, once the load is over.
PATIENCE_SECONDS = 120


class WellBehaved:
    def __init__(self, port: int, webhooks: Receiver, seed: int) -> None:
        self.port = port
        self.webhooks = webhooks
        self.seed = seed

    @contextmanager
    def calling(self, experience: Experience) -> Iterator[None]:
        stop = Event()
        with ThreadPoolExecutor() as threads:
            callers = [threads.submit(self.call, name, experience, stop) for name in CALLERS]
            try:
                yield
            finally:
                stop.set()
            for caller in callers:
                caller.result()

    def call(self, name: str, experience: Experience, stop: Event) -> None:
        dice = random.Random(f"{self.seed} {name}")
        with closing(self.client(name)) as client:
            caller = Caller(name, client, self.webhooks.url, experience)
            actions = [caller.echo, caller.stream, caller.converse, caller.push, caller.sleep]
            while not stop.wait(dice.uniform(0.02, 0.1)):
                try:
                    dice.choices(actions, weights=[10, 2, 2, 4, 1])[0]()
                except (Failure, OSError, HTTPException) as error:
                    experience.errors.append(str(error))

    def check_tasks(self, experience: Experience) -> None:
        """Every task that was left to run must complete, and its webhook hear of that."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        for task in experience.started:
            while (problem := self.unfinished(task)) and time.monotonic() < deadline:
                time.sleep(0.2)
            if problem:
                experience.failed_tasks.append(problem)
            elif task.has_webhook:
                experience.webhook_seconds.append(self.webhooks.completed[task.id] - task.sent)

    def unfinished(self, task: Started) -> str | None:
        if task.has_webhook:
            return None if task.id in self.webhooks.completed else "its webhook never heard of it"
        with closing(self.client(task.caller)) as client:
            try:
                status = client.call("GetTask", {"id": task.id})["status"]
            except Failure as failure:
                return str(failure)
        return None if status["state"] == COMPLETED else f"it is left as {status}"

    def client(self, name: str) -> Client:
        return Client(self.port, f"token-of-{name}")


class Caller:
    def __init__(self, name: str, client: Client, webhook: str, experience: Experience) -> None:
        self.name = name
        self.client = client
        self.webhook = webhook
        self.experience = experience

    def echo(self) -> None:
        began = time.monotonic()
        task = self.client.send("hello")
        self.experience.send_seconds.append(time.monotonic() - began)
        self.expect(task["status"], COMPLETED)

    def stream(self) -> None:
        """On REST, where the rest is JSON-RPC."""
        status, body = self.client.post(message("stream:10:5"), "/message:stream")
        lines = [line for line in body.splitlines() if line.startswith(b"data:")]
        events = [json.loads(line.removeprefix(b"data:")) for line in lines]
        if status != 200 or not events or "statusUpdate" not in events[-1]:
            raise Failure(f"a stream got {status}: {body[-200:].decode(errors='replace')}")
        self.expect(events[-1]["statusUpdate"]["status"], COMPLETED)
        if (chunks := sum("artifactUpdate" in event for event in events)) != 10:
            self.experience.failed_tasks.append(f"its stream had {chunks} chunks of 10")

    def converse(self) -> None:
        task = self.client.send("tck-multi-turn")
        self.expect(task["status"], "TASK_STATE_INPUT_REQUIRED")
        answered = self.client.call("SendMessage", message("done", task=task["id"]))
        self.expect(answered["task"]["status"], COMPLETED)

    def push(self) -> None:
        sent, config = time.monotonic(), {"url": self.webhook}
        task = self.client.send("hello", returnImmediately=True, taskPushNotificationConfig=config)
        self.experience.started.append(Started(self.name, task["id"], sent, has_webhook=True))

    def sleep(self) -> None:
        """Longer than a lease, so that it lives only if renewals get through."""
        sent = time.monotonic()
        task = self.client.send("sleep:16000", returnImmediately=True)
        self.experience.started.append(Started(self.name, task["id"], sent, has_webhook=False))

    def expect(self, status: Json, state: str) -> None:
        if status["state"] != state:
            self.experience.failed_tasks.append(f"it reached {status}")
