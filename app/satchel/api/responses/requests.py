"""Which requests for a response can be honoured, and how. The rest is refused by name."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from satchel.api.openai_requests import NullableBody, StreamOptions, only
from satchel.api.responses.items import read_item
from satchel.api.routes import Text
from satchel.base.model_names import AUTO


def _listed(given: object) -> object:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given


def _checked_choice(choice: object) -> object:
    match choice:
        case "auto" | "none" | "required" | {"type": "function", "name": str()}:
            return choice
        case {"type": "allowed_tools", "mode": "auto" | "required", "tools": list(tools)} if all(
            isinstance(tool, dict) and tool.get("type") == "function" for tool in tools
        ):
            return choice
    raise ValueError(
        'must be "auto", "none", "required", {"type": "function", "name": "..."}, or allowed_tools '
        "with a mode and such functions. Satchel has no built-in tools."
    )


def _nested(flat: Any) -> Any:
    """As the library and chat completions write it, with the details under the type's name."""
    if not isinstance(flat, dict) or flat.keys() == {"type"}:
        return flat
    details = {name: value for name, value in flat.items() if name != "type"}
    if flat["type"] == "allowed_tools":
        details["tools"] = [*map(_nested, details["tools"])]
    return {"type": flat["type"], flat["type"]: details}


class FunctionTool(NullableBody):
    type: Literal["function"]
    name: str
    description: Text | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None
    defer_loading: Annotated[Any, only(False), Field(exclude=True)] = None

    @model_validator(mode="before")
    @classmethod
    def _is_a_function(cls, given: object) -> object:
        match given:
            case {"type": str(kind)} if kind != "function":
                raise ValueError(
                    f"a tool of type {kind[:40]!a} is not supported, since Satchel runs no tool "
                    "itself. Give functions."
                )
            case {"function": _}:
                raise ValueError('put name and parameters beside "type", not under "function"')
        return given


class TextFormat(NullableBody):
    type: Literal["text", "json_object", "json_schema"] = "text"
    name: str | None = None
    description: Text | None = None
    shape: Annotated[dict[str, Any] | None, Field(alias="schema")] = None
    strict: bool | None = None

    def plain(self) -> dict[str, Any]:
        if self.type != "json_schema":
            return {"type": self.type}
        return {"name": "reply"} | self.model_dump(by_alias=True, exclude_none=True)

    @model_validator(mode="after")
    def _has_its_schema(self) -> "TextFormat":
        if (self.type == "json_schema") != (self.shape is not None):
            raise ValueError('give "type": "json_schema" and a "schema" together')
        return self


class TextOptions(NullableBody):
    format: TextFormat = Field(default_factory=TextFormat)
    verbosity: Annotated[Any, only("medium")] = None


class ReasoningOptions(NullableBody):
    effort: Annotated[Any, only("medium")] = None
    summary: str | None = None
    context: str | None = None


def _without_logprobs(wanted: str) -> str:
    if wanted.endswith("logprobs"):
        raise ValueError("Satchel cannot give logprobs on every backend. Omit them.")
    return wanted


class ResponseRequest(NullableBody):
    model: Annotated[str, Field(description="`auto`, a backend, its model, or an alias.")] = AUTO
    input: Annotated[
        list[Annotated[Any, AfterValidator(read_item)]],
        BeforeValidator(_listed, json_schema_input_type=str | list[dict[str, Any]]),
    ]
    instructions: Text | None = None
    previous_response_id: str | None = None
    store: bool = True
    stream: bool = False
    max_output_tokens: Annotated[int, Field(ge=1)] | None = None
    temperature: float | None = None
    top_p: float | None = None
    tools: list[FunctionTool] = Field(default_factory=list)
    tool_choice: Annotated[Any, AfterValidator(_checked_choice)] = "auto"
    parallel_tool_calls: bool | None = None
    text: TextOptions = Field(default_factory=TextOptions)

    # Labels, and options of what Satchel does not have. They change no reply.
    metadata: dict[str, str] = Field(default_factory=dict)
    client_metadata: dict[str, Any] | None = None
    user: Text | None = None
    safety_identifier: Text | None = None
    prompt_cache_key: Text | None = None
    prompt_cache_retention: str | None = None
    max_tool_calls: int | None = None  # of built-in tools
    include: list[Annotated[str, AfterValidator(_without_logprobs)]] | None = None
    truncation: Literal["auto", "disabled"] | None = None
    reasoning: ReasoningOptions | None = None
    stream_options: StreamOptions | None = None

    background: Annotated[Any, only(False)] = None
    top_logprobs: Annotated[Any, only(0)] = None
    frequency_penalty: Annotated[Any, only(0)] = None
    presence_penalty: Annotated[Any, only(0)] = None
    service_tier: Annotated[Any, only("auto", "default")] = None

    @property
    def wants_json(self) -> bool:
        return self.text.format.type != "text"

    def options(self) -> dict[str, Any]:
        """As `Chat.answer` takes them."""
        return {
            "max_tokens": self.max_output_tokens,
            "temperature": self.temperature,
            "top_p": None if self.top_p == 1 else self.top_p,  # which asks for nothing
            "tools": [_nested(tool.model_dump()) for tool in self.tools],
            "tool_choice": _nested(self.tool_choice),
            "parallel_tool_calls": self.parallel_tool_calls,
            "response_format": _nested(self.text.format.plain()),
        }

    def echo(self) -> dict[str, Any]:
        """What a response repeats of its request."""
        return {
            "instructions": self.instructions,
            "previous_response_id": self.previous_response_id,
            "max_output_tokens": self.max_output_tokens,
            "temperature": self.temperature,
            "top_p": self.top_p,
            "tools": [tool.model_dump() for tool in self.tools],
            "tool_choice": self.tool_choice,
            "parallel_tool_calls": self.parallel_tool_calls is not False,
            "text": {"format": self.text.format.plain()},
            "metadata": self.metadata,
            "store": self.store,
            "truncation": "auto",
        }
