"""What a caller may ask of a reply, beyond its length and temperature."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

JsonSchema = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Tool:
    """A function that the model may call. Only the application runs it."""

    name: str
    description: str = ""
    parameters: JsonSchema | None = None  # None takes no arguments
    strict: bool | None = None


@dataclass(frozen=True, slots=True)
class JsonFormat:
    """The reply's text is one JSON value."""

    schema: JsonSchema | None = None  # None allows any object
    name: str = "reply"
    description: str = ""
    strict: bool | None = None


@dataclass(frozen=True, slots=True)
class Controls:
    """A backend honours all of these, or raises `Unsupported` before its first piece."""

    tools: tuple[Tool, ...] = ()
    tool_choice: Literal["auto", "none", "required"] = "auto"
    forced_tool: str | None = None  # with "required", the one tool to call
    parallel_calls: bool | None = None  # False allows one call at most
    json: JsonFormat | None = None
    stop: tuple[str, ...] = ()  # the text ends before the first of these
    seed: int | None = None
    top_p: float | None = None


PLAIN = Controls()
