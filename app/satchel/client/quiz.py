"""`app.quiz`: a topic's questions, answering them, and the marks."""

import builtins
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from satchel.base.errors import InvalidInput
from satchel.base.limits import CONTROL, check_name, one_of, whole_number
from satchel.base.workers import Stop
from satchel.chat.study import Kind, Mark, Question
from satchel.client.progress import check_verdict
from satchel.client.topics import Topics
from satchel.documents import read_bytes
from satchel.tutor.exercises import exercise
from satchel.tutor.lesson import check_step
from satchel.tutor.library import names_of
from satchel.tutor.mastery import Verdict
from satchel.tutor.quiz import marks, queries
from satchel.tutor.quiz.bank import question_ids
from satchel.tutor.quiz.desk import Desk
from satchel.tutor.quiz.panel import Summons
from satchel.tutor.records import SkippedQuestion, Topic
from satchel.tutor.steps import outline

ExportFormat = Literal["gift", "anki"]

_COUNT = whole_number(1, 1000)
_FORMAT = one_of(ExportFormat)
_FORMATS: dict[str, ExportFormat] = {".gift": "gift", ".tsv": "anki", ".txt": "anki"}


@dataclass(frozen=True, slots=True)
class QuizReport:
    added: list[Question]
    skipped: list[SkippedQuestion]
    unchanged: int  # questions that the topic had already


class Quiz:
    def __init__(self, desk: Callable[[], Desk], topics: Topics, home: Path) -> None:
        self._desk = desk
        self._topics = topics
        self._home = home

    # Questions

    def add(
        self,
        topic: str,
        prompt: str,
        answers: Sequence[str] | Mapping[str, str],
        *,
        kind: Kind | None = None,
        choices: Sequence[str] | None = None,
        step: str | None = None,
        explanation: str = "",
    ) -> Question:
        """Creates the topic if need be. Adding the same question again changes nothing."""
        bank = self._desk().bank
        found = bank.library.find(check_name("topic", topic))
        made = exercise(
            prompt,
            answers,
            kind=kind,
            choices=choices,
            explanation=explanation,
            step=_step(found, step),
        )
        bank.add(topic, [made], "given")
        return bank.get(next(question_ids(topic, [made]))).question

    def add_file(
        self, topic: str, path: str | os.PathLike[str], *, encoding: str | None = None
    ) -> QuizReport:
        """Add a GIFT, Aiken, CSV or XLSX file. A bad question is skipped, and the rest go in."""
        from satchel.tutor import question_files  # slow to load, and seldom needed

        file = _path(path)
        data = read_bytes(file, question_files.MAX_FILE_BYTES)
        return self.add_bytes(topic, data, CONTROL.sub("\ufffd", file.name), encoding=encoding)

    def add_bytes(
        self, topic: str, data: bytes, name: str, *, encoding: str | None = None
    ) -> QuizReport:
        """Like `add_file`, for a file's content. The ending of `name` is its format."""
        from satchel.tutor import question_files

        check_name("topic", topic)
        check_name("file name", name)
        if not isinstance(data, bytes):
            raise InvalidInput(f"The data must be bytes, not {type(data).__name__}.")
        exercises, skipped = question_files.read_questions(name, data, encoding)
        bank = self._desk().bank
        if (found := bank.library.find(topic)) and found.rubric:
            # A category that is no step of the rubric would count for nothing.
            steps = outline(found.steps)
            exercises = [
                e if steps.find(e.step or "") else replace(e, step=None) for e in exercises
            ]
        added = self._among(topic, bank.add(topic, exercises, "given", name))
        return QuizReport(added, skipped, len(exercises) - len(added))

    def generate(self, topic: str, count: int = 20) -> builtins.list[Question]:
        """Make up to so many new ones: by a trusted backend if one is in reach, or else by rule."""
        _COUNT("count", count)
        found = self._topics.get(topic)
        return self._among(topic, self._desk().setter.generate(found, count, Summons(stop=Stop())))

    def list(self, topic: str) -> builtins.list[Question]:
        """In the order added."""
        return self._desk().questions(self._topics.get(topic))

    def get(self, id: str) -> Question:
        return self._desk().bank.get(check_name("question id", id)).question

    def remove(self, id: str) -> bool:
        """Erase a question everywhere, and keep its marks. Returns whether it existed."""
        return self._desk().bank.remove(check_name("question id", id))

    def export(self, topic: str, path: str | os.PathLike[str]) -> int:
        """Write a `.gift` file, or a `.tsv` or `.txt` for Anki. Returns how many it holds."""
        from satchel.transfer import exporter

        file = _path(path)
        exporter.write_file(file, self._home, [self.export_text(topic, format_of(file.name))])
        return len(self.list(topic))

    def export_text(self, topic: str, format: ExportFormat) -> str:
        from satchel.tutor import question_files

        _FORMAT("format", format)
        found = self._topics.get(topic)
        cards = self._desk().bank.cards(found)
        exercises = [replace(c.exercise, step=c.exercise.step and c.question.step) for c in cards]
        if format == "gift":
            return question_files.to_gift(exercises)
        return question_files.to_anki(exercises, found.title)

    # Studying

    def next(
        self, topic: str, step: str | None = None, *, skip: Iterable[str] = ()
    ) -> Question | None:
        """By what is due and what is weak. None if the topic has nothing to ask from.

        `skip` has the ids of questions to pass over while there are others.
        """
        desk, found = self._desk(), self._topics.get(topic)
        chosen = _step(found, step)
        question = desk.next(found, chosen, set(skip))
        desk.stock.note(found.name, chosen)
        return question

    def answer(self, question_id: str, answer: str | Sequence[str] | Mapping[str, str]) -> Mark:
        """Store and mark an answer, with no network. What cannot be marked surely is pending."""
        desk = self._desk()
        card = desk.bank.get(check_name("question id", question_id))
        return desk.judge.answer(card, answer)

    def marks(self, topic: str) -> builtins.list[Mark]:
        """Oldest first."""
        with self._desk().store.read() as conn:
            answers = queries.answers(conn, names_of(conn, check_name("topic", topic)))
            return [marks.read(conn, each) for each in answers]

    def pending(self, topic: str | None = None) -> builtins.list[Mark]:
        """The answers that wait for a trusted backend or for `override`, oldest first."""
        with self._desk().store.read() as conn:
            names = None if topic is None else names_of(conn, check_name("topic", topic))
            waiting = (marks.read(conn, each) for each in queries.pending(conn))
            return [each for each in waiting if names is None or each.topic in names]

    def mark_pending(self) -> builtins.list[Mark]:
        """Mark them now, as the background would in time. Returns those that got a verdict."""
        return self._desk().marker.mark_pending()

    def override(self, mark_id: str, verdict: Verdict) -> Mark:
        """Give or replace a verdict by hand, on every device."""
        check_name("mark id", mark_id)
        check_verdict("verdict", verdict)
        with self._desk().store.transaction() as transaction:
            return marks.override(transaction, mark_id, verdict)

    def _among(self, topic: str, ids: Iterable[str]) -> builtins.list[Question]:
        wanted = set(ids)
        return [each for each in self.list(topic) if each.id in wanted] if wanted else []


def format_of(name: str) -> ExportFormat:
    if format := _FORMATS.get(Path(name).suffix.lower()):
        return format
    raise InvalidInput(f"{name!r} must end in .gift, or in .tsv or .txt for Anki.")


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InvalidInput(f"Give the path of a file, not {type(path).__name__}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (never raises)


def _step(topic: Topic | None, step: str | None) -> str | None:
    if step is None:
        return None
    text = check_step("step", step)
    return topic.step(text) if topic else text
