"""A prompt as the cache sees it, and how much of it some cached tokens can supply."""

from collections.abc import Callable
from dataclasses import dataclass

from satchel_models.llama.prompts import shared_length

SHORTEST_RUN = 64  # fewer tokens are read again about as soon as they are moved


@dataclass(frozen=True, slots=True)
class Overlap:
    """Cached tokens that serve: the first `start`, and a `run` more after a `gap` that do not."""

    start: int
    gap: int = 0
    run: int = 0

    @property
    def length(self) -> int:
        return self.start + self.run

    @property
    def end(self) -> int:
        return self.start + self.gap + self.run


@dataclass(frozen=True, slots=True)
class GapRule:
    """Only whole turns may go. What follows an edit, or other instructions, is read afresh."""

    earliest: int  # the end of the system prompt
    ends_turn: Callable[[int], bool]


@dataclass(frozen=True, slots=True)
class Reading:
    tokens: list[int]
    scope: str | None = None
    gaps: GapRule | None = None
    boundary: int | None = None  # where the newest turn starts, if the model needs a checkpoint

    def overlap(self, held: list[int]) -> Overlap:
        start = shared_length(held, self.tokens)
        wanted = self.tokens[start : start + SHORTEST_RUN]
        if not self.gaps or start < self.gaps.earliest or len(wanted) < SHORTEST_RUN:
            return Overlap(start)
        ends = (at for at in range(start, len(held)) if self.gaps.ends_turn(held[at]))
        for at in range(next(ends, len(held)) + 1, len(held)):
            if held[at] == wanted[0] and held[at : at + SHORTEST_RUN] == wanted:
                return Overlap(start, at - start, shared_length(held[at:], self.tokens[start:]))
        return Overlap(start)
