"""Which of OpenAI's chat requests can be honoured. The rest is refused by name."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from satchel.api.routes import Body, Name, Text
from satchel.base.model_names import AUTO


def _only(*neutral: object) -> AfterValidator:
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
        case {"type": "text", "text": str(text)}:
            return text
        case {"type": str(kind)} if kind != "text":
            raise ValueError(f"a part of type {kind[:40]!a} is not supported. Send text.")
    raise ValueError('a part must be {"type": "text", "text": "..."}')


class _Nullable(Body):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        """A null asks for nothing, also under a name that Satchel does not know."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class ChatMessage(_Nullable):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[Any, AfterValidator(_as_text)] = None
    name: Name | None = None
    tool_calls: list[dict[str, Any]] | None = None
    tool_call_id: Name | None = None
    # What a client hands back when it appends a reply as it came.
    reasoning_content: Text | None = None
    refusal: Text | None = None
    annotations: Annotated[Any, _only([])] = None
    audio: Annotated[Any, _only()] = None
    function_call: Annotated[Any, _only()] = None
    parsed: Annotated[Any, _only()] = None

    def plain(self) -> dict[str, Any]:
        optional = {key: getattr(self, key) for key in ("name", "tool_calls", "tool_call_id")}
        kept = {key: value for key, value in optional.items() if value}
        return {"role": self.role, "content": self.content or "", **kept}


class StreamOptions(_Nullable):
    include_usage: bool | None = None
    include_obfuscation: Annotated[Any, _only(False)] = None


class CompletionRequest(_Nullable):
    model: Annotated[str, Field(description="`auto`, or one backend's name.")] = AUTO
    messages: Annotated[list[ChatMessage], Field(min_length=1)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None

    # Labels, which change no reply.
    user: Text | None = None
    safety_identifier: Text | None = None
    prompt_cache_key: Text | None = None
    metadata: dict[str, Any] | None = None
    store: bool | None = None
    parallel_tool_calls: bool | None = None

    n: Annotated[Any, _only(1)] = None
    top_p: Annotated[Any, _only(1)] = None
    frequency_penalty: Annotated[Any, _only(0)] = None
    presence_penalty: Annotated[Any, _only(0)] = None
    logit_bias: Annotated[Any, _only({})] = None
    logprobs: Annotated[Any, _only(False)] = None
    top_logprobs: Annotated[Any, _only(0)] = None
    seed: Annotated[Any, _only()] = None
    stop: Annotated[Any, _only([])] = None
    tools: Annotated[Any, _only([])] = None
    tool_choice: Annotated[Any, _only("none", "auto")] = None
    response_format: Annotated[Any, _only({"type": "text"})] = None
    modalities: Annotated[Any, _only(["text"])] = None
    service_tier: Annotated[Any, _only("auto", "default")] = None

    @property
    def wants_json(self) -> bool:
        return self.response_format not in (None, {"type": "text"})

    def options(self) -> dict[str, Any]:
        """As `Chat.answer` takes them."""
        newer = self.max_completion_tokens
        return {
            "max_tokens": self.max_tokens if newer is None else newer,
            "temperature": self.temperature,
        }
