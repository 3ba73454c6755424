"""How anything else takes part in a turn."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from threading import Event

from satchel.chat.journal import Staged
from satchel.chat.queries import SessionView
from satchel.chat.records import Trim
from satchel.chat.reply import Reply
from satchel.chat.sessions import SessionEditor
from satchel.prompt.budget import Fitted
from satchel.prompt.layout import Contents
from satchel.prompt.material import MaterialSource
from satchel_models.backend import Backend, Piece, Watch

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
    material: MaterialSource | None = None  # searched only if the prompt is built here
    delegate: Callable[[Event, Watch], Pieces] | None = None  # has its server build it instead


class TurnExtension:
    """Takes part in one attempt at one turn. By default each hook changes nothing.

    Extensions give their parts in order, and see the reply in the reverse order.
    """

    def give_parts(self, brief: Brief) -> Brief:
        """Add to the prompt. Also called with no question, to work ahead."""
        return brief

    def filter(self, text: str) -> str:
        """What to show of the next piece of the reply."""
        return text

    def flush(self, *, whole: bool) -> str:
        """What `filter` still holds back at the end."""
        return ""

    def at_commit(self, session: SessionEditor, reply: Reply) -> Reply:
        """Write in the transaction that stores the reply, and add to what is returned."""
        return reply

    def after_commit(self, staged: Staged, brief: Brief, reply: Reply, stop: Event) -> Reply:
        """Slower work, once a whole reply is safe. The turn lasts until it returns."""
        return reply


Join = Callable[[SessionView], TurnExtension | None]  # None to keep out of this session


@dataclass
class GivenMaterial(TurnExtension):
    """An application's own source of passages."""

    source: MaterialSource

    def give_parts(self, brief: Brief) -> Brief:
        return replace(brief, material=self.source)
