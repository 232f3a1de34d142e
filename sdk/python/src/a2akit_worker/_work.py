"""What an async handler can do during its turn."""

from typing import Any, cast

from ._content import Content, Json, Metadata, without_none, write_parts, write_words
from ._outcome import Endings
from ._turn import Turn


class Work(Endings):
    """The task, as an async handler writes to it. Only the library makes one.

    A method waits only while the server is behind with this turn's updates. Once the turn is
    canceled, each raises `asyncio.CancelledError`.
    """

    __slots__ = ("_turn",)

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    @property
    def canceled(self) -> bool:
        """Whether the turn was canceled, or ran out of time."""
        return self._turn.canceled

    async def start(self) -> None:
        """Makes the task WORKING, as any update does. Until then the caller has no task id."""
        await self._turn.send("start", {})

    async def text(self, text: str, *, last: bool = False) -> None:
        """Streams a chunk of the artifact `output`."""
        if not isinstance(text, str):
            raise TypeError(f"text takes a string, not {type(text).__name__}")
        await self._turn.send("text", text, {"last": True} if last else None)

    async def status(self, message: Content, *, metadata: Metadata | None = None) -> None:
        """Reports progress."""
        await self._turn.send("status", write_words(message), without_none({"metadata": metadata}))

    async def artifact(
        self,
        name: str,
        content: Content,
        *,
        last: bool = True,
        description: str | None = None,
        metadata: Metadata | None = None,
        event_metadata: Metadata | None = None,
    ) -> None:
        """Adds an artifact, or replaces the one of this name, which is also its id.

        With `last=False`, `append` adds the rest.
        """
        artifact = {
            "artifactId": name,
            "name": name,
            "description": description,
            "parts": write_parts(content),
            "metadata": metadata,
        }
        options = without_none({"last": last, "metadata": event_metadata})
        await self._turn.send("artifact", without_none(artifact), options)

    async def append(
        self,
        name: str,
        content: Content,
        *,
        last: bool = False,
        event_metadata: Metadata | None = None,
    ) -> None:
        """Streams a chunk of an artifact that `artifact` began."""
        options = without_none({"last": last or None, "metadata": event_metadata})
        await self._turn.send(
            "append", {"artifactId": name, "parts": write_parts(content)}, options
        )

    async def set_metadata(self, metadata: Metadata) -> None:
        """Adds these keys to the task's metadata."""
        await self._turn.send("taskMetadata", metadata)

    async def save(self, state: object) -> None:
        """Keeps up to 1 MiB of JSON, privately. The task's later turns get it as `saved`."""
        await self._turn.send("save", state)

    async def save_context(self, state: object) -> None:
        """As `save`, for all this caller's tasks in the context."""
        await self._turn.send("saveContext", state)

    async def saved_context(self) -> Any:  # noqa: ANN401
        """What was last given to `save_context`, or None."""
        return await self._turn.fetch({"savedContext": {}})

    async def task(self) -> dict[str, Any]:
        """The task as it was when this turn began, with its history, in the JSON of A2A 1.0."""
        return cast(Json, await self._turn.fetch({"task": {}}))

    async def earlier_exchanges(self, limit: int = 10) -> list[dict[str, Any]]:
        """This caller's last `limit` other tasks in the context, oldest first; at most 100."""
        return cast("list[Json]", await self._turn.fetch({"earlierExchanges": {"limit": limit}}))
