"""`app.progress`: mastery, gaps and what is due."""

import builtins
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from satchel.base.errors import NotFound
from satchel.base.events import Events
from satchel.base.limits import check_name, check_time, one_of
from satchel.chat.queries import SessionView, sessions_with
from satchel.store import Transaction
from satchel.tutor import attempt_queries, attempts, gaps, mastery
from satchel.tutor.attempt_queries import Graded
from satchel.tutor.attempts import BY_HAND, AttemptPayload
from satchel.tutor.gradebook import Gradebook, Page, StepProgress, attempts_at
from satchel.tutor.lesson import check_step, subject_of
from satchel.tutor.library import find_topic, look_up
from satchel.tutor.mastery import Attempt, Verdict
from satchel.tutor.records import StudyChanged
from satchel.tutor.reports.records import SharedProgress
from satchel.tutor.reports.reporter import Reporter

check_verdict = one_of(Verdict)


@dataclass(frozen=True, slots=True, kw_only=True)
class TopicProgress:
    topic: str
    title: str
    mastery: float
    current_step: str | None  # the first that is not mastered
    steps: list[StepProgress]  # the topic's own, then other targets that were attempted
    gaps: list[str]


class Progress:
    def __init__(
        self, gradebook: Callable[[], Gradebook], reporter: Callable[[], Reporter], events: Events
    ) -> None:
        self._gradebook = gradebook
        self._reporter = reporter
        self._events = events

    def list(self) -> builtins.list[TopicProgress]:
        """Every topic, and any other name under which there are attempts."""
        return self._summarised(self._gradebook().pages(untried_too=True))

    def get(self, topic: str) -> TopicProgress:
        page = self._gradebook().page(topic and check_name("topic", topic))
        if not (page.topic or page.steps):
            raise NotFound(f"There is no topic {topic!r}. `satchel topics list` shows them.")
        return self._summarised([page])[0]

    def due(self, by: datetime | None = None) -> builtins.list[StepProgress]:
        """The steps to review by now, or by another time, the most overdue first."""
        limit = datetime.now(UTC) if by is None else check_time("by", by)
        pages = self._gradebook().pages(untried_too=False)
        steps = (step for page in pages if not page.removed for step in page.steps.values())
        due = (step for step in steps if step.due_at and step.due_at <= limit)
        return sorted(due, key=lambda step: step.due_at or limit)

    def attempts(self, topic: str) -> builtins.list[Attempt]:
        """Oldest first."""
        name = topic and check_name("topic", topic)
        with self._gradebook().store.read() as conn:
            return attempts_at(conn, name, find_topic(conn, name))

    def record(self, topic: str, step: str, verdict: Verdict) -> Attempt:
        """Add an attempt that the application graded itself."""
        name, text = check_name("topic", topic), check_step("step", step)
        check_verdict("verdict", verdict)
        with self._gradebook().store.transaction() as transaction:
            payload = AttemptPayload(topic=name, step=text, verdict=verdict, grader=BY_HAND)
            if found := find_topic(transaction.conn, name):
                payload |= {"topic": found.name, "step": found.step(text), "had_topic": True}
            id = attempts.record(transaction, payload, local_only=False)
            return attempts.as_attempt(_attempt(transaction, id))

    def override(self, attempt_id: str, verdict: Verdict) -> Attempt:
        """Replace an attempt's verdict, on every device."""
        check_name("attempt id", attempt_id)
        check_verdict("verdict", verdict)
        with self._gradebook().store.transaction() as transaction:
            original = _attempt(transaction, attempt_id)
            # A new op outranks all that this device holds, so no other override need be read.
            latest = attempts.override(transaction, original, verdict)
            return attempts.as_attempt(original, attempt_queries.find(transaction.conn, latest))

    def share(self, topic: str) -> SharedProgress:
        """Let a course's teacher see past and future progress. Offline, it waits in the outbox."""
        return self._reporter().share(check_name("topic", topic))

    def unshare(self, topic: str) -> bool:
        """Erase it from the server and the teacher's devices. Returns whether it was shared."""
        return self._reporter().unshare(check_name("topic", topic))

    def shared(self, topic: str) -> SharedProgress:
        """Exactly what the teacher is given. Uses no network."""
        return self._reporter().shared(check_name("topic", topic))

    def watch(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Be called when topics, questions, marks or attempts change. Returns what unsubscribes."""
        return self._events.subscribe(StudyChanged, lambda _: callback())

    def _summarised(self, pages: builtins.list[Page]) -> builtins.list[TopicProgress]:
        with self._gradebook().store.read() as conn:
            found = _gaps_by_topic(conn) if pages else {}
        return [
            TopicProgress(
                topic=page.name,
                title=page.topic.title if page.topic else page.name,
                mastery=mastery.overall(page.levels),
                current_step=mastery.current_step(page.levels),
                steps=list(page.steps.values()),
                gaps=gaps.merge(found.get(page.name, [])),
            )
            for page in pages
        ]


def _attempt(transaction: Transaction, id: str) -> Graded:
    found = attempt_queries.find(transaction.conn, id)
    if found is None or found.overrides:
        raise NotFound(f"There is no attempt {id!r}. `satchel progress TOPIC` lists them.")
    return found


def _gaps_by_topic(conn: Connection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for id in sessions_with(conn, gaps.FAMILY):
        if concepts := gaps.of_session(session := SessionView(conn, id)):
            topic = look_up(conn, subject_of(session).topic or "").name
            found.setdefault(topic, []).extend(concepts)
    return found
