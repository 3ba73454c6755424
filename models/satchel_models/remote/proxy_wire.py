"""The proxy's wire format, shared by the device and the server.

All routes take `?nonce=` and answer with one ASCII JSON frame a line. The first frame, `Hello`
or a failure, echoes the nonce; anything else is not the server. While the server waits for its
upstream it sends a `Heartbeat`. The last frame is `Done`, `Window` or a failure. Readers skip
frames of unknown types, so that later servers can add some.
"""

import json
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError, model_validator

from satchel_models.backend import Piece, Reasoning, Retraction, Text
from satchel_models.errors import (
    BudgetSpent,
    Busy,
    ContextOverflow,
    ModelError,
    Rejected,
    Unauthorized,
    Unavailable,
    Unsupported,
)

WINDOW_PATH = "v1/proxy/window"
CHAT_PATH = "v1/proxy/chat"
MEDIA_TYPE = "application/x-ndjson"
HEARTBEAT_INTERVAL = 0.25  # so that a device notices a silence without having to ask

MAX_MESSAGES = 20_000
MAX_REPLY_TOKENS = 1_000_000
MAX_SCOPE_LENGTH = 512
MAX_TOOLS = 128
MAX_STOPS = 16
MAX_STOP_LENGTH = 256
MAX_SCHEMA_DEPTH = 32
MAX_CONTROLS_BYTES = 2**20

# The seconds that a request may wait for the server's own model before it fails as `busy`.
Patience = Annotated[float | None, Field(ge=0, allow_inf_nan=False)]


T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class WireModel(BaseModel, from_attributes=True):
    """Filled by name from one of Satchel's own classes, which can so change without changing it."""

    def inward(self, own: type[T]) -> T:
        made: T = _adapter(own).validate_python(self.model_dump())
        return made


class WireToolCall(WireModel):
    id: str
    name: str
    arguments: str


class WireMessage(WireModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: tuple[WireToolCall, ...] = ()
    tool_call_id: str | None = None


class WireFinish(WireModel):
    reason: Literal["stop", "length"]
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    model: str | None = None
    tool_calls: tuple[WireToolCall, ...] = ()


def _shallow(schema: dict[str, Any]) -> dict[str, Any]:
    level: list[Any] = [schema]
    for _ in range(MAX_SCHEMA_DEPTH):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for values in inner for each in values if isinstance(each, dict | list)]
    if level:
        raise ValueError(f"a schema may be nested at most {MAX_SCHEMA_DEPTH} deep")
    return schema


Schema = Annotated[dict[str, Any], AfterValidator(_shallow)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]


class _Heeded(WireModel, extra="forbid", serialize_by_alias=True):
    """A field from a later version is refused, since to ignore it would change the reply."""


class WireTool(_Heeded):
    name: Name
    description: str = ""
    parameters: Schema | None = None
    strict: bool | None = None


class WireJsonFormat(_Heeded):
    schema_: Schema | None = Field(default=None, alias="schema")
    name: Name = "reply"
    description: str = ""
    strict: bool | None = None


