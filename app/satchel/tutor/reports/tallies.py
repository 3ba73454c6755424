"""What a report adds up to, worked out as it arrives so that a large class is quick to show."""

from collections.abc import Iterable
from functools import cache
from typing import TypedDict

from satchel.tutor import gaps, mastery
from satchel.tutor.reports.sheets import ReportSheet

MAX_GAPS = 200  # of one learner

_VERDICTS = list(mastery.SCORES)
_CHOICES = len(_VERDICTS)


class Tally(TypedDict):
    """It holds nothing of the course, which may change while the report does not."""

    seen_at: int
    steps: dict[str, list[int]]  # for each attempt, its place and its verdict as one number
    asked: str  # the id of each attempt's question, with spaces between
    missed: str
    prompts: dict[str, str]
    gaps: list[str]
    pending: list[str]  # keys


def tally(sheet: ReportSheet, now: int) -> Tally:
    steps: dict[str, list[int]] = {}
    asked, missed, pending = [], [], []
    for place, entry in enumerate(sheet.standing()):
        if (verdict := entry["verdict"]) == "pending" or verdict == "void":
            pending.append(entry["key"])
            continue
        number = place * _CHOICES + _VERDICTS.index(verdict)
        steps.setdefault(entry["step"], []).append(number)
        if question := entry.get("question"):
            asked.append(question)
            missed += [question] * (verdict != "correct")
    return Tally(
        seen_at=min(sheet.changed_at, now),  # the learner's clock may be ahead
        steps=steps,
        asked=" ".join(asked),
        missed=" ".join(missed),
        prompts={id: sheet.questions[id]["prompt"] for id in missed if id in sheet.questions},
        gaps=gaps.merge(sheet.gaps.values())[:MAX_GAPS],
        pending=pending,
    )


def level(attempts: Iterable[int]) -> float:
    """The mastery that these attempts of a tally give."""
    recent = sorted(attempts)[-mastery.RECENT_ATTEMPTS :]
    return _mastery(*[each % _CHOICES for each in recent])


@cache
def _mastery(*verdicts: int) -> float:
    return mastery.mastery([_VERDICTS[each] for each in verdicts])
