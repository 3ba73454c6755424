"""The tutor's part in a turn: instructions and material, gaps, and a grade."""

import logging
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Event

from satchel.base.errors import InputTooLarge
from satchel.base.prompts import Prompts
from satchel.chat import sessions
from satchel.chat.extension import Brief, Pieces, TurnExtension
from satchel.chat.journal import Staged
from satchel.chat.queries import SessionView
from satchel.chat.reply import Grade, Reply
from satchel.chat.sessions import SessionEditor
from satchel.prompt.budget import Fitted
from satchel.prompt.layout import with_material
from satchel.prompt.material import MaterialSource
from satchel.tutor import attempts, exam, gaps
from satchel.tutor.lesson import Lesson, lesson_of, teach
from satchel.tutor.library import Library
from satchel.tutor.selection import material_for
from satchel_models.backend import Delegating, Report, Watch
from satchel_models.errors import ModelError, Unavailable

log = logging.getLogger(__name__)


def join(library: Library, prompts: Prompts, session: SessionView) -> TurnExtension | None:
    lesson = lesson_of(session)
    return TutorExtension(lesson, library, prompts) if lesson else None


class TutorExtension(TurnExtension):
    def __init__(self, lesson: Lesson, library: Library, prompts: Prompts) -> None:
        self._lesson = lesson
        self._library = library
        self._prompts = prompts
        self._gaps = gaps.GapFilter()

    def give_parts(self, brief: Brief) -> Brief:
        """An application's own material takes the place of the topic's."""
        backend, material = brief.backend, brief.material
        if material is None:
            material = material_for(
                brief.contents, self._lesson, self._library, backend.window(), self._prompts
            )
        delegate = (
            partial(self._delegate, backend, brief, material)
            if isinstance(backend, Delegating)
            else None
        )
        contents = teach(brief.contents, self._lesson, self._prompts)
        return replace(brief, contents=contents, material=material, delegate=delegate)

    def filter(self, text: str) -> str:
        return self._gaps.feed(text)

    def flush(self, *, whole: bool) -> str:
        return self._gaps.finish(whole=whole)

    def at_commit(self, session: SessionEditor, reply: Reply) -> Reply:
        gaps.remember(session, self._gaps.concepts)
        return replace(reply, prerequisite_gaps=self._gaps.concepts)

    def after_commit(self, staged: Staged, brief: Brief, reply: Reply, stop: Event) -> Reply:
        target = self._lesson.target
        try:
            return (
                replace(reply, grade=self._grade(target, staged, brief, reply, stop))
                if target
                else reply
            )
        except ModelError as error:
            log.warning("%s could not grade the answer: %s", brief.name, error)
            return reply

    def _delegate(
        self,
        proxy: Delegating,
        brief: Brief,
        material: MaterialSource | None,
        stop: Event,
        watch: Watch,
    ) -> Pieces:
        """The proxy builds the prompt, from its own copy of the topic if it has this version."""
        from satchel.tutor import wire  # loads httpx, which a local turn is spared

        for retrieve in (True, False) if brief.material is None else (False,):
            contents = brief.contents if retrieve else with_material(brief.contents, material)
            request = wire.request(self._lesson, replace(brief, contents=contents), retrieve)
            with closing(proxy.delegate(wire.PATH, request, stop, watch)) as pieces:
                for piece in pieces:
                    match wire.read_report(piece) if isinstance(piece, Report) else piece:
                        case wire.TopicMissing():
                            break
                        case wire.OverWindow(tokens=tokens, window=window):
                            raise InputTooLarge(tokens=tokens, window=window, backend=brief.name)
                        case wire.Built(fitted=fitted):
                            yield fitted.inward(Fitted)
                        case other:
                            yield other
                else:
                    return
        raise Unavailable("The server asked for material that it was given.")

    def _grade(
        self, target: str, staged: Staged, brief: Brief, reply: Reply, stop: Event
    ) -> Grade | None:
        """Grade a validation session's answer, once. An unreadable verdict changes nothing."""
        store, topic = self._library.store, self._lesson.topic or ""
        with sessions.view(store, staged.session_id) as seen:
            graded = {attempt.message_id for attempt in attempts.of_topic(seen.conn, topic)}
            thread = seen.thread(staged.question_id, max_bytes=20_000)
        if not thread or (answer := thread[-1]).id in graded or answer.role != "user":
            return None
        sitting = exam.Exam(
            target=target,
            answer=answer.content,
            question=next((m.content for m in thread[-2:-1] if m.role == "assistant"), ""),
            reference="\n\n".join(chunk.text for chunk in reply.citations),
        )
        found = exam.grade(sitting, self._prompts.grading, brief.backend, staged.scope, stop)
        if found is None:
            return None
        grader = f"{brief.name}: {found.grader}" if found.grader else brief.name
        payload = attempts.AttemptPayload(
            topic=topic, step=target, verdict=found.verdict, grader=grader, message=answer.id
        )
        with sessions.edit(store, staged.session_id) as session:
            if session.leaf is None:  # deleted meanwhile, so nothing says whether it was private
                return None
            id = attempts.record(session.transaction, payload, local_only=session.local_only)
        return replace(found, grader=grader, attempt_id=id)
