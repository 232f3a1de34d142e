"""Two ways to run a worker: under the real binary, or under a test that plays the host."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
import uuid
from pathlib import Path

HERE = Path(__file__).resolve().parent
AGENTS = HERE / "agents"
REPOSITORY = HERE.parents[2]
PATIENCE_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


class Process:
    """A child whose stderr is kept, and whose stdout is read a line at a time."""

    def __init__(self, command, **variables):
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._lines = queue.Queue()
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self._folder.name,
                env=os.environ | {"PYTHONPATH": str(HERE.parent / "src")} | variables,
            )
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    def read_line(self):
        """Empty at the end of the output."""
        return self._lines.get(timeout=PATIENCE_SECONDS)

    def log(self):
        return self._log.read_text()

    def close(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        self._folder.cleanup()


class FakeHost(Process):
    """Speaks docs/worker-protocol.md to a worker."""

    def __init__(self, script):
        super().__init__([sys.executable, AGENTS / script], A2AKIT_WORKER="1")
        self.turns = 0
        while not (line := self.read_line()).startswith(b'{"ready"'):
            assert line, self.log()
        self.ready = json.loads(line)["ready"]

    def write(self, *lines):
        self.process.stdin.write("".join(json.dumps(line) + "\n" for line in lines).encode())
        self.process.stdin.flush()

    def run_line(self, text, **fields):
        self.turns += 1
        run = {
            "text": text,
            "message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]},
            "taskId": "t",
            "contextId": "c",
            "firstTurn": True,
            "cause": "message",
            "attempt": 1,
            "credit": 2**30,
        }
        return {"turn": self.turns, "run": run | fields}

    def begin(self, text, **fields):
        self.write(self.run_line(text, **fields))
        return self.turns

    def read(self):
        return json.loads(self.read_line())

    def take(self, turn, count=1):
        """The next lines, which must be of this turn, without its number."""
        lines = [self.read() for _ in range(count)]
        assert [line.pop("turn") for line in lines] == [turn] * count
        return lines

    def ping(self):
        """The lines that come before the pong."""
        self.write({"ping": 7})
        return list(iter(self.read, {"pong": 7}))


class Server(Process):
    """A script that is run by hand, and so becomes `a2akit serve`. Calls use JSON-RPC."""

    def __init__(self, script, *flags, python=sys.executable, token=None):
        super().__init__([python, script, "--listen", "127.0.0.1:0", "--store", "memory", *flags])
        listening = self.read_line().decode()
        assert "http://" in listening, self.log()
        self.url = listening.split()[-1]
        self._headers = {"Content-Type": "application/json", "A2A-Version": "1.0"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def card(self):
        url = f"{self.url}/.well-known/agent-card.json"
        with urllib.request.urlopen(url, timeout=PATIENCE_SECONDS) as response:
            return json.load(response)

    def call(self, method, params):
        """The result, or the whole response if it is an error."""
        with self._post(method, params) as response:
            body = json.load(response)
        return body.get("result", body)

    def send(self, text, *parts, to=None, context=None, **params):
        return self.call("SendMessage", {"message": _message(text, parts, to, context), **params})

    def begin(self, text):
        """Starts a task, and returns its id without waiting for it."""
        return self.send(text, configuration={"returnImmediately": True})["task"]["id"]

    def task(self, task_id):
        return self.call("GetTask", {"id": task_id})

    def stream(self, text):
        with self._post("SendStreamingMessage", {"message": _message(text)}) as lines:
            return [json.loads(line[5:])["result"] for line in lines if line.startswith(b"data:")]

    def _post(self, method, params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        request = urllib.request.Request(self.url, body.encode(), self._headers)
        return urllib.request.urlopen(request, timeout=PATIENCE_SECONDS)


def _message(text, parts=(), task=None, context=None):
    message = {"messageId": uuid.uuid4().hex, "role": "ROLE_USER"}
    message["parts"] = [{"text": text}, *parts]
    if task:
        message["taskId"] = task["id"]
    if context:
        message["contextId"] = context
    return message


def state(task):
    return task["status"]["state"].removeprefix("TASK_STATE_")


def text(holder):
    """The text of a message or an artifact."""
    return "".join(part.get("text", "") for part in holder["parts"])
