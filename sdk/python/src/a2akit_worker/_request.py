"""What a turn was asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from ._content import Json, Part, read_part


@dataclass(frozen=True, kw_only=True)
class Caller:
    """Who sent the message, as the server verified it. An anonymous caller's subject is empty."""

    subject: str = ""
    scopes: Sequence[str] = ()
    scheme: str = ""
    claims: Mapping[str, Any] = field(default_factory=dict)


class Request:
    """The message of one turn, and the call that brought it. Only the library makes one."""

    # Most handlers read one or two fields, so each is converted only when it is read.
    __slots__ = ("_run",)

    def __init__(self, run: Json) -> None:
        self._run = run

    def __repr__(self) -> str:
        return f"<Request task_id={self.task_id!r} cause={self.cause!r}>"

    @property
    def text(self) -> str:
        """The message's text parts, a line apart."""
        return cast(str, self._run["text"])

    @property
    def parts(self) -> list[Part]:
        """The message's parts, with its files and data."""
        return [read_part(part) for part in self.message["parts"]]

    @property
    def message(self) -> dict[str, Any]:
        """The whole message, in the JSON of A2A 1.0."""
        return cast(Json, self._run["message"])

    @property
    def task_id(self) -> str:
        return cast(str, self._run["taskId"])

    @property
    def context_id(self) -> str:
        return cast(str, self._run["contextId"])

    @property
    def first_turn(self) -> bool:
        """Whether the message begins its task."""
        return cast(bool, self._run["firstTurn"])

    @property
    def cause(self) -> Literal["message", "signal", "timer"]:
        """What began this turn. After a signal or a timer, the message is the caller's last."""
        return cast('Literal["message", "signal", "timer"]', self._run["cause"])

    @property
    def signal(self) -> Any:  # noqa: ANN401
        """The value of the signal that began this turn, or None."""
        return self._run.get("signal")

    @property
    def saved(self) -> Any:  # noqa: ANN401
        """What this task last gave to `work.save`, or None."""
        return self._run.get("saved")

    @property
    def caller(self) -> Caller:
        caller = self._run.get("caller") or {}
        return Caller(
            subject=caller.get("subject", ""),
            scopes=tuple(caller.get("scopes", ())),
            scheme=caller.get("scheme", ""),
            claims=caller.get("claims", {}),
        )

    @property
    def tenant(self) -> str:
        return self._run.get("tenant") or ""

    @property
    def metadata(self) -> dict[str, Any]:
        """The call's metadata. The message's own is in `message`."""
        return self._run.get("metadata") or {}

    @property
    def extensions(self) -> list[str]:
        """The URIs of the call's extensions."""
        return self._run.get("extensions") or []

    @property
    def accepted_output_modes(self) -> list[str]:
        return self._run.get("acceptedOutputModes") or []

    @property
    def attempt(self) -> int:
        """1, or more when the turn is run again after a crash."""
        return cast(int, self._run["attempt"])

    @property
    def trace(self) -> dict[str, str]:
        """The W3C trace headers, to pass on or to give to OpenTelemetry's `extract`."""
        return self._run.get("trace") or {}
