"""The learner's side: agreeing, keeping the report current, and taking the teacher's verdicts."""

import secrets
from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import TypeVar

from sqlalchemy import Connection

import satchel_sync
from satchel.base.errors import NotFound
from satchel.store import NewOp, Store, Transaction
from satchel.tutor import attempt_queries, gaps
from satchel.tutor.enrolments import enrolment
from satchel.tutor.library import find_topic, name_of
from satchel.tutor.quiz import marks
from satchel.tutor.quiz import queries as quiz
from satchel.tutor.records import StudyChanged, Topic
from satchel.tutor.reports import queries
from satchel.tutor.reports.disclosure import Disclosure
from satchel.tutor.reports.ops import GAP, REPORT
from satchel.tutor.reports.payloads import EntryPayload, GapPayload, ReportPayload, moment
from satchel.tutor.reports.records import SharedProgress
from satchel.tutor.reports.sheets import ReportSheet, read_rulings, read_sheet
from satchel.tutor.steps import outline
from satchel.tutor.topic_ops import course_key
from satchel_sync import OWN_STREAM, Private, Syncer

ITEMS_AN_OP = 100

T = TypeVar("T")


class Reporter:
    """The report itself says whether the learner agrees, so all their devices know."""

    def __init__(self, store: Store, syncer: Syncer) -> None:
        self._store = store
        self._syncer = syncer
        self._stamp: object = None

    def share(self, topic: str) -> SharedProgress:
        self._insist(topic, self._begin)
        return self.shared(topic)

    def unshare(self, topic: str) -> bool:
        return self._insist(topic, self._withdraw)

    def shared(self, topic: str) -> SharedProgress:
        """Read from the report itself. Uses no network."""
        with self._store.read() as conn:
            report = _report_in(conn, topic)
            sheet, course = self._sheet(conn, report), _course(conn, report)
            held = quiz.questions(conn, course_key(report.shared))
            unsent = self._store.replica.count_unsent(conn, report.name)
        steps = outline(course.steps if course else ())
        questions = {each.payload["id"]: each.payload for each in held}
        return SharedProgress(
            topic=course.name if course else report.shared,
            teacher=report.owner,
            shared=bool(sheet.spells),
            answers=[sheet.answer(e, report.reader, steps, questions) for e in sheet.standing()],
            gaps=gaps.merge(sheet.gaps.values()),
            unsent=unsent,
        )

    def keep_up(self) -> None:
        """Call after any change. It costs one query where nothing was ever shared."""
        with self._store.read() as conn:
            if not queries.own_reports(conn) or (stamp := queries.stamp(conn)) == self._stamp:
                return
        with self._store.transaction() as transaction:
            for report in queries.own_reports(transaction.conn):
                self._take_rulings(transaction, report)
                self._update(transaction, report)
        self._stamp = stamp

    def _insist(self, topic: str, change: Callable[[Transaction, Private], bool]) -> bool:
        """Make the change at once, and again if a sync shows that another device had undone it."""

        def make() -> bool:
            with self._store.transaction() as transaction:
                transaction.announce(StudyChanged())
                return change(transaction, _report_in(transaction.conn, topic))

        try:
            changed = make()
        except NotFound:  # the course may be on its way
            changed = False
        self._syncer.now()
        if again := make():
            self._syncer.now()
        return changed or again

    def _begin(self, transaction: Transaction, report: Private) -> bool:
        if self._sheet(transaction.conn, report).spells:
            return False
        opening = ReportPayload(at=moment(), entries=[], questions={})
        transaction.record(NewOp(REPORT, secrets.token_hex(16), opening, stream=report.name))
        self._update(transaction, report)
        return True

    def _withdraw(self, transaction: Transaction, report: Private) -> bool:
        held = self._store.replica.shared_ops(transaction.conn, report.name)
        transaction.erase(sorted({op.scope for op in held}), stream=report.name)
        return bool(held)

    def _update(self, transaction: Transaction, report: Private) -> None:
        conn, replica, stream = transaction.conn, self._store.replica, report.name
        if not replica.is_level(conn, stream):
            return
        sheet = read_sheet(held := replica.shared_ops(conn, stream))
        # Another device may have added a gap before it heard of the withdrawal.
        stale = {op.scope for op in held if op.kind == GAP.name} - sheet.gaps.keys()
        if sheet.spells and (course := _course(conn, report)):
            disclosure, spell, now = Disclosure(conn, course), min(sheet.spells), moment()
            entries = _news(conn, sheet, disclosure.entries())
            asked = [
                each for each in disclosure.questions().items() if each[0] not in sheet.questions
            ]
            for some, questions in zip_longest(_parts(entries), _parts(asked)):
                part = ReportPayload(at=now, entries=some or [], questions=dict(questions or ()))
                transaction.record(NewOp(REPORT, spell, part, stream=stream))
            wanted = disclosure.gaps(shared := gaps.merge(sheet.gaps.values()))
            for gap in gaps.merge([*shared, *wanted])[len(shared) :]:
                found = GapPayload(spell=spell, at=now, gap=gap)
                transaction.record(NewOp(GAP, secrets.token_hex(16), found, stream=stream))
            if replica.is_level(conn, OWN_STREAM):
                kept = {gap.casefold() for gap in wanted}
                stale |= {scope for scope, gap in sheet.gaps.items() if gap.casefold() not in kept}
        transaction.erase(sorted(stale), stream=stream)

    def _take_rulings(self, transaction: Transaction, report: Private) -> None:
        """Each becomes an attempt of the learner's own, which outlasts the course."""
        conn, down = transaction.conn, report._replace(way="down").name
        rulings = read_rulings(self._store.replica.shared_ops(conn, down))
        if not (rulings and (course := _course(conn, report))):
            return
        for key in rulings.keys() & Disclosure(conn, course).entries().keys():
            rank, ruling = rulings[key]
            marks.rule(transaction, key, ruling["verdict"], ruling["note"], scope=rank)

    def _sheet(self, conn: Connection, report: Private) -> ReportSheet:
        return read_sheet(self._store.replica.shared_ops(conn, report.name))


def _report_in(conn: Connection, topic: str) -> Private:
    """Also of a course that is unpublished, so that its report can still be withdrawn."""
    course, member = enrolment(conn, topic), satchel_sync.read_member(conn)
    assert member  # the survey that brought the course named the account
    return Private("up", course, member.account)


def _course(conn: Connection, report: Private) -> Topic | None:
    course = find_topic(conn, name_of(conn, course_key(report.shared)))
    return course if course and course.teacher else None


def _news(
    conn: Connection, sheet: ReportSheet, wanted: dict[str, EntryPayload]
) -> list[EntryPayload]:
    """An entry that this device knows nothing of is another device's, and stays."""
    held = sheet.entries
    news = [
        e for key, e in wanted.items() if key not in held or e["version"] > held[key]["version"]
    ]
    for entry in sheet.standing():
        if (key := entry["key"]) not in wanted and (
            attempt_queries.find(conn, entry.get("attempt", ""))
            or (entry["verdict"] == "pending" and quiz.answer(conn, key))
        ):
            version = entry["version"] + 1
            news.append(
                EntryPayload(
                    key=key, version=version, step="", verdict="void", by="", at=moment(), order=0
                )
            )
    return news


def _parts(items: list[T]) -> Iterable[list[T]]:
    return (items[start : start + ITEMS_AN_OP] for start in range(0, len(items), ITEMS_AN_OP))