class WireControls(_Heeded):
    tools: tuple[WireTool, ...] = Field(default=(), max_length=MAX_TOOLS)
    tool_choice: Literal["auto", "none", "required"] = "auto"
    forced_tool: Name | None = None
    parallel_calls: bool | None = None
    json_: WireJsonFormat | None = Field(default=None, alias="json")
    stop: tuple[str, ...] = Field(default=(), max_length=MAX_STOPS)
    seed: int | None = Field(default=None, ge=-(2**63), lt=2**63)
    top_p: float | None = Field(default=None, ge=0, le=1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = {tool.name for tool in self.tools}
        if len(names) < len(self.tools):
            raise ValueError("two tools have one name")
        if (self.tool_choice == "required" and not names) or self.forced_tool not in {*names, None}:
            raise ValueError("the tool that must be called is not among the tools")
        if not all(0 < len(text) <= MAX_STOP_LENGTH for text in self.stop):
            raise ValueError(f"a stop text must have 1 to {MAX_STOP_LENGTH} characters")
        if len(json.dumps(self.model_dump(), allow_nan=False)) > MAX_CONTROLS_BYTES:
            raise ValueError(f"the controls may have at most {MAX_CONTROLS_BYTES:,} bytes of JSON")
        return self


class ChatRequest(WireModel):
    messages: list[WireMessage] = Field(min_length=1, max_length=MAX_MESSAGES)
    max_tokens: int = Field(ge=1, le=MAX_REPLY_TOKENS)
    temperature: float | None = Field(default=None, ge=0, le=2)
    scope: str | None = Field(default=None, max_length=MAX_SCOPE_LENGTH)
    window: int | None = Field(default=None, gt=0)  # what the device fitted the prompt to
    trusted: bool = False  # only an upstream whose marks count may answer
    background: bool = False  # it goes behind live turns
    patience: Patience = None
    controls: WireControls = WireControls()  # only for a server whose `Hello` says so


class Hello(BaseModel):
    type: Literal["hello"] = "hello"
    nonce: str
    unzips: bool = False  # it takes requests with `Content-Encoding: gzip`
    controls: bool = False  # it honours a request's `controls`, which an older server ignores


class Heartbeat(BaseModel):
    type: Literal["heartbeat"] = "heartbeat"


class PlaceFrame(BaseModel):
    type: Literal["queued"] = "queued"
    ahead: int = Field(ge=0)


class Window(BaseModel):
    type: Literal["window"] = "window"
    window: int = Field(gt=0)
    marks: bool = False  # it has an upstream whose marks count, and keeps `trusted` to those


class Delta(BaseModel):
    type: Literal["text", "reasoning"]
    text: str
    retracts: bool | None = None  # not a type of its own, so that an older device shows `text`

    @classmethod
    def of(cls, piece: Text | Reasoning | Retraction) -> Self:
        if isinstance(piece, Retraction):
            return cls(type="text", text=piece.text, retracts=True)
        return cls(type="text" if isinstance(piece, Text) else "reasoning", text=piece.text)

    def piece(self) -> Piece:
        if self.retracts:
            return Retraction(self.text)
        return Text(self.text) if self.type == "text" else Reasoning(self.text)


class ReportFrame(BaseModel):
    type: Literal["report"] = "report"
    fields: dict[str, Any]


class Done(BaseModel):
    type: Literal["done"] = "done"
    finish: WireFinish
    window: int = Field(gt=0)  # of the upstream that answered


_KINDS: dict[str, type[ModelError]] = {
    "busy": Busy,  # ahead of the class that it belongs to
    "unavailable": Unavailable,
    "unauthorized": Unauthorized,
    "budget_spent": BudgetSpent,
    "context_overflow": ContextOverflow,
    "rejected": Rejected,
}


class FailureFrame(BaseModel):
    type: Literal["failure"] = "failure"
    nonce: str = ""
    kind: str
    message: str
    retry_after: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    window: int | None = Field(default=None, gt=0)
    prompt_tokens: int | None = None
    unsupported: bool | None = None  # not a kind, which an older device would take for an outage

    @classmethod
    def of(cls, error: ModelError) -> Self:
        kind = next((name for name, each in _KINDS.items() if isinstance(error, each)), "rejected")
        failure = cls(kind=kind, message=str(error))
        if isinstance(error, Unavailable):
            failure.retry_after = error.retry_after
        if isinstance(error, Unsupported):
            failure.unsupported = True
        if isinstance(error, ContextOverflow):
            failure.message = error.detail
            failure.window, failure.prompt_tokens = error.window, error.prompt_tokens
        return failure

    def error(self) -> ModelError:
        kind = _KINDS.get(self.kind, Unavailable)
        if kind is Unavailable:
            return Unavailable(self.message, retry_after=self.retry_after)
        if kind is ContextOverflow:
            return ContextOverflow(
                self.message, window=self.window, prompt_tokens=self.prompt_tokens
            )
        return Unsupported(self.message) if self.unsupported else kind(self.message)


Frame = Hello | Heartbeat | PlaceFrame | Window | Delta | ReportFrame | Done | FailureFrame
_FRAMES: TypeAdapter[Frame] = TypeAdapter(Annotated[Frame, Field(discriminator="type")])
_KNOWN_TYPES = {
    name for frame in get_args(Frame) for name in get_args(frame.model_fields["type"].annotation)
}


def fault(error: ValidationError) -> str:
    """The first thing that is wrong with a request, without quoting it."""
    problem = error.errors(include_input=False)[0]
    place = ".".join(map(str, problem["loc"])) or "body"
    return f"{place}: {problem['msg'].removeprefix('Value error, ')}."


def encode(frame: Frame) -> bytes:
    # The standard library's JSON, unlike pydantic's, carries lone surrogates.
    return json.dumps(frame.model_dump(exclude_none=True), separators=(",", ":")).encode() + b"\n"


def decode(line: bytes) -> Frame:
    """Raises ValueError for anything but a frame. One of an unknown type only shows life."""
    match json.loads(line):
        case {"type": str(name)} if name not in _KNOWN_TYPES:
            return Heartbeat()
        case fields:
            return _FRAMES.validate_python(fields)
