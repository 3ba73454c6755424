"""The tutor's part in a turn: a mark, instructions and material, and gaps."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Event

from satchel.base.errors import InputTooLarge
from satchel.base.prompts import Prompts
from satchel.base.workers import Stop
from satchel.chat.enforcement import has_form
from satchel.chat.extension import Brief, Pieces, ReadyReply, TurnExtension
from satchel.chat.journal import Staged
from satchel.chat.queries import SessionView
from satchel.chat.reply import Reply
from satchel.chat.sessions import SessionEditor
from satchel.chat.study import Grade, Mark, Question
from satchel.prompt.budget import Fitted
from satchel.prompt.layout import with_material
from satchel.prompt.material import MaterialSource
from satchel.tutor import gaps
from satchel.tutor.lesson import Lesson, lesson_of, teach
from satchel.tutor.library import Library
from satchel.tutor.passages.intent import has_subject
from satchel.tutor.passages.selection import material_for
from satchel.tutor.quiz.desk import Desk
from satchel.tutor.quiz.dialogue import Dialogue, Round, briefing
from satchel.tutor.tact import VerdictFilter
from satchel_models.backend import Delegating, Report, Watch
from satchel_models.controls import PLAIN
from satchel_models.errors import Unavailable

AUTHOR = "tutor"  # stands for the backend of a reply that no model wrote


def join(
    library: Library, desk: Desk, prompts: Prompts, session: SessionView
) -> TurnExtension | None:
    lesson = lesson_of(session)
    return TutorExtension(lesson, library, desk, prompts) if lesson else None


class TutorExtension(TurnExtension):
    def __init__(self, lesson: Lesson, library: Library, desk: Desk, prompts: Prompts) -> None:
        self._lesson = lesson
        self._library = library
        self._desk = desk
        self._prompts = prompts
        self._round = Round()
        self._gaps = gaps.GapFilter()
        self._gaps_in_reasoning = gaps.GapFilter()
        self._tact: VerdictFilter | None = None

    def prepare(self, staged: Staged, stop: Stop) -> ReadyReply | None:
        self._round = found = Dialogue(self._desk, self._lesson, staged, stop).round()
        if found.text is None:
            return None
        if has_form(staged.options.controls):  # only a model can write it, and poses no question
            self._round = Round(found.mark)
            return None
        return ReadyReply(AUTHOR, found.text, found.mark.citations if found.mark else [])

    def describe(self, reply: Reply) -> Reply:
        mark, question = self._round.mark, self._round.question
        grounded = None
        if self._lesson.version and reply.backend not in (None, AUTHOR):
            asked = self._round.asked
            grounded = bool(reply.citations) or (False if asked and has_subject(asked) else None)
        return replace(with_mark(reply, mark, question), grounded=grounded)

    def give_parts(self, brief: Brief) -> Brief:
        """An application's own material takes the place of the topic's."""
        if self._lesson.examines and brief.question_id:
            brief = self._told_of_mark(brief)
        backend, material = brief.backend, brief.material
        if material is None:
            material = material_for(
                brief.contents, self._lesson, self._library, backend.window(), self._prompts
            )
        # The lesson route carries no controls, so a prompt that has any is built here.
        delegate = (
            partial(self._delegate, backend, brief, material)
            if isinstance(backend, Delegating) and brief.controls == PLAIN
            else None
        )
        contents = teach(brief.contents, self._lesson, self._prompts)
        return replace(brief, contents=contents, material=material, delegate=delegate)

    def filter(self, text: str) -> str:
        text = self._gaps.feed(text)
        return self._tact.feed(text) if self._tact else text

    def flush(self, *, whole: bool) -> str:
        text = self._gaps.finish(whole=whole)
        return self._tact.feed(text) + self._tact.finish() if self._tact else text

    def filter_reasoning(self, text: str, *, last: bool) -> str:
        shown = self._gaps_in_reasoning.feed(text)
        return shown + self._gaps_in_reasoning.finish(whole=True) if last else shown

    def restart(self) -> None:
        self._gaps, self._gaps_in_reasoning = gaps.GapFilter(), gaps.GapFilter()
        self._tact = self._tact and VerdictFilter(self._tact.verdict)

    def at_commit(self, session: SessionEditor, reply: Reply) -> Reply:
        gaps.remember(session, self._gaps.concepts)
        return replace(reply, prerequisite_gaps=self._gaps.concepts)

    def _told_of_mark(self, brief: Brief) -> Brief:
        """The model is told the mark, and whatever it says against that is left out."""
        mark = self._desk.mark_of(brief.question_id)
        self._tact = VerdictFilter(mark.verdict) if mark else None
        lines = [briefing(mark, self._prompts), brief.contents.context_block]
        block = "\n".join(filter(None, lines))
        return replace(brief, contents=replace(brief.contents, context_block=block))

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


def with_mark(reply: Reply, mark: Mark | None, question: Question | None) -> Reply:
    grade = None
    if mark and mark.counted and mark.attempt_id and mark.verdict != "pending":
        grade = Grade(
            verdict=mark.verdict,
            feedback=mark.feedback,
            grader=mark.grader,
            attempt_id=mark.attempt_id,
        )
    return replace(reply, mark=mark, grade=grade, question=question)
