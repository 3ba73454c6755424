"""How like an accepted answer some English text is, and how like it has to be."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from rapidfuzz.distance import LCSseq

from satchel.tutor.marking.statements import Statement, may_conflict
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelFileError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MAX_COMPARED = 6  # accepted answers, those with most words in common
# Each further accepted answer is one more that a wrong answer may resemble by chance.
MARGIN_FOR_SEVERAL = 1.8
UNRELATED_BELOW = 0.15  # a cosine


@dataclass(frozen=True, slots=True)
class Likeness:
    """Of an answer to one accepted answer. What the question gives away is no evidence."""

    accepted: str
    coverage: float  # the share that it has of the accepted words that are not in the question
    order: float  # the share that it has of all the accepted words, in their order
    doubtful: bool = False  # whether it may contradict the accepted answer
    meaning: float | None = None  # the cosine, with the question's direction taken out of both
    cosine: float | None = None


@dataclass(frozen=True, slots=True)
class Scale:
    """Weights of a logistic regression. `tests.benchmarks.marking` fits and prints them."""

    coverage: float
    order: float
    meaning: float
    pass_mark: float

    def score(self, likeness: Likeness, *, several: bool) -> float:
        words = self.coverage * likeness.coverage + self.order * likeness.order
        return words + self.meaning * (likeness.meaning or 0) - MARGIN_FOR_SEVERAL * several


WITH_VECTORS = Scale(coverage=1.85, order=2.15, meaning=0.99, pass_mark=2.01)
BY_WORDS = Scale(coverage=2.03, order=2.71, meaning=0, pass_mark=2.33)


def is_calibrated(embedder: Embedder) -> bool:
    """The weights say nothing about another model's cosines."""
    return embedder.name.rstrip("/\\").endswith("all-MiniLM-L6-v2") and embedder.on_disk()


def by_words(
    said: Statement, accepted: Mapping[str, Statement], asked: Statement
) -> list[Likeness]:
    found = []
    for text, meant in accepted.items():
        needed = {*meant.content} - {*asked.content} or {*meant.content}
        coverage = sum(map(said.has, needed)) / max(1, len(needed))
        order = LCSseq.similarity(said.stems, meant.stems) / max(1, len(meant.stems))
        found.append(Likeness(text, coverage, order))
    found.sort(key=lambda each: each.coverage + each.order, reverse=True)
    return [
        replace(each, doubtful=may_conflict(said, accepted[each.accepted], asked))
        for each in found[:MAX_COMPARED]
    ]


def with_vectors(
    found: Sequence[Likeness], typed: str, prompt: str, embedder: Embedder | None
) -> Sequence[Likeness]:
    """Unchanged where there is no model that can be relied on for this text."""
    if embedder is None or not is_calibrated(embedder):
        return found
    try:
        if not embedder.knows(typed):
            return found
        said, asked = embedder.embed(typed), vector(embedder, prompt)
        meant = [vector(embedder, each.accepted) for each in found]
    except ModelFileError:
        return found
    beyond = _apart_from(said, asked)
    return [
        replace(each, meaning=float(beyond @ _apart_from(v, asked)), cosine=float(said @ v))
        for each, v in zip(found, meant, strict=True)
    ]


@lru_cache(maxsize=256)
def vector(embedder: Embedder, text: str) -> NDArray[np.float32]:
    """Of a question's own texts, which each answer to it needs again."""
    return embedder.embed(text)


def _apart_from(text: NDArray[np.float32], asked: NDArray[np.float32]) -> NDArray[np.float32]:
    rest: NDArray[np.float32] = text - (text @ asked) * asked
    rest /= float(rest @ rest) ** 0.5 + 1e-3
    return rest
