"""Reading the private streams of a course. Pure, so that learner and teacher see the same."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from satchel.base.times import from_micros
from satchel.tutor.quiz.payloads import QuestionPayload, read_exercise
from satchel.tutor.records import fingerprint
from satchel.tutor.reports.payloads import (
    Asked,
    EntryPayload,
    GapPayload,
    ReportPayload,
    RulingPayload,
)
from satchel.tutor.reports.records import SharedAnswer
from satchel.tutor.steps import Outline
from satchel_sync import Op

REPORT_KIND, GAP_KIND, RULING_KIND = "report/1", "report-gap/1", "ruling/1"

_UNKNOWN = Asked(prompt="", model_answer="")


@dataclass(slots=True)
class ReportSheet:
    """One learner's report."""

    spells: set[str] = field(default_factory=set)  # several where devices began to share apart
    entries: dict[str, EntryPayload] = field(default_factory=dict)
    questions: dict[str, Asked] = field(default_factory=dict)
    gaps: dict[str, str] = field(default_factory=dict)  # by scope
    changed_at: int = 0

    def standing(self) -> list[EntryPayload]:
        """Oldest first."""
        counted = (each for each in self.entries.values() if each["verdict"] != "void")
        return sorted(counted, key=lambda each: (each["order"], each.get("attempt", "")))

    def answer(
        self,
        entry: EntryPayload,
        learner: str,
        steps: Outline,
        course: Mapping[str, QuestionPayload],
    ) -> SharedAnswer:
        question = entry.get("question", "")
        asked = _asked(course[question]) if question in course else self.questions.get(question)
        return SharedAnswer(
            id=answer_id(learner, entry["key"]),
            learner=learner,
            step=steps.wording(entry["step"]),
            verdict="pending" if entry["verdict"] == "void" else entry["verdict"],
            marked_by=entry["by"],
            question_id=question or None,
            prompt=(asked or _UNKNOWN)["prompt"],
            model_answer=(asked or _UNKNOWN)["model_answer"],
            answer=entry.get("text"),
            created_at=from_micros(entry["at"]),
        )


class RankedRuling(NamedTuple):
    rank: str
    payload: RulingPayload


def read_sheet(ops: Iterable[Op]) -> ReportSheet:
    sheet, ordered = ReportSheet(), _ranked(ops)
    for op, part in _parsed(ordered, REPORT_KIND, ReportPayload):
        sheet.spells.add(op.scope)
        sheet.questions |= part["questions"]
        sheet.changed_at = max(sheet.changed_at, part["at"])
        for entry in part["entries"]:
            if entry["version"] >= sheet.entries.get(entry["key"], entry)["version"]:
                sheet.entries[entry["key"]] = entry
    for op, gap in _parsed(ordered, GAP_KIND, GapPayload):
        if gap["spell"] in sheet.spells:
            sheet.gaps[op.scope] = gap["gap"]
            sheet.changed_at = max(sheet.changed_at, gap["at"])
    return sheet


def read_rulings(ops: Iterable[Op]) -> dict[str, RankedRuling]:
    """The latest for each entry's key. The version leads, as it outlasts an enrolment."""
    rulings = (
        RankedRuling(f"ruling-{body['version']:013}-{op.counter:016}-{fingerprint(op.id)}", body)
        for op, body in _parsed(ops, RULING_KIND, RulingPayload)
    )
    return {each.payload["key"]: each for each in sorted(rulings, key=lambda each: each.rank)}


def _asked(question: QuestionPayload) -> Asked:
    from satchel.tutor.marking import model_answer  # a plain chat is spared loading its rules

    return Asked(prompt=question["prompt"], model_answer=model_answer(read_exercise(question)))


def answer_id(learner: str, key: str) -> str:
    """Short enough to type, and it tells in whose report to look."""
    return learner_prefix(learner) + fingerprint([learner, key])[:10]


def learner_prefix(learner: str) -> str:
    return fingerprint(learner)[:4]


def _ranked(ops: Iterable[Op]) -> list[Op]:
    return sorted(ops, key=lambda op: (op.counter, op.id))


def _parsed(ops: Iterable[Op], kind: str, model: Any) -> Iterator[tuple[Op, Any]]:
    for op in ops:
        if op.kind == kind:
            with suppress(ValueError):  # the store has warned of it when it came
                yield op, _adapter(model).validate_json(op.payload)


@cache
def _adapter(model: Any) -> TypeAdapter[Any]:
    return TypeAdapter(model)
