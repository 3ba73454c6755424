"""What the marker is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from satchel.base.errors import InvalidInput

Given = str | Sequence[str] | Mapping[str, str]
IsTerm = Callable[[str], bool]  # whether a word or phrase occurs in the course
Outcome = Literal["correct", "partial", "incorrect", "pending"]


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Outcome
    note: str = ""  # one sentence that adds to the verdict
    key: str = ""  # equal for answers that are the same answer
    text: str = ""  # the answer as it is stored and shown
    by: str = "rule"  # or "comparison", for free text


class UnclearAnswer(InvalidInput):
    """An answer names nothing that is on offer. The message says how to answer."""


def every_word(_: str) -> bool:
    """As an `IsTerm`, this allows no slips."""
    return True


def verdict_for(credit: float) -> Outcome:
    """Shares such as 33.33% do not quite add up, hence the margins."""
    return "correct" if credit > 0.98 else "partial" if credit > 0.02 else "incorrect"
