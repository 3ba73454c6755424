"""What differs between providers' wire formats."""

import json
from collections.abc import Iterable, Iterator, Set
from typing import Any, Protocol

from satchel_models.backend import Piece, Reasoning, Request, Text

Json = dict[str, Any]

_TEXT_KEYS = ("text", "thinking", "reasoning", "summary", "refusal", "content", "value")


class Dialect(Protocol):
    chat_path: str
    models_path: str
    # Parameters that some models refuse, and that `body` can do without.
    dispensable: tuple[str, ...]

    def headers(self, key: str | None) -> dict[str, str]: ...

    def body(self, model: str, request: Request, refused: Set[str]) -> Json: ...

    def pieces(self, events: Iterable[Json]) -> Iterator[Piece]:
        """Decode a stream. It ends with a `Finish` only if the provider gave a finish reason."""


def well_formed(text: str) -> str:
    """Providers refuse a whole request for one lone surrogate, so it goes as U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def reported_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**31 else None


def content_pieces(value: object, kind: type[Text | Reasoning]) -> Iterator[Text | Reasoning]:
    """The words of a field that is meant to be a string, and may be parts or a bare number."""
    match value:
        case str() if value:
            yield kind(value)
        case int() | float():
            yield kind(json.dumps(value))
        case list():
            for part in value:
                yield from content_pieces(part, kind)
        case dict():
            name = value.get("type") or "text"
            if value.get("thought") or "thinking" in name or "reasoning" in name:
                kind = Reasoning
            elif "text" not in name and name != "refusal":
                return  # such as a picture or a reference
            inner = next((value[key] for key in _TEXT_KEYS if value.get(key)), None)
            yield from content_pieces(inner, kind)
