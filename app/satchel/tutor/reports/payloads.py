"""What a report and a teacher's verdicts carry. These models are part of the sync wire format.

Another account wrote whatever is read with them, so every field has a bound.
"""

from typing import Annotated, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from satchel.base.times import to_micros
from satchel.store.ops import Count, Id
from satchel.tutor.gaps import MAX_CONCEPT_CHARS
from satchel.tutor.mastery import Verdict
from satchel.tutor.reports.records import MarkedBy

MAX_TEXT_CHARS = 10_000
MAX_NOTE_CHARS = 2000

# A range in which every platform can show a time in any zone.
EARLIEST, LATEST = 2 * 86_400 * 10**6, 32_000_000_000 * 10**6

Moment = Annotated[int, Field(ge=EARLIEST, le=LATEST)]
Words = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]


@with_config(ConfigDict(strict=True))
class EntryPayload(TypedDict):
    """How one answer or attempt stands. Of those with one key, the highest version counts."""

    key: Id
    version: Count  # grows with what the writer knew, so a device that is behind undoes nothing
    step: Words
    verdict: Verdict | Literal["pending", "void"]
    by: MarkedBy
    at: Moment
    order: Count  # with `attempt`, its place among the learner's attempts
    attempt: NotRequired[Id]
    question: NotRequired[Id]
    text: NotRequired[Words]


@with_config(ConfigDict(strict=True))
class Asked(TypedDict):
    prompt: Words
    model_answer: Words


@with_config(ConfigDict(strict=True))
class ReportPayload(TypedDict):
    """Its scope is one spell of sharing: the learner agrees for as long as that is not erased."""

    at: Moment
    entries: list[EntryPayload]
    questions: dict[Id, Asked]  # those that the course does not have


@with_config(ConfigDict(strict=True))
class GapPayload(TypedDict):
    """In a scope of its own, so that it can go with its session."""

    spell: Id
    at: Moment
    gap: Annotated[str, Field(max_length=MAX_CONCEPT_CHARS)]


@with_config(ConfigDict(strict=True))
class RulingPayload(TypedDict):
    key: Id
    version: Count  # of the entry, as the teacher saw it
    verdict: Verdict
    note: Annotated[str, Field(max_length=MAX_NOTE_CHARS)]


def moment(micros: int | None = None) -> int:
    """Now or then, within the range. A laptop whose battery has run down may believe in 1970."""
    return min(max(to_micros() if micros is None else micros, EARLIEST), LATEST)
