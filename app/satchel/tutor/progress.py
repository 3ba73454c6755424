"""`app.progress`: mastery, gaps and what is due."""

import builtins
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from satchel.base.errors import InvalidInput, NotFound
from satchel.store import sessions
from satchel.base.limits import check_name, check_time
from satchel.tutor import attempts, gaps, mastery
from satchel.tutor.attempts import APPLICATION, AttemptBody
from satchel.tutor.mastery import SCORES, Attempt, Verdict
from satchel.tutor.tutor import check_step

if TYPE_CHECKING:
    from satchel.client.account import Device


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
    def __init__(self, device: "Callable[[], Device]") -> None:
        self._device = device

    def list(self) -> builtins.list[TopicProgress]:
        """Every topic, and any other name under which there are attempts."""
        device = self._device()
        with device.store.db.read() as conn:
            names = {*attempts.topics(conn), *device.library.names()}
        return [self.get(name) for name in sorted(names)]

    def get(self, topic: str) -> TopicProgress:
        device = self._device()
        found = device.library.find(topic) if topic else None
        made = self.attempts(topic)
        if not (found or made):
            raise NotFound(f"There is no topic {topic!r}. `satchel topics list` shows them.")
        with device.store.db.read() as conn:
            lessons = [info.id for info in sessions.listing(conn) if (info.topic or "") == topic]
            concepts = [gap for id in reversed(lessons) for gap in gaps.of_session(conn, id)]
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
        with self._device().store.db.read() as conn:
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
        if not isinstance(verdict, str) or verdict not in SCORES:
            raise InvalidInput(f"There is no verdict {verdict!r}. Use one of: {', '.join(SCORES)}.")
        body = AttemptBody(topic=topic, step=step, verdict=verdict, grader=APPLICATION)
        if original:
            body["overrides"] = original.id
        device = self._device()
        private = bool(original and original.local_only)
        with device.store.db.write() as conn:
            added = attempts.record(conn, device.store.replica, body, local_only=private)
        device.syncer.wake()
        return self._find(original.id if original else added)

    def _find(self, attempt_id: str) -> Attempt:
        with self._device().store.db.read() as conn:
            if found := attempts.find(conn, attempt_id):
                return found
        raise NotFound(f"There is no attempt {attempt_id!r}. `satchel progress TOPIC` lists them.")
