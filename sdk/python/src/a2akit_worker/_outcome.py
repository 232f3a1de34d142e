"""The ways in which a turn can end."""

from ._content import Content, Json, Metadata, without_none, write_words

INVALID_PARAMS = -32602


class Outcome:
    """How a turn ends. Methods of `work` make one, and it takes effect when it is returned."""

    __slots__ = ("_key", "_options", "_value")

    def __init__(self, key: str, value: object = None, options: Json | None = None) -> None:
        self._key = key
        self._value = value
        self._options = options

    def __repr__(self) -> str:
        return f"<Outcome {self._key} {self._value!r}>"


class Endings:
    """The methods that `Work` and `BlockingWork` share, since none of them waits."""

    __slots__ = ()

    def complete(
        self, message: Content | None = None, *, metadata: Metadata | None = None
    ) -> Outcome:
        """Completes the task, with a closing status message."""
        return _ending("complete", message, metadata)

    def fail(self, message: Content | None = None, *, metadata: Metadata | None = None) -> Outcome:
        """Fails the task. The caller sees this message, as it never sees an exception."""
        return _ending("fail", message, metadata)

    def reject(
        self, message: Content | None = None, *, metadata: Metadata | None = None
    ) -> Outcome:
        """Ends the task as one that the agent will not do."""
        return _ending("reject", message, metadata)

    def cancel(
        self, message: Content | None = None, *, metadata: Metadata | None = None
    ) -> Outcome:
        """Ends the task as canceled."""
        return _ending("canceled", message, metadata)

    def ask(
        self, message: Content, *, wake_after: float | None = None, metadata: Metadata | None = None
    ) -> Outcome:
        """Pauses the task. The answer, or a timer of `wake_after` seconds, begins its next turn."""
        return _ending("ask", message, metadata, wake_after)

    def require_auth(
        self, message: Content, *, wake_after: float | None = None, metadata: Metadata | None = None
    ) -> Outcome:
        """As `ask`, for credentials."""
        return _ending("requireAuth", message, metadata, wake_after)

    def wait(
        self,
        message: Content | None = None,
        *,
        wake_after: float | None = None,
        metadata: Metadata | None = None,
    ) -> Outcome:
        """Leaves the task WORKING until a signal, a message or `wake_after` seconds."""
        wait = without_none({"status": write_words(message), "afterSeconds": _delay(wake_after)})
        return Outcome("wait", wait, without_none({"metadata": metadata}))

    def reply(self, message: Content) -> Outcome:
        """Answers with a message and no task. If the task has started, this completes it."""
        return Outcome("reply", write_words(message))

    def refuse(self, message: str, *, code: int = INVALID_PARAMS) -> Outcome:
        """Answers with the A2A error of this JSON-RPC code. A task that has started fails."""
        return Outcome("refuse", {"code": code, "message": message})


def _ending(
    key: str, message: Content | None, metadata: Metadata | None, wake_after: float | None = None
) -> Outcome:
    options = without_none({"metadata": metadata, "afterSeconds": _delay(wake_after)})
    return Outcome(key, write_words(message), options)


def _delay(seconds: float | None) -> float | None:
    """A deadline that has passed gives a negative delay, which means at once."""
    return None if seconds is None else max(seconds, 0)
