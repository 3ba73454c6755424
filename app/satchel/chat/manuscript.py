"""The text of one reply, as one backend after another writes it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from satchel.base.text import shared_start
from satchel.chat.extension import TurnExtension
from satchel.chat.reply import Event, LiveReply
from satchel.prompt.budget import Fitted
from satchel.prompt.material import Chunk


@dataclass(frozen=True, slots=True)
class Part:
    """One backend's share of a reply."""

    backend: str
    fitted: Fitted
    extensions: list[TurnExtension]
    continues: bool  # from the text so far, and not from the beginning
    verbatim: bool = False  # its text is JSON, which a filter would spoil


class Manuscript:
    """Text that has been shown stays until a backend that cannot continue it really writes."""

    def __init__(self, live: LiveReply, on_text: Callable[[], None]) -> None:
        self.raw = ""  # the text before any filter
        self.parts: list[Part] = []
        self.breaks: list[int] = []
        self._live = live
        self._on_text = on_text
        self._next: Part | None = None
        self._space = ""  # ends the text, and the next backend may write it again
        self._thinking = False

    @property
    def said(self) -> str:
        """What a backend that takes over is to go on from. Models stumble over a final space."""
        return self.raw.rstrip() if self._live.text.strip() else ""

    @property
    def extensions(self) -> list[TurnExtension]:
        """In the order in which they see the reply. Their filters span all its parts."""
        return self.parts[0].extensions[::-1] if self.parts else []

    @property
    def citations(self) -> list[Chunk]:
        cited = (chunk for part in reversed(self.parts) for chunk in part.fitted.citations)
        return list({chunk.id: chunk for chunk in cited}.values())

    @property
    def fact_ids(self) -> list[str]:
        return list(dict.fromkeys(id for p in reversed(self.parts) for id in p.fitted.fact_ids))

    def offer(self, part: Part) -> None:
        self._next = part
        if not self._is_begun:
            self.accept()

    def accept(self) -> None:
        """Let the part that was offered take over."""
        part, self._next = self._next, None
        if part is None:
            return
        is_new = part.backend != self._live.backend
        if part.continues:
            self._space = self.raw[len(self.raw.rstrip()) :]
            self.breaks.append(len(self._live.text))
        else:
            is_new |= self._is_begun
            self.discard()
        self.parts.append(part)
        if is_new:
            self._live.emit(Event("backend", backend=part.backend))

    def break_off(self) -> None:
        self._next = None
        if not self._is_begun:
            self.discard()
            self._live.backend = None

    def retract(self) -> None:
        """The backend that is writing starts again, having told its reasoning from its answer."""
        self.accept()
        part, shown = self.parts[-1], self._is_begun
        for extension in self.extensions:
            extension.restart()
        self.discard("reasoning")
        self.parts.append(part)
        if shown:
            self._live.emit(Event("backend", backend=part.backend))

    def discard(self, cause: Literal["break", "reasoning"] = "break") -> None:
        if self._is_begun:
            self._live.emit(Event("restart", backend=self._live.backend, cause=cause))
            self._on_text()
        self.raw, self._space, self.parts, self.breaks = "", "", [], []

    def write(self, text: str) -> None:
        self.accept()
        self._stop_thinking()
        if self._space:
            repeated = len(shared_start(self._space, text))
            text = text[repeated:]
            self._space = "" if text else self._space[repeated:]
        self.raw += text
        for extension in self._filters:
            text = extension.filter(text)
        self._show(text)

    def think(self, text: str) -> None:
        self.accept()
        self._show_reasoning(text, last=False)

    def flush(self, *, whole: bool) -> None:
        self._stop_thinking()
        held = ""
        for extension in self._filters:
            held = extension.filter(held) + extension.flush(whole=whole)
        self._show(held)

    @property
    def _filters(self) -> list[TurnExtension]:
        return [] if self.parts and self.parts[0].verbatim else self.extensions

    @property
    def _is_begun(self) -> bool:
        return bool(self._live.text or self._live.reasoning)

    def _stop_thinking(self) -> None:
        if self._thinking:
            self._show_reasoning("", last=True)

    def _show_reasoning(self, text: str, *, last: bool) -> None:
        self._thinking = not last
        for extension in self.extensions:
            text = extension.filter_reasoning(text, last=last)
        if text:
            self._live.emit(Event("reasoning", text, self._live.backend))

    def _show(self, text: str) -> None:
        if text:
            self._live.emit(Event("token", text, self._live.backend))
            self._on_text()
