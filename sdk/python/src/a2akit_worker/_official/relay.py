"""Writes an executor's events as the lines of its turn."""

import asyncio
import logging

from .._content import Json, without_none
from .._outcome import Outcome
from .._turn import Turn

ENDINGS = {
    "TASK_STATE_COMPLETED": "complete",
    "TASK_STATE_FAILED": "fail",
    "TASK_STATE_REJECTED": "reject",
    "TASK_STATE_CANCELED": "canceled",
}
PAUSES = {"TASK_STATE_INPUT_REQUIRED": "ask", "TASK_STATE_AUTH_REQUIRED": "requireAuth"}

# An executor that goes on for this long after a pause is waiting for something out of band.
SHOW_PAUSE_SECONDS = 1.0

log = logging.getLogger("a2akit_worker")


class Relay:
    """A pause ends our turn, but in the SDK an executor may pause and then go on.

    So a pause is held until `execute` returns, and a later status takes its place.
    """

    def __init__(self, turn: Turn, task: Json | None) -> None:
        self.settled = asyncio.Event()
        """Set once an event has ended the turn."""
        self._turn = turn
        self._task = task or {}
        self._task_metadata: Json = self._task.get("metadata", {})
        self._published = False
        self._returned = False
        self._warned = False
        self._pause: Json | None = None
        self._pause_timer: asyncio.TimerHandle | None = None

    async def publish(self, event: Json) -> None:
        """Takes a `StreamResponse`. As in the SDK, one that comes after the end is dropped."""
        if self._is_over():
            self._warn_of_drop()
            return
        self._published = True
        if "artifactUpdate" in event:
            await self._on_artifact(event["artifactUpdate"])
        elif "statusUpdate" in event:
            await self._on_status(event["statusUpdate"])
        elif "task" in event:
            await self._on_task(event["task"])
        else:
            self._turn.end(Outcome("reply", _words(event["message"])))
        if self._turn.ended:
            self.settled.set()

    def on_returned(self) -> None:
        """`execute` has returned, so a pause is no longer held."""
        self._returned = True
        if self._pause and not self._is_over():
            self._end_paused(self._pause)

    def finish(self) -> None:
        """Ends the turn, now that no more events can come."""
        if self._is_over():
            return
        if not self._published:
            raise RuntimeError("the executor returned without publishing a task or a message")
        self._turn.end(Outcome("complete"))

    def _warn_of_drop(self) -> None:
        # After a cancel, late events are usual: `cancel` itself publishes one.
        if not (self._warned or self._turn.canceled):
            self._warned = True
            log.warning(
                "Dropped an event that the executor published after task %s had ended or paused",
                self._turn.run["taskId"],
            )

    def _is_over(self) -> bool:
        return self._turn.ended or self._turn.canceled

    async def _on_task(self, task: Json) -> None:
        await self._add_task_metadata(task.get("metadata", {}))
        # Executors often begin a follow-up by publishing `current_task` again. Its artifacts
        # are stored already, and its pause is the last turn's.
        for artifact in task.get("artifacts", []):
            if artifact not in self._task.get("artifacts", []):
                await self._turn.send("artifact", artifact, {"last": True})
        status = task.get("status", {})
        if status_key(status) == status_key(self._task.get("status", {})):
            await self._turn.send("start", {})
        else:
            await self._on_status({"status": status})

    async def _on_artifact(self, update: Json) -> None:
        artifact = update["artifact"]
        options = {"last": update.get("lastChunk", False), **_event_options(update)}
        if update.get("append"):
            chunk = {"artifactId": artifact.get("artifactId"), "parts": artifact.get("parts", [])}
            await self._turn.send("append", chunk, options)
        else:
            await self._turn.send("artifact", artifact, options)

    async def _on_status(self, update: Json) -> None:
        # The SDK's server copies a status event's metadata to the task.
        await self._add_task_metadata(update.get("metadata", {}))
        self._drop_pause()
        state = update["status"].get("state")
        words = _words(update["status"].get("message"))
        options = _event_options(update)
        if state in ENDINGS:
            self._turn.end(Outcome(ENDINGS[state], words, options))
        elif state in PAUSES and (update.get("final") or self._returned):
            self._end_paused(update)
        elif state in PAUSES:
            self._hold_pause(update)
        elif words or options:
            await self._turn.send("status", words, options)
        else:
            await self._turn.send("start", {})

    async def _add_task_metadata(self, metadata: Json) -> None:
        if (merged := self._task_metadata | metadata) != self._task_metadata:
            self._task_metadata = merged
            await self._turn.send("taskMetadata", metadata)

    def _hold_pause(self, update: Json) -> None:
        self._pause = update
        loop = asyncio.get_running_loop()
        self._pause_timer = loop.call_later(SHOW_PAUSE_SECONDS, self._show_pause, update)

    def _drop_pause(self) -> None:
        self._pause = None
        if self._pause_timer:
            self._pause_timer.cancel()

    def _show_pause(self, update: Json) -> None:
        """Reports it as progress, since the caller may need its words, such as a sign-in link."""
        if not self._is_over():
            self._turn.write("status", update["status"].get("message", {}).get("parts"))

    def _end_paused(self, update: Json) -> None:
        self._drop_pause()
        status = update["status"]
        # The next turn finds the task WORKING, and must tell the executor how it had paused.
        self._turn.write("save", status_key(status))
        words = _words(status.get("message"))
        self._turn.end(Outcome(PAUSES[status["state"]], words, _event_options(update)))


def status_key(status: Json) -> Json:
    """Enough to tell a status from others, and to find its message in the history."""
    return {"state": status.get("state"), "messageId": status.get("message", {}).get("messageId")}


def _event_options(update: Json) -> Json:
    return without_none({"metadata": update.get("metadata") or None})


def _words(message: Json | None) -> Json | None:
    """The host knows the task and the context, and takes no message without parts."""
    if not message or not message.get("parts"):
        return None
    return {key: value for key, value in message.items() if key not in ("taskId", "contextId")}
