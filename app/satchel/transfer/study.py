"""Topics and progress in Satchel's own export."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import Connection

from satchel.base.times import from_micros, to_micros
from satchel.chat.queries import SessionView, find_message
from satchel.documents import Passage
from satchel.store import NewOp, Store, Transaction
from satchel.transfer import schema
from satchel.tutor import attempt_queries, attempts, queries
from satchel.tutor import topic_ops as ops
from satchel.tutor.attempt_queries import Graded
from satchel.tutor.attempts import AttemptPayload
from satchel.tutor.editor import TopicEditor, put_source
from satchel.tutor.library import find_topic, topic_names
from satchel.tutor.quiz import bank, marks
from satchel.tutor.quiz import queries as quiz
from satchel.tutor.quiz.ops import ANSWER, MARK
from satchel.tutor.quiz.payloads import read_exercise
from satchel_sync import new_id


def dump_topics(conn: Connection) -> Iterator[schema.TopicRecord]:
    for name in topic_names(conn):
        if (topic := find_topic(conn, name)) and not topic.teacher:
            sources = [
                _source(row.name, row.origin, text)
                for row, text in queries.source_texts(conn, name)
            ]
            yield schema.TopicRecord(
                name=name,
                title=topic.title,
                rubric=[*topic.rubric],
                sources=sources,
                steps=list(map(ops.step_payload, topic.rubric_steps)),
                questions=bank.in_force(conn, name),
            )


def load_topic(store: Store, value: Mapping[str, Any]) -> bool:
    """Add the parts that the topic lacks, and say whether there were any."""
    record = schema.TopicRecord.model_validate(value)
    for question in record.questions:
        read_exercise(question)  # so that a bad one is reported before anything is written
    with store.read() as conn:
        before = find_topic(conn, record.name)
    held = {source.name for source in before.sources} if before else set()
    for source in record.sources:
        if source.name not in held:
            passages = [Passage(each.text, each.page, each.heading) for each in source.passages]
            put_source(store, record.name, source.name, source.origin, passages)
            held.add(source.name)
    with store.transaction() as transaction:
        editor = TopicEditor(transaction, record.name)
        if record.rubric and not (before and before.rubric):
            editor.set_rubric(ops.read_rubric(record.steps or record.rubric))
        now = find_topic(transaction.conn, record.name)
        if now is None or now.title == record.name != record.title:
            editor.set_title(record.title)
        changed = find_topic(transaction.conn, record.name) != before
        known = {each.payload["id"] for each in quiz.questions(transaction.conn, record.name)}
    new = [each | {"topic": record.name} for each in record.questions if each["id"] not in known]
    bank.record_questions(store, record.name, new)
    return changed or bool(new)


def _source(name: str, origin: str | None, passages: list[Passage]) -> schema.SourceRecord:
    records = [schema.PassageRecord(text=p.text, page=p.page, heading=p.heading) for p in passages]
    return schema.SourceRecord(name=name, origin=origin, passages=records)


def dump_progress(conn: Connection) -> Iterator[schema.ProgressRecord]:
    answers = defaultdict(list)
    for kept in quiz.answers(conn, None):
        answers[kept.payload["topic"]].append(_given_answer(conn, kept))
    for topic in sorted({*attempt_queries.topics(conn), *answers}):
        rows = attempts.distinct(attempt_queries.of_topic(conn, topic))
        overrides = defaultdict(list)
        for row in rows:
            overrides[row.overrides].append(schema.Grading(**_grading(row)))
        records = [
            schema.AttemptRecord(
                **_grading(row),
                step=row.step,
                local_only=bool(row.local_only),
                answer=_answer(conn, row.message_id),
                overrides=overrides[row.id],
                marks=row.answer_id,
                had_topic=bool(row.had_topic),
            )
            for row in rows
            if not row.overrides
        ]
        yield schema.ProgressRecord(topic=topic, attempts=records, answers=answers[topic])


def load_progress(store: Store, value: Mapping[str, Any]) -> int:
    """Returns how many attempts are new."""
    record = schema.ProgressRecord.model_validate(value)
    with store.transaction() as transaction:
        answer_ids: dict[str | None, str] = {}
        for given in record.answers:
            if id := _load_answer(transaction, given, answer_ids):
                answer_ids[given.id] = id
        has_topic = find_topic(transaction.conn, record.topic) is not None
        held = defaultdict(list)
        for row in attempts.distinct(attempt_queries.of_topic(transaction.conn, record.topic)):
            held[row.step, row.verdict, row.created_at, row.overrides].append(row.id)

        def keep(
            attempt: schema.AttemptRecord, grading: schema.Grading, original: str | None
        ) -> str:
            at = to_micros(grading.created_at)
            if same := held[attempt.step, grading.verdict, at, original]:
                return same.pop(0)
            body = AttemptPayload(
                topic=record.topic,
                step=attempt.step,
                verdict=grading.verdict,
                grader=grading.grader,
                at=at,
                had_topic=has_topic if attempt.had_topic is None else attempt.had_topic,
            )
            if original:
                body["overrides"] = original
            elif message_id := _message_id(transaction.conn, attempt.answer):
                body["message"] = message_id
            if not original and attempt.marks in answer_ids:
                body["answer"] = answer_ids[attempt.marks]
            return attempts.record(transaction, body, local_only=attempt.local_only, imported=True)

        before = len(attempts.settled(attempt_queries.of_topic(transaction.conn, record.topic)))
        for attempt in record.attempts:
            original = keep(attempt, attempt, None)
            for override in attempt.overrides:
                keep(attempt, override, original)
        return (
            len(attempts.settled(attempt_queries.of_topic(transaction.conn, record.topic))) - before
        )


def _grading(row: Graded) -> dict[str, Any]:
    return {"verdict": row.verdict, "grader": row.grader, "created_at": from_micros(row.created_at)}


def _answer(conn: Connection, message_id: str | None) -> schema.Answer | None:
    if found := find_message(conn, message_id):
        return schema.Answer(
            session=found.session_id, depth=found.depth, created_at=found.created_at
        )
    return None


def _message_id(conn: Connection, answer: schema.Answer | None) -> str | None:
    if answer is None:
        return None
    found = SessionView(conn, answer.session).messages_at(answer.depth)
    return next((each.id for each in found if each.created_at == answer.created_at), None)


def _given_answer(conn: Connection, kept: quiz.KeptAnswer) -> schema.GivenAnswerRecord:
    place = _answer(conn, kept.payload.get("message"))
    late = quiz.late_marks(conn, kept.id)
    return schema.GivenAnswerRecord(id=kept.id, given=kept.payload, place=place, late=late)


def _load_answer(
    transaction: Transaction, record: schema.GivenAnswerRecord, ids: Mapping[str | None, str]
) -> str | None:
    """Returns its id here, or None if its session is missing. `ids` has those of earlier ones."""
    conn, given = transaction.conn, record.given.copy()
    alike = quiz.answers_like(conn, given["likeness"])
    if not (kept := next((each for each in alike if each.payload["at"] == given["at"]), None)):
        scope, local_only = new_id(), False
        given.pop("message", None)
        if record.place:
            session = SessionView(conn, record.place.session)
            if not (node := session.node(_message_id(conn, record.place))):
                return None
            given["message"], scope, local_only = node.id, node.scope, session.local_only
        if repeated := given.get("repeats"):
            given["repeats"] = ids.get(repeated, repeated)
        id = transaction.record(NewOp(ANSWER, scope, given, local_only))
        kept = marks.known(transaction.conn, id)
    for mark in [] if quiz.late_marks(conn, kept.id) else record.late:
        transaction.record(NewOp(MARK, kept.scope, mark | {"answer": kept.id}, kept.local_only))
    return kept.id
