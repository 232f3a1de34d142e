"""What differs between the SDK's versions, which share the package name `a2a`."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any, Protocol

from a2a.auth.user import User

from .._content import Json
from .._request import Caller, Request

Publish = Callable[[Json], Awaitable[None]]


class Sdk(Protocol):
    """Converts between one version's types and JSON, which is that of A2A 1.0 unless stated."""

    def send_context(self, request: Request, task: Json | None) -> Any:  # noqa: ANN401
        """The `RequestContext` for `execute`."""

    def cancel_context(self, request: Request, task: Json) -> Any:  # noqa: ANN401
        """The `RequestContext` for `cancel`."""

    def queue(self, publish: Publish) -> Any:  # noqa: ANN401
        """An `EventQueue` that gives each event to `publish`, as a `StreamResponse`."""

    def refusal(self, error: Exception) -> tuple[int, str] | None:
        """The JSON-RPC code and the message, if this is one of the SDK's protocol errors."""

    def card(self, card: Any) -> Json:  # noqa: ANN401
        """An `AgentCard`, in the JSON of its own version."""


class CallerAsUser(User):
    def __init__(self, caller: Caller) -> None:
        self._subject = caller.subject

    @property
    def is_authenticated(self) -> bool:
        return bool(self._subject)

    @property
    def user_name(self) -> str:
        return self._subject


def installed() -> Sdk:
    if version("a2a-sdk").startswith("0."):
        from .sdk_0_3 import Sdk03

        return Sdk03()
    from .sdk_1_0 import Sdk10

    return Sdk10()
