"""The teacher's side: the report on a class, its answers, and marking them."""

import difflib
import json
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

import satchel_sync
from satchel.base.errors import NotFound, NotPermitted
from satchel.base.text import without_controls
from satchel.documents import Passage
from satchel.store import NewOp, Store
from satchel.tutor.library import find_topic, look_up
from satchel.tutor.mastery import Verdict
from satchel.tutor.quiz.ops import QUESTION
from satchel.tutor.quiz.payloads import QuestionPayload
from satchel.tutor.records import StudyChanged, Topic
from satchel.tutor.reports import queries
from satchel.tutor.reports.ops import RULING
from satchel.tutor.reports.overview import overview
from satchel.tutor.reports.payloads import EntryPayload, RulingPayload
from satchel.tutor.reports.records import ClassReport, SharedAnswer
from satchel.tutor.reports.sheets import RankedRuling, learner_prefix, read_rulings, read_sheet
from satchel.tutor.settling import headings_of
from satchel.tutor.steps import Step, from_headings, outline
from satchel.tutor.topic_ops import RUBRIC, SOURCE, STEPS, read_rubric
from satchel_sync import Op, Private, Syncer, pairings


class Edition(NamedTuple):
    """A course as its learners have it, which the teacher's topic may have moved on from."""

    stream: str
    topic: Topic
    questions: dict[str, QuestionPayload]


class Classbook:
    """Each call tries to sync, and otherwise goes by what the device last heard."""

    def __init__(self, store: Store, syncer: Syncer) -> None:
        self._store = store
        self._syncer = syncer
        self._replica = store.replica

    def report(self, topic: str) -> ClassReport:
        self._syncer.now()
        with self._store.read() as conn:
            edition = self._edition(conn, topic)
            tallies = queries.tallies(conn, edition.stream)
            for learner in queries.ruled_learners(conn, edition.stream) & tallies.keys():
                if pending := tallies[learner]["pending"]:
                    ruled = self._rulings(conn, edition, learner)
                    tallies[learner]["pending"] = [key for key in pending if key not in ruled]
            learners = pairings.readers(conn, edition.stream)
        prompts = {id: each["prompt"] for id, each in edition.questions.items()}
        return overview(edition.topic, prompts, {name: tallies.get(name) for name in learners})

    def answers(self, topic: str, learner: str | None, pending: bool) -> list[SharedAnswer]:
        self._syncer.now()
        with self._store.read() as conn:
            edition = self._edition(conn, topic)
            learners = pairings.readers(conn, edition.stream)
            if learner is not None:
                learners = [_among(learners, learner)]
            if pending:
                tallies = queries.tallies(conn, edition.stream)
                learners = [
                    name for name in learners if name in tallies and tallies[name]["pending"]
                ]
            found = (each for name in learners for _, each in self._answers(conn, edition, name))
            return [each for each in found if each.verdict == "pending" or not pending]

    def mark(self, topic: str, id: str, verdict: Verdict, note: str) -> SharedAnswer:
        with self._store.transaction() as transaction:
            edition = self._edition(conn := transaction.conn, topic)
            entry, answer = self._find(conn, edition, id)
            ruling = RulingPayload(
                key=entry["key"],
                version=entry["version"],
                verdict=verdict,
                note=without_controls(note),
            )
            down = Private("down", edition.stream, answer.learner).name
            transaction.record(NewOp(RULING, secrets.token_hex(16), ruling, stream=down))
            transaction.announce(StudyChanged())
        self._syncer.now()
        return _on_its_way(answer, ruling)

    def _find(
        self, conn: Connection, edition: Edition, typed: str
    ) -> tuple[EntryPayload, SharedAnswer]:
        id = "".join(filter(str.isalnum, typed.lower()))
        for learner in pairings.readers(conn, edition.stream):
            if id.startswith(learner_prefix(learner)):
                for entry, answer in self._answers(conn, edition, learner):
                    if answer.id == id:
                        return entry, answer
        raise NotFound(
            f"There is no shared answer {typed!r}, or it has been withdrawn. "
            "`satchel topics answers TOPIC` lists them."
        )

    def _answers(
        self, conn: Connection, edition: Edition, learner: str
    ) -> Iterator[tuple[EntryPayload, SharedAnswer]]:
        """With the teacher's verdict in place of the report's, until the report has taken it."""
        up = Private("up", edition.stream, learner).name
        sheet, steps = read_sheet(self._replica.shared_ops(conn, up)), outline(edition.topic.steps)
        rulings = self._rulings(conn, edition, learner)
        for entry in sheet.standing():
            answer = sheet.answer(entry, learner, steps, edition.questions)
            if (ruled := rulings.get(entry["key"])) and not _has_taken(entry, ruled.payload):
                answer = _on_its_way(answer, ruled.payload)
            yield entry, answer

    def _rulings(self, conn: Connection, edition: Edition, learner: str) -> dict[str, RankedRuling]:
        down = Private("down", edition.stream, learner).name
        return read_rulings(self._replica.shared_ops(conn, down))

    def _edition(self, conn: Connection, name: str) -> Edition:
        member = satchel_sync.read_member(conn)
        stream = satchel_sync.shared_stream(member.account, name) if member else ""
        if stream not in satchel_sync.followed(conn, writable=True):
            if teacher := look_up(conn, name).teacher:
                raise NotPermitted(
                    f"Only its teacher {teacher} sees the class of {name!r}. "
                    "`satchel topics shared` shows what you share."
                )
            raise NotFound(f"{name!r} is not published. See `satchel topics published`.")
        ops = self._replica.shared_ops(conn, stream)
        if not ops and (unpublished := find_topic(conn, name)):
            return Edition(stream, unpublished, {})
        rubrics = [json.loads(op.payload) for op in ops if op.kind in (RUBRIC.name, STEPS.name)]
        rubric = read_rubric(rubrics[-1]["value"] if rubrics else ())
        topic = Topic(
            name=name,
            title=name,
            rubric=tuple(step.text for step in rubric),
            sources=(),
            version="",
            steps=rubric or _headed_steps(ops),
        )
        questions = (json.loads(op.payload) for op in ops if op.kind == QUESTION.name)
        return Edition(stream, topic, {each["id"]: each for each in questions})


