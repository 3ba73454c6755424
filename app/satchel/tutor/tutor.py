"""The tutor on a device: each session's lesson from the store, and the grading of its answers."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event

from sqlalchemy import Connection

from satchel.prompt.material import Chunk
from satchel.base.errors import InvalidInput
from satchel.base.prompts import Prompts
from satchel.store import messages, sessions
from satchel.base.limits import check_name, check_text
from satchel.store.store import Store
from satchel.store.turns import Staged
from satchel.tutor import attempts, grading, mastery
from satchel.tutor.grading import Exam, Grade
from satchel.tutor.lesson import MODES, Lesson
from satchel.tutor.topics import Library
from satchel_models.backend import Backend
from satchel_models.errors import ModelError

log = logging.getLogger(__name__)

MAX_STEP_CHARS = 2000


def lesson_fields(topic: object, mode: object, target: object) -> dict[str, object]:
    """The session fields that make it a lesson, checked. Choosing a mode ends a validation."""
    fields: dict[str, object] = {}
    if topic is not None:
        fields[sessions.TOPIC] = check_name("topic", topic)
    if mode is not None:
        if mode not in MODES:
            raise InvalidInput(f"There is no mode {mode!r}. Use one of: {', '.join(MODES)}.")
        fields |= {sessions.MODE: mode, sessions.TARGET: None}
    if target is not None:
        fields[sessions.TARGET] = check_step("validation target", target)
    return fields


def check_step(what: str, step: object) -> str:
    text = check_text(what, step).strip()
    if not 0 < len(text) <= MAX_STEP_CHARS:
        raise InvalidInput(f"The {what} must have from 1 to {MAX_STEP_CHARS:,} characters.")
    return text


class Tutor:
    def __init__(self, store: Store, library: Library, prompts: Prompts) -> None:
        self.library = library
        self._store = store
        self._prompts = prompts

    def lesson(self, conn: Connection, session_id: str, *, private: bool) -> Lesson | None:
        """None for a plain chat. Only a `private` session hears of local-only attempts."""
        name, mode, target = sessions.lesson(conn, session_id)
        if not (name or mode or target):
            return None
        made = attempts.of_topic(conn, name or "", local_only_too=private)
        due = mastery.due_dates(made, datetime.now(UTC)) if mode == "review" else {}
        lesson = Lesson(
            mode=next((known for known in MODES if known == mode), "explain"),
            target=target,
            topic=name,
            verdicts=mastery.recent_verdicts(made),
            due=min(due, key=due.__getitem__, default=None),
        )
        if name and (topic := self.library.find(name)):
            rubric = list(topic.rubric)
            return replace(lesson, version=topic.version, title=topic.title, rubric=rubric)
        return lesson

    def grade(
        self, staged: Staged, material: Sequence[Chunk], name: str, backend: Backend, stop: Event
    ) -> Grade | None:
        """Grade a validation session's answer, once. An unreadable verdict changes nothing."""
        with self._store.db.read() as conn:
            topic, _, target = sessions.lesson(conn, staged.session_id)
            if not target:
                return None
            graded = {attempt.message_id for attempt in attempts.of_topic(conn, topic or "")}
            *before, answer = messages.thread(conn, staged.question_id, max_bytes=20_000)
        if answer.id in graded or answer.role != "user":
            return None
        exam = Exam(
            target=target,
            answer=answer.content,
            question=next((m.content for m in before[-1:] if m.role == "assistant"), ""),
            reference="\n\n".join(chunk.text for chunk in material),
        )
        try:
            found = grading.grade(exam, self._prompts.grading, backend, staged.scope, stop)
        except ModelError as error:
            log.warning("%s could not grade the answer: %s", name, error)
            return None
        if found is None:
            return None
        grader = f"{name}: {found.grader}" if found.grader else name
        body = attempts.AttemptBody(
            topic=topic or "", step=target, verdict=found.verdict, grader=grader, message=answer.id
        )
        with self._store.edit(staged.session_id) as writer:
            if writer.leaf is None:  # deleted meanwhile, so nothing says whether it was private
                return None
            private = writer.generation.local_only
            attempt_id = attempts.record(writer.conn, self._store.replica, body, local_only=private)
        return replace(found, grader=grader, attempt_id=attempt_id)
