"""The one protocol that every backend follows."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any, Literal, Protocol, runtime_checkable

from satchel_models.controls import PLAIN, Controls

Role = Literal["system", "user", "assistant", "tool"]

# How a remote request is doing, short of having failed:
#   heard    something has arrived, or the server has shown on a second connection that it lives
#   quiet    it is silent for longer than this link's history makes likely
#   lost     a second connection is not answered in the usual time either
#   stalled  the server lives, but an answer that had begun has stopped
Contact = Literal["heard", "quiet", "lost", "stalled"]
Watch = Callable[[Contact], None]  # told of each change, on the thread that reads the stream


def unwatched(_: Contact) -> None:
    pass


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON text


@dataclass(frozen=True, slots=True)
class PromptMessage:
    """Content is always text, never markup, and may hold NUL or a lone surrogate."""

    role: Role
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None


@dataclass(frozen=True, slots=True)
class Request:
    messages: Sequence[PromptMessage]
    max_tokens: int
    temperature: float | None = None  # None leaves it to the backend
    # The session's opaque scope: it keys the proxy's token budget and the saved KV cache.
    scope: str | None = None
    # GBNF that an on-device model is held to. Other backends go by the prompt alone.
    grammar: str | None = None
    # The last message is the start of the reply, and only what follows it is wanted.
    continues: bool = False
    # Old turns have just been cut from the middle, so a cache may close the gap and keep the rest.
    trimmed: bool = False
    # A server is to ask only a model whose verdicts count.
    trusted: bool = False
    # Nobody is waiting for it, so a model that is shared takes live turns first.
    background: bool = False
    # The seconds that it may wait for a shared model before it is `Busy`. None is without limit.
    patience: float | None = None
    controls: Controls = PLAIN
    watch: Watch = field(default=unwatched, compare=False)


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning:
    """Thinking, which is no part of the answer."""

    text: str


@dataclass(frozen=True, slots=True)
class Retraction:
    """Takes back the stream so far, which mistook reasoning for answer or the reverse.

    The pieces that follow say it all again, as what it is.
    """

    text: str = ""  # for a reader that cannot take text back, to set the answer apart


@dataclass(frozen=True, slots=True)
class Finish:
    """The end of a whole answer. Counts are None where the backend reports none."""

    reason: Literal["stop", "length"]
    prompt_tokens: int | None = None  # cached ones included
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    model: str | None = field(default=None, compare=False)
    # Calls come only here and only whole, so a stream that breaks leaves no half of one.
    tool_calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True, slots=True)
class Queued:
    """Comes before a reply that has to wait for a shared model, and whenever its place changes."""

    ahead: int  # 0 when its turn has come


@dataclass(frozen=True, slots=True)
class Report:
    """What a server says about a prompt that it built. Only the application can read it."""

    fields: Mapping[str, Any]


Piece = Text | Reasoning | Retraction | Finish | Queued
Counter = Callable[[Sequence[PromptMessage]], int]


class Backend(Protocol):
    """Thread-safe, free to construct, and raising nothing but `ModelError`."""

    @property
    def on_device(self) -> bool:
        """Whether prompts stay inside this process."""

    @property
    def can_continue(self) -> bool:
        """Whether to try a request that `continues`. It may still be `Rejected`."""

    def window(self) -> int:
        """Tokens of prompt and reply together. The first call may load or ask; later ones don't."""

    def count(self, messages: Sequence[PromptMessage], controls: Controls = PLAIN) -> int:
        """Tokens of this whole prompt, with framing and tools: exact, or else a cautious estimate.

        Called several times a turn, after `window`, with any list. Never uses the network.
        """

    def stream(self, request: Request, stop: Event) -> Generator[Piece, None, None]:
        """Yield text and reasoning, with at most one `Retraction`, then one `Finish`; or raise.

        Once `stop` is set it ends promptly, without a `Finish`, even while waiting for a token.
        After a `ContextOverflow`, `window` and `count` reflect what the refusal taught.
        """

    def probe(self) -> None:
        """Raise unless a request would probably be answered now. Quick, and costs no tokens."""

    def close(self) -> None: ...


@runtime_checkable
class Caching(Backend, Protocol):
    """A backend that keeps evaluated prompts, one for each scope, and can stand in for another."""

    @property
    def first_token_seconds(self) -> float:
        """How long it may read before it answers in another's place. 0 is without limit."""

    @property
    def loaded(self) -> bool: ...

    def has_model(self) -> bool:
        """Whether it could answer without a download."""

    def stands_by(self) -> bool:
        """Whether it should keep itself ready now, while another backend answers."""

    def may_race(self) -> bool:
        """Whether it should start on a question when another backend has gone quiet."""

    def prefill(
        self,
        messages: Sequence[PromptMessage],
        scope: str,
        stop: Event,
        *,
        gently: bool = False,
        trimmed: bool = False,
    ) -> None:
        """Evaluate and save the start of the next prompt: these messages, then a user turn.

        Returns promptly on `stop`, and keeps what it has evaluated. `gently` asks for low priority.
        `trimmed` means what it does in a `Request`.
        """

    def read_ahead(self, request: Request, stop: Event, *, gently: bool = False) -> None:
        """Like `prefill`, for a whole prompt that may never be asked. It never reaches the disk."""

    def tokens_to_read(self, request: Request) -> int:
        """How much of the prompt is not cached."""

    def seconds_to_read(self, request: Request) -> float:
        """How long this machine would take over the part of the prompt that is not cached."""

    def forget(self, scope: str) -> None:
        """Erase a scope's cache from memory and disk, without loading a model."""

    def rest(self) -> float | None:
        """Unload the model if it has long been unused, or else say in how many seconds to ask."""


@runtime_checkable
class Delegating(Backend, Protocol):
    """A backend whose server can build the prompt itself."""

    def delegate(
        self, path: str, body: Mapping[str, Any], stop: Event, watch: Watch = unwatched
    ) -> Generator[Piece | Report, None, None]:
        """Like `stream`, for a request that only the application and its server understand."""


@runtime_checkable
class Vouching(Backend, Protocol):
    """A backend whose server knows which of its models are trusted."""

    def has_trusted_model(self) -> bool:
        """Whether a request that is `trusted` can be met. May ask the server."""


@runtime_checkable
class Metered(Backend, Protocol):
    """A backend that measures how fast its link takes a prompt."""

    def affords(self, messages: Sequence[PromptMessage]) -> bool:
        """False if the link is known to be too slow to send all these within a few seconds."""
