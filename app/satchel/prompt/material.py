"""Reference passages that ride with a question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@dataclass(frozen=True, slots=True)
class Chunk:
    id: str
    text: str
    source: str = ""
    location: str = ""  # page and heading
    score: float = 0.0


class MaterialSource(Protocol):
    """Where a session's passages come from. Called on Satchel's threads."""

    def search(self, question: str) -> Sequence[Chunk]:
        """The passages for a question, best first; none where nothing is relevant."""

    def resolve(self, ids: Sequence[str]) -> Sequence[Chunk]:
        """Those of these passages that still exist.

        Replies keep ids only, so a passage that is removed leaves every later prompt.
        """


@runtime_checkable
class Excusing(Protocol):
    """A source that has something to say when its search finds nothing."""

    def excuse(self, question: str) -> str:
        """What to tell the model then; empty where the message needed no passage."""
