"""What differs between providers' wire formats."""

import json
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from satchel_models.backend import Reasoning, Request, Text, ToolCall

Json = dict[str, Any]
Effort = Literal["off", "low", "medium", "high"]

# The model is at work on something that is not shown yet, such as a call.
WORKING = Reasoning("")

_TEXT_KEYS = ("text", "thinking", "reasoning", "summary", "refusal", "content", "value")


@dataclass(frozen=True, slots=True)
class Ending:
    """The end of a stream, as the provider gave it."""

    reason: str
    calls: tuple[ToolCall, ...] = ()
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None


Decoded = Text | Reasoning | Ending


class Dialect(Protocol):
    """Each backend makes its own, from its setting for reasoning."""

    chat_path: str
    models_path: str
    sends_events: bool  # server-sent ones, or else a line of JSON for each piece
    # Parameters that some models refuse, and that `body` can do without.
    dispensable: tuple[str, ...]

    def headers(self, key: str | None) -> dict[str, str]: ...

    def body(self, model: str, request: Request, refused: Set[str]) -> Json:
        """Leaves out the `refused` parameters and forms of reasoning. May raise `Unsupported`."""

    def reasoning_form(self, body: Json) -> str | None:
        """The way in which this body asks for reasoning. Models differ in those that they take."""

    def pieces(self, events: Iterable[Json], request: Request) -> Iterator[Decoded]:
        """Decode a stream. It has an `Ending` only if the provider gave a finish reason."""


def well_formed(body: Json) -> Json:
    """Providers refuse a whole request for one lone surrogate, so it goes as U+FFFD."""
    text = json.dumps(body, ensure_ascii=False)
    mended: Json = json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return mended


def given(fields: Json, refused: Set[str] = frozenset()) -> Json:
    """The fields that have a value, and that the model takes."""
    return {
        name: value for name, value in fields.items() if value is not None and name not in refused
    }


def first_allowed(forms: Iterable[str], refused: Set[str]) -> str | None:
    return next((form for form in forms if form not in refused), None)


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
