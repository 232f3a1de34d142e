"""The host's part in a `testing.Conversation`: it applies a turn's lines to a task."""

import copy
import json
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ._content import Json, Part, read_part

MAX_EARLIER_TASKS = 100
MAX_DEPTH = 30
STATES = {
    "complete": "COMPLETED",
    "fail": "FAILED",
    "reject": "REJECTED",
    "canceled": "CANCELED",
    "ask": "INPUT_REQUIRED",
    "requireAuth": "AUTH_REQUIRED",
    "wait": "WORKING",
    "reply": "COMPLETED",
    "refuse": "FAILED",
}


@dataclass(kw_only=True)
class Result:
    """What the caller has after a turn."""

    state: str | None = None
    """The task's state, such as `COMPLETED`. None if a reply or a refusal made no task."""
    text: str = ""
    """The text that this turn wrote to artifacts or, if there is none, of `message`."""
    message: list[Part] = field(default_factory=list)
    """What the ending said: a question, a reply or a reason."""
    statuses: list[str] = field(default_factory=list)
    """The text of each report of progress in this turn."""
    artifacts: dict[str, list[Part]] = field(default_factory=dict)
    """The parts of each of the task's artifacts, by name."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """The task's metadata."""
    wake_after: float | None = None
    """The seconds of the timer that the ending set."""
    error_code: int | None = None
    """The JSON-RPC code of a refusal."""


class Recording:
    def __init__(self) -> None:
        self.task: Json = {}
        self.saved: Any = None
        self.result = Result()
        self.too_deep = False
        self._saved_context: Any = None
        self._earlier: deque[Json] = deque(maxlen=MAX_EARLIER_TASKS)
        self._task_at_start: Json = {}
        self._task_exists = False
        self._written: set[str] = set()
        self._output_id = ""

    def begin_task(self, task_id: str, context_id: str) -> None:
        was_refused = self.result.error_code is not None and not self._task_exists
        if self.task and not was_refused:
            self._earlier.append(self.task)
        self.task = {
            "id": task_id,
            "contextId": context_id,
            "history": [],
            "artifacts": [],
            "metadata": {},
        }
        self.saved = None

    def begin_turn(self, *, first: bool) -> None:
        self.task["status"] = {"state": "TASK_STATE_SUBMITTED" if first else "TASK_STATE_WORKING"}
        self.result = Result()
        self.too_deep = False
        self._task_at_start = copy.deepcopy(self.task)
        self._task_exists = not first
        self._written = set()
        self._output_id = str(uuid.uuid4())

    def add_message(self, role: str, words: str | list[Json] | Json) -> Json:
        if not isinstance(words, dict):
            words = {"parts": [{"text": words}] if isinstance(words, str) else words}
        ids = {"taskId": self.task["id"], "contextId": self.task["contextId"]}
        message = {"messageId": str(uuid.uuid4()), "role": role} | words | ids
        self.task["history"].append(message)
        return message

    def take(self, batch: bytes, on_fetched: Callable[[object], None]) -> None:
        for line in map(json.loads, batch.splitlines()):
            # A turn writes its number first, then the line's kind, then any options.
            key = list(line)[1]
            if key not in ("save", "saveContext") and _nests_too_deep(line):
                self.too_deep = True
            if key == "fetch":
                on_fetched(copy.deepcopy(self._fetch(line[key])))
            elif key == "save":
                self.saved = line[key]
            elif key == "saveContext":
                self._saved_context = line[key]
            elif key == "taskMetadata":
                self.task["metadata"] |= line[key]
            elif key in STATES:
                self._end(key, line)
            else:
                self._update(key, line[key])

    def _fetch(self, what: Json) -> object:
        if "task" in what:
            return self._task_at_start
        if "savedContext" in what:
            return self._saved_context
        limit = what["earlierExchanges"]["limit"]
        return list(self._earlier)[-limit:] if limit else []

    def _update(self, key: str, value: Any) -> None:  # noqa: ANN401
        self._task_exists = True
        if key == "status" and value:
            self.result.statuses.append(_text(self.add_message("ROLE_AGENT", value)["parts"]))
        elif key == "text":
            self._artifact(self._output_id, "output")["parts"].append({"text": value})
        elif key == "artifact":
            self._artifact(value["artifactId"]).update(value)
        elif key == "append":
            self._artifact(value["artifactId"])["parts"] += value["parts"]

    def _artifact(self, artifact_id: str, name: str | None = None) -> Json:
        """The artifact with this id, which is added if the task lacks it."""
        self._written.add(artifact_id)
        artifacts: list[Json] = self.task["artifacts"]
        for artifact in artifacts:
            if artifact["artifactId"] == artifact_id:
                return artifact
        artifacts.append({"artifactId": artifact_id, "name": name or artifact_id, "parts": []})
        return artifacts[-1]

    def _end(self, key: str, line: Json) -> None:
        result = self.result
        words = line[key]
        result.wake_after = line.get("afterSeconds")
        if key == "wait":
            result.wake_after = words.get("afterSeconds")
            words = words.get("status")
        elif key == "refuse":
            result.error_code = words["code"]
            words = words["message"]

        self.task["status"] = {"state": f"TASK_STATE_{STATES[key]}"}
        if self._task_exists or key not in ("reply", "refuse"):
            result.state = STATES[key]
        said = self.add_message("ROLE_AGENT", words)["parts"] if words else []
        result.message = [read_part(part) for part in said]
        result.metadata = dict(self.task["metadata"])
        for artifact in self.task["artifacts"]:
            result.artifacts[artifact["name"]] = [read_part(part) for part in artifact["parts"]]
            if artifact["artifactId"] in self._written:
                result.text += _text(artifact["parts"])
        result.text = result.text or _text(said)


def _text(parts: list[Json]) -> str:
    return "".join(part.get("text", "") for part in parts)


def _nests_too_deep(value: object) -> bool:
    """Whether the server would refuse any data or metadata in this piece of a line."""
    if isinstance(value, list):
        return any(map(_nests_too_deep, value))
    return isinstance(value, dict) and any(
        _depth(inner) > MAX_DEPTH
        if key in ("data", "metadata", "taskMetadata")
        else _nests_too_deep(inner)
        for key, inner in value.items()
    )


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
