"""Cuts a model's answer at a stop text, and takes the calls out of it."""

from collections.abc import Iterator

from satchel_models.backend import ToolCall
from satchel_models.controls import Controls
from satchel_models.llama import calls
from satchel_models.reasoning import begun_tag, first_tag_at


class AnswerFilter:
    """Holds back only text that may still turn out to be a stop text or a call."""

    def __init__(self, controls: Controls) -> None:
        self._is_json = controls.json is not None
        self._stops = [] if self._is_json else list(filter(None, controls.stop))
        self._opening = [calls.OPEN] if calls.offered(controls) else []
        if controls.tools and not (self._opening or self._is_json):
            self._stops.append(calls.OPEN[:-1])  # the grammar refuses only the tag's last token
        self._held = ""
        self._calling = False
        self.stopped = False

    def feed(self, text: str) -> str:
        """The text that is now certain to be part of the answer."""
        self._held += text
        if self._calling or self.stopped:
            return ""
        if self._is_json and not self._held.startswith("<"):
            self._opening = []  # a call stands in place of the value, never inside it
        held, marks = self._held, [*self._opening, *self._stops]
        pending = len(held) - len(begun_tag(held, self._opening) if self._opening else "")
        found = [(at, mark) for mark in marks if 0 <= (at := held.find(mark)) < pending]
        if found:
            end, mark = min(found, key=lambda each: each[0])
            self._calling = mark in self._opening
            self.stopped = not self._calling
        else:
            end = min(pending, len(held) - len(begun_tag(held, marks) if marks else ""))
        self._held = held[end:]
        return held[:end]

    def rest(self, *, cut_short: bool) -> str:
        """What was held back in vain. The start of a call that had no room is left out."""
        if self._calling or self.stopped:
            return ""
        held = self._held
        if cut_short and self._opening:
            held = held.removesuffix(begun_tag(held, self._opening))
        return held[: first_tag_at(held, self._stops)]

    def calls(self) -> Iterator[ToolCall]:
        return calls.read_calls(self._held if self._calling else "")