def _has_taken(entry: EntryPayload, ruling: RulingPayload) -> bool:
    """Or whether the learner has set a verdict of their own since."""
    stands = (entry["by"], entry["verdict"]) == ("teacher", ruling["verdict"])
    return entry["version"] > ruling["version"] and (stands or entry["by"] == "learner")


def _on_its_way(answer: SharedAnswer, ruling: RulingPayload) -> SharedAnswer:
    return replace(answer, verdict=ruling["verdict"], marked_by="teacher", on_its_way=True)


def _headed_steps(ops: Sequence[Op]) -> tuple[Step, ...]:
    versions: dict[tuple[str, str], list[Passage]] = {}
    for op in ops:
        if op.kind == SOURCE.name:
            part = json.loads(op.payload)
            passages = versions.setdefault((part["source"], op.scope), [])
            passages += (Passage(**each) for each in part["passages"])
    sources = {name: tuple(headings_of(name, each)) for (name, _), each in versions.items()}
    return from_headings(tuple(sources[name] for name in sorted(sources)))


def _among(learners: list[str], typed: str) -> str:
    alike = [name for name in learners if name.casefold() == typed.strip().casefold()]
    if typed in alike or len(alike) == 1:
        return typed if typed in alike else alike[0]
    nearest = difflib.get_close_matches(typed, learners, n=1)
    fix = f"Did you mean {nearest[0]!r}?" if nearest else "`satchel topics report` lists them."
    raise NotFound(f"The course has no learner {typed!r}. {fix}")
