"""How anything else takes part in a turn."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple

from satchel.base.workers import Stop
from satchel.chat.journal import Staged
from satchel.chat.queries import SessionView
from satchel.chat.records import Trim
from satchel.chat.reply import Reply
from satchel.chat.sessions import SessionEditor
from satchel.prompt.budget import Fitted
from satchel.prompt.layout import Contents
from satchel.prompt.material import Chunk, MaterialSource
from satchel_models.backend import Backend, Piece, PromptMessage, Watch
from satchel_models.controls import PLAIN, Controls

Pieces = Generator[Fitted | Piece, None, None]  # what the prompt held, and then the reply


@dataclass(frozen=True, slots=True, kw_only=True)
class Brief:
    """What one backend's prompt is built from, before it is fitted to the window."""

    name: str
    backend: Backend
    scope: str | None  # None while the session has no message
    contents: Contents
    last_trim: Trim
    max_tokens: int | None
    temperature: float | None
    controls: Controls = PLAIN
    question_id: str | None = None  # None where the question is not a stored one
    patience: float | None = None  # as in a `Request`
    material: MaterialSource | None = None  # searched only if the prompt is built here
    delegate: Callable[[Event, Watch], Pieces] | None = None  # has its server build it instead

    def count(self, messages: Sequence[PromptMessage]) -> int:
        """The tokens of a prompt, with the tools and the schema that go with it."""
        return self.backend.count(messages, self.controls)


class ReadyReply(NamedTuple):
    """A whole reply that needs no model."""

    author: str
    text: str
    citations: list[Chunk]


class TurnExtension:
    """Takes part in one turn. By default each hook changes nothing.

    One instance gets `prepare` and `describe`, and each attempt on a backend has another for the
    rest. Extensions give their parts in order, and see the reply in the reverse order.
    """

    def prepare(self, staged: Staged, stop: Stop) -> ReadyReply | None:
        """Act on the question before any backend is chosen. A reply given here is the turn's."""
        return None

    def describe(self, reply: Reply) -> Reply:
        """Add to what is stored and returned, also where the question is queued."""
        return reply

    def give_parts(self, brief: Brief) -> Brief:
        """Add to the prompt. Also called with no question, to work ahead."""
        return brief

    def filter(self, text: str) -> str:
        """What to show of the next piece of the reply. JSON is shown without any filter."""
        return text

    def flush(self, *, whole: bool) -> str:
        """What `filter` still holds back at the end."""
        return ""

    def filter_reasoning(self, text: str, *, last: bool) -> str:
        return text

    def restart(self) -> None:
        """Forget what the filters have seen, since the backend took it back."""

    def at_commit(self, session: SessionEditor, reply: Reply) -> Reply:
        """Write in the transaction that stores the reply, and add to what is returned."""
        return reply


Join = Callable[[SessionView], TurnExtension | None]  # None to keep out of this session


@dataclass
class GivenMaterial(TurnExtension):
    """An application's own source of passages."""

    source: MaterialSource

    def give_parts(self, brief: Brief) -> Brief:
        return replace(brief, material=self.source)
