"""`app.progress`: mastery, gaps and what is due."""

import builtins
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from satchel.base.errors import NotFound
from satchel.base.limits import check_name, check_time, one_of
from satchel.chat.queries import SessionView, headers
from satchel.store import Store
from satchel.tutor import attempts, gaps, mastery, queries
from satchel.tutor.attempts import AttemptPayload
from satchel.tutor.lesson import check_step, subject_of
from satchel.tutor.library import find_topic, topic_names
from satchel.tutor.mastery import Attempt, Verdict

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

    def list(self) -> builtins.list[TopicProgress]:
        """Every topic, and any other name under which there are attempts."""
        with self._store().read() as conn:
            names = {*queries.attempted_topics(conn), *topic_names(conn)}
        return [self.get(name) for name in sorted(names)]

    def get(self, topic: str) -> TopicProgress:
        made = self.attempts(topic)
        with self._store().read() as conn:
            found = find_topic(conn, topic) if topic else None
            if not (found or made):
                raise NotFound(f"There is no topic {topic!r}. `satchel topics list` shows them.")
            sessions = (SessionView(conn, each.id) for each in reversed(headers(conn)))
            lessons = (each for each in sessions if (subject_of(each).topic or "") == topic)
            concepts = [gap for each in lessons for gap in gaps.of_session(each)]
        verdicts, grouped = mastery.recent_verdicts(made), mastery.by_step(made)
        levels = mastery.step_levels(found.rubric if found else [], verdicts)
        due = mastery.due_dates(made, datetime.now(UTC))
        steps = [
            StepProgress(
                topic=topic,
                step=step,
                mastery=mastery.mastery(verdicts.get(step, [])),
                attempts=len(grouped.get(step, [])),
                due_at=due.get(step),
            )
            for step in dict.fromkeys([*levels, *verdicts])
        ]
        return TopicProgress(
            topic=topic,
            title=found.title if found else topic,
            mastery=mastery.overall(levels),
            current_step=mastery.current_step(levels),
            steps=steps,
            gaps=gaps.merge(concepts),
        )

    def due(self, by: datetime | None = None) -> builtins.list[StepProgress]:
        """The steps to review by now, or by another time, the most overdue first."""
        limit = datetime.now(UTC) if by is None else check_time("by", by)
        steps = (step for topic in self.list() for step in topic.steps)
        due = (step for step in steps if step.due_at and step.due_at <= limit)
        return sorted(due, key=lambda step: step.due_at or limit)

    def attempts(self, topic: str) -> builtins.list[Attempt]:
        """Oldest first."""
        with self._store().read() as conn:
            return attempts.of_topic(conn, topic and check_name("topic", topic))

    def record(self, topic: str, step: str, verdict: Verdict) -> Attempt:
        """Add an attempt that the application graded itself."""
        return self._add(check_name("topic", topic), check_step("step", step), verdict)

    def override(self, attempt_id: str, verdict: Verdict) -> Attempt:
        """Replace an attempt's verdict, on every device."""
        original = self._find(check_name("attempt id", attempt_id))
        return self._add(original.topic, original.step, verdict, original)

    def _add(
        self, topic: str, step: str, verdict: Verdict, original: Attempt | None = None
    ) -> Attempt:
        _VERDICT("verdict", verdict)
        payload = AttemptPayload(topic=topic, step=step, verdict=verdict, grader="application")
        if original:
            payload["overrides"] = original.id
        private = bool(original and original.local_only)
        with self._store().transaction() as transaction:
            added = attempts.record(transaction, payload, local_only=private)
        return self._find(original.id if original else added)

    def _find(self, attempt_id: str) -> Attempt:
        with self._store().read() as conn:
            if found := attempts.find(conn, attempt_id):
                return found
        raise NotFound(f"There is no attempt {attempt_id!r}. `satchel progress TOPIC` lists them.")
