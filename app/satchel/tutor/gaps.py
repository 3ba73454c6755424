"""Prerequisite gaps: taking a model's tags out of its text, and keeping the concepts."""

from collections.abc import Iterable

from satchel.chat.queries import SessionView
from satchel.chat.sessions import SessionEditor

OPENER = "[PREREQUISITE_GAP:"
MAX_CONCEPT_CHARS = 120
MAX_GAPS_IN_A_REPLY = 16
FAMILY = "gap"  # of the session fields that hold them

_FIELD = f"{FAMILY}."
_SURELY_A_TAG = len("[PRERE")


class GapFilter:
    """Gives the same text however it is split, holding back only what may yet be a tag."""

    def __init__(self) -> None:
        self._found: list[str] = []
        self._held = ""  # an opener so far, or an opener and its concept so far
        self._space = ""  # waits too, so that a tag leaves no double or trailing space
        self._after_tag = False
        self._spoken = False

    @property
    def concepts(self) -> list[str]:
        return merge(self._found)[:MAX_GAPS_IN_A_REPLY]

    def feed(self, text: str) -> str:
        return "".join(map(self._take, text))

    def finish(self, *, whole: bool) -> str:
        """What was still held back. A reply that is not `whole` may end in part of a tag."""
        held, self._held = self._held, ""
        if len(held) >= (len(OPENER) if whole else _SURELY_A_TAG):
            self._close(held[len(OPENER) :] if whole else "")
            return ""
        return self._speak(held) if held or not self._after_tag else ""

    def _take(self, char: str) -> str:
        if len(self._held) >= len(OPENER):
            return self._take_concept(char)
        if OPENER.startswith((self._held + char).upper()):
            self._held += char
            return ""
        if self._held:
            held, self._held = self._held, ""
            return self._speak(held) + self._take(char)
        if not char.isspace():
            return self._speak(char)
        if char == "\n" and self._after_tag:
            self._space = (self._space.rstrip(" ") + char)[:2]
        elif not (self._after_tag and self._space):
            self._space += char
        return ""

    def _take_concept(self, char: str) -> str:
        concept = self._held[len(OPENER) :]
        if char == "\n" or (char == "]" and concept.count("[") <= concept.count("]")):
            self._close(concept)
            return self._take(char) if char == "\n" else ""
        if len(concept) >= MAX_CONCEPT_CHARS:  # never closed, so what follows is the answer
            self._close("")
            return "".join(map(self._take, concept + char))
        self._held += char
        return ""

    def _close(self, concept: str) -> None:
        self._found.append(concept)
        self._held, self._after_tag = "", True

    def _speak(self, text: str) -> str:
        space = "" if self._after_tag and not self._spoken else self._space
        self._space, self._after_tag, self._spoken = "", False, True
        return space + text


def merge(concepts: Iterable[str]) -> list[str]:
    """Each concept once, whatever its case, in its first spelling and order."""
    merged: dict[str, str] = {}
    for concept in concepts:
        if tidy := "".join(filter(str.isprintable, " ".join(concept.split()))):
            merged.setdefault(tidy.casefold(), tidy)
    return list(merged.values())


def of_session(session: SessionView) -> list[str]:
    found = []
    for value in session.fields(_FIELD).values():
        match value:
            case [int(order), str(concept)]:
                found.append((order, concept))
    return merge(concept for _, concept in sorted(found))


def remember(session: SessionEditor, concepts: Iterable[str]) -> None:
    """A field for each concept, so that those found on two devices add up."""
    known = of_session(session)
    for order, concept in list(enumerate(merge([*known, *concepts])))[len(known) :]:
        session.set_field(_FIELD + concept.casefold()[:MAX_CONCEPT_CHARS], [order, concept])
