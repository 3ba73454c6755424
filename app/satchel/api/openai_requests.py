"""Which of OpenAI's chat requests can be honoured. The rest is refused by name."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from satchel.api.routes import Body, Name, Text
from satchel.base.model_names import AUTO
from satchel.chat.options import ControlOptions
from satchel.chat.tool_calls import as_plain
from satchel_models.backend import ToolCall


def only(*neutral: object) -> AfterValidator:
    """Clients often send a default, which asks for nothing."""

    def check(value: object) -> object:
        if value is not None and value not in neutral:
            raise ValueError("Satchel cannot honour this on every backend. Omit it.")
        return value

    return AfterValidator(check)


def _as_text(content: object) -> str | None:
    match content:
        case str() | None:
            return content
        case list():
            return "\n".join(map(_text_of_part, content))
    raise ValueError("must be a string, or a list of text parts")


def _text_of_part(part: object) -> str:
    match part:
        case {"type": "text", "text": str(text)} | {"type": "refusal", "refusal": str(text)}:
            return text
        case {"type": str(kind)} if kind != "text":
            raise ValueError(f"a part of type {kind[:40]!a} is not supported. Send text.")
    raise ValueError('a part must be {"type": "text", "text": "..."}')


def _bare_call(call: dict[str, Any]) -> dict[str, Any]:
    """Without a client's own keys, such as `parsed_arguments`."""
    match call:
        case {"id": str(id), "function": {"name": str(name), **function}}:
            arguments = function.get("arguments") or "{}"
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            return as_plain(ToolCall(id, name, text))
    return call  # it is stored, but no prompt can hold it


class NullableBody(Body):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """A null asks for nothing, also under a name that Satchel does not know."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class ChatMessage(NullableBody):
    """Clients hand a reply back as they keep it, so keys of their own are ignored."""

    model_config = ConfigDict(extra="allow")

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[Any, AfterValidator(_as_text)] = None
    name: Text | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: Name | None = None
    # What OpenAI's own package hands back.
    reasoning_content: Any = None
    refusal: Any = None
    annotations: Any = None
    parsed: Any = None
    # To leave one of these out would change what was said.
    audio: Annotated[Any, only()] = None
    images: Annotated[Any, only([])] = None
    function_call: Annotated[Any, only()] = None

    @model_validator(mode="after")
    def _has_its_text(self) -> Self:
        if self.model_extra and self.content is None and self.role != "assistant":
            raise ValueError("has no content, but other keys. Put its text under content.")
        return self

    def plain(self) -> dict[str, Any]:
        calls = [*map(_bare_call, self.tool_calls or ())]
        optional = {"name": self.name, "tool_calls": calls, "tool_call_id": self.tool_call_id}
        kept = {key: value for key, value in optional.items() if value}
        return {"role": self.role, "content": self.content or "", **kept}


class StreamOptions(NullableBody):
    include_usage: bool | None = None
    include_obfuscation: Annotated[Any, only(False)] = None


class CompletionRequest(NullableBody):
    model: Annotated[str, Field(description="`auto`, a backend, its model or an alias.")] = AUTO
    messages: Annotated[list[ChatMessage], Field(min_length=1)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    store: Annotated[bool | None, Field(description="False keeps nothing of the call.")] = None

    # The library checks what these hold.
    tools: list[dict[str, Any]] | None = None
    tool_choice: Any = None
    parallel_tool_calls: bool | None = None
    response_format: dict[str, Any] | None = None
    stop: Any = None
    seed: int | None = None
    top_p: float | None = None

    # Labels, which change no reply.
    user: Text | None = None
    safety_identifier: Text | None = None
    prompt_cache_key: Text | None = None
    prompt_cache_retention: Text | None = None
    prompt_cache_options: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None

    n: Annotated[Any, only(1)] = None
    frequency_penalty: Annotated[Any, only(0)] = None
    presence_penalty: Annotated[Any, only(0)] = None
    logit_bias: Annotated[Any, only({})] = None
    logprobs: Annotated[Any, only(False)] = None
    top_logprobs: Annotated[Any, only(0)] = None
    modalities: Annotated[Any, only(["text"])] = None
    service_tier: Annotated[Any, only("auto", "default")] = None

    @property
    def wants_json(self) -> bool:
        return self.response_format is not None and self.response_format.get("type") != "text"

    def options(self) -> dict[str, Any]:
        """As `Chat.answer` takes them."""
        newer = self.max_completion_tokens
        return {name: getattr(self, name) for name in ControlOptions.__annotations__} | {
            # OpenAI's default, for which no backend should be passed over.
            "top_p": None if self.top_p == 1 else self.top_p,
            "max_tokens": self.max_tokens if newer is None else newer,
            "temperature": self.temperature,
        }
