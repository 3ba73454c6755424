"""`app.progress`: mastery, gaps and what is due."""

import builtins
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from weakref import WeakKeyDictionary

from sqlalchemy import Connection

from satchel.base.errors import NotFound
from satchel.base.limits import check_name, check_time, one_of
from satchel.chat.queries import SessionView, sessions_with
from satchel.store import Store
from satchel.tutor import attempt_queries, attempts, gaps, mastery
from satchel.tutor.attempt_queries import Graded
from satchel.tutor.attempts import AttemptPayload
from satchel.tutor.lesson import check_step, subject_of
from satchel.tutor.library import find_topic, topic_names
from satchel.tutor.mastery import Attempt, Verdict
from satchel.tutor.records import Topic
from satchel.tutor.standings import Standing, Standings

_VERDICT = one_of(Verdict)


@dataclass(frozen=True, slots=True, kw_only=True)
class StepProgress:
    topic: str
    step: str
    mastery: float
    attempts: int
    due_at: datetime | None  # None before the first attempt


@dataclass(frozen=True, slots=True, kw_only=True)
class TopicProgress:
    topic: str
    title: str
    mastery: float
    current_step: str | None  # the first that is not mastered
    steps: list[StepProgress]  # the rubric's, then other targets that were attempted
    gaps: list[str]


class Progress:
    def __init__(self, store: Callable[[], Store]) -> None:
        self._store = store
        self._standings = WeakKeyDictionary[Store, Standings]()
        self._lock = threading.Lock()

    def list(self) -> builtins.list[TopicProgress]:
        """Every topic, and any other name under which there are attempts."""
        with self._reading() as (conn, attempted):
            names = sorted({*attempted, *topic_names(conn)})
            found = _gaps_by_topic(conn) if names else {}
            return [
                _topic(name, _find(conn, name), attempted.get(name, {}), found.get(name, []))
                for name in names
            ]

    def get(self, topic: str) -> TopicProgress:
        name = topic and check_name("topic", topic)
        with self._reading() as (conn, attempted):
            if not ((found := _find(conn, name)) or name in attempted):
                raise NotFound(f"There is no topic {topic!r}. `satchel topics list` shows them.")
            return _topic(name, found, attempted.get(name, {}), _gaps_by_topic(conn).get(name, []))

    def due(self, by: datetime | None = None) -> builtins.list[StepProgress]:
        """The steps to review by now, or by another time, the most overdue first."""
        limit = datetime.now(UTC) if by is None else check_time("by", by)
        with self._reading() as (_, attempted):
            steps = [step for name in sorted(attempted) for step in _steps(name, attempted[name])]
        due = (step for step in steps if step.due_at and step.due_at <= limit)
        return sorted(due, key=lambda step: step.due_at or limit)

    def attempts(self, topic: str) -> builtins.list[Attempt]:
        """Oldest first."""
        with self._store().read() as conn:
            return attempts.of_topic(conn, topic and check_name("topic", topic))

    def record(self, topic: str, step: str, verdict: Verdict) -> Attempt:
        """Add an attempt that the application graded itself."""
        name, text = check_name("topic", topic), check_step("step", step)
        return attempts.as_attempt(self._add(name, text, verdict))

    def override(self, attempt_id: str, verdict: Verdict) -> Attempt:
        """Replace an attempt's verdict, on every device."""
        with self._store().read() as conn:
            original = attempt_queries.find(conn, check_name("attempt id", attempt_id))
        if original is None or original.overrides:
            raise NotFound(
                f"There is no attempt {attempt_id!r}. `satchel progress TOPIC` lists them."
            )
        # A new op outranks all that this device holds, so no other override need be read.
        latest = self._add(original.topic, original.step, verdict, original)
        return attempts.as_attempt(original, latest)

    def _add(
        self, topic: str, step: str, verdict: Verdict, original: Graded | None = None
    ) -> Graded:
        _VERDICT("verdict", verdict)
        payload = AttemptPayload(topic=topic, step=step, verdict=verdict, grader="application")
        if original:
            payload["overrides"] = original.id
        private = bool(original and original.local_only)
        with self._store().transaction() as transaction:
            id = attempts.record(transaction, payload, local_only=private)
            added = attempt_queries.find(transaction.conn, id)
        assert added
        return added

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, Mapping[str, Mapping[str, Standing]]]]:
        store = self._store()
        with self._lock, store.read() as conn:
            yield conn, self._standings.setdefault(store, Standings()).by_topic(conn)


def _find(conn: Connection, name: str) -> Topic | None:
    return find_topic(conn, name) if name else None


def _topic(
    name: str, found: Topic | None, standings: Mapping[str, Standing], concepts: list[str]
) -> TopicProgress:
    attempted = {each.step: each for each in _steps(name, standings)}
    rubric = found.rubric if found else ()
    steps = {
        step: StepProgress(topic=name, step=step, mastery=0.0, attempts=0, due_at=None)
        for step in rubric
    } | attempted
    levels = {step: steps[step].mastery for step in rubric or attempted}
    return TopicProgress(
        topic=name,
        title=found.title if found else name,
        mastery=mastery.overall(levels),
        current_step=mastery.current_step(levels),
        steps=list(steps.values()),
        gaps=gaps.merge(concepts),
    )


def _steps(topic: str, standings: Mapping[str, Standing]) -> Iterator[StepProgress]:
    now = datetime.now(UTC)
    for step, standing in sorted(standings.items(), key=lambda pair: pair[1].first):
        if made := standing.made:
            level = mastery.mastery([each.verdict for each in made[-mastery.RECENT_ATTEMPTS :]])
            due_at = standing.due_at(now)
            yield StepProgress(
                topic=topic, step=step, mastery=level, attempts=len(made), due_at=due_at
            )


def _gaps_by_topic(conn: Connection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for id in sessions_with(conn, gaps.FAMILY):
        if concepts := gaps.of_session(session := SessionView(conn, id)):
            found.setdefault(subject_of(session).topic or "", []).extend(concepts)
    return found
