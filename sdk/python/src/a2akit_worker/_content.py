"""What an agent says, and its form in the JSON of A2A 1.0."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
Metadata: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Part:
    """One piece of a message or an artifact: text, JSON data, or a file's bytes or URL."""

    text: str | None = None
    data: Any = None
    raw: bytes | None = None
    url: str | None = None
    filename: str | None = None
    media_type: str | None = None
    metadata: Metadata | None = None

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.text, self.data, self.raw, self.url)) > 1:
            raise ValueError("a part holds only one of text, data, raw and url")


Content: TypeAlias = str | Part | Sequence[str | Part]
"""A string, a part, or a list of them."""


def without_none(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def read_part(part: Json) -> Part:
    return Part(
        text=part.get("text"),
        data=part.get("data"),
        raw=base64.b64decode(part["raw"]) if "raw" in part else None,
        url=part.get("url"),
        filename=part.get("filename"),
        media_type=part.get("mediaType"),
        metadata=part.get("metadata"),
    )


def write_part(part: str | Part) -> Json:
    if isinstance(part, str):
        return {"text": part}
    if not isinstance(part, Part):
        raise TypeError(
            f"expected a string or a Part, not {type(part).__name__}; "
            "use Part(data=...) for JSON, and Part(raw=...) for bytes"
        )
    written: Json
    if part.text is not None:
        written = {"text": part.text}
    elif part.raw is not None:
        written = {"raw": base64.b64encode(part.raw).decode()}
    elif part.url is not None:
        written = {"url": part.url}
    else:
        written = {"data": part.data}
    if part.filename:
        written["filename"] = part.filename
    if part.media_type:
        written["mediaType"] = part.media_type
    if part.metadata:
        written["metadata"] = part.metadata
    return written


def write_parts(content: Content) -> list[Json]:
    if isinstance(content, str | bytes) or not isinstance(content, Sequence):
        return [write_part(content)]
    return [write_part(part) for part in content]


def write_words(content: Content | None) -> str | list[Json] | None:
    """The protocol's WORDS."""
    if content is None or isinstance(content, str):
        return content
    return write_parts(content)
