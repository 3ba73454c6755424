"""Which passages ride with a question, if any."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from satchel.chat.material import Chunk

if TYPE_CHECKING:
    from satchel.tutor.topics.library import Library


@dataclass(frozen=True, slots=True)
class Selection:
    library: Library
    topic: str
    mode: str
    earlier: Sequence[str]
    focus: str | None
    limit: int

    def resolve(self, ids: Sequence[str]) -> list[Chunk]:
        return self.library.resolve(self.topic, ids)

    def search(self, question: str) -> list[Chunk]:
        found = self.library.search(self.topic, question, self.limit)
        return [chunk for chunk, hit in found if hit.coverage >= 1 / 3]
