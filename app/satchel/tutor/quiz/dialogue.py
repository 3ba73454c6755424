"""A quiz inside a session: marking the learner's message, and asking the next question.

Where the questions are stored ones, the reply is put together here. It then needs no model, and
cannot contradict the mark.
"""

from dataclasses import dataclass, replace

from satchel.base.errors import InvalidInput, NotFound
from satchel.base.prompts import Prompts
from satchel.base.workers import Stop
from satchel.chat import sessions
from satchel.chat.journal import Staged
from satchel.chat.records import Message
from satchel.chat.study import Mark, Question
from satchel.tutor.exercises import ARROW, LETTERS
from satchel.tutor.lesson import Lesson
from satchel.tutor.quiz import marks
from satchel.tutor.quiz.bank import Card
from satchel.tutor.quiz.desk import Desk
from satchel.tutor.quiz.panel import Summons, Unheard
from satchel.tutor.quiz.payloads import AnswerPayload
from satchel.tutor.steps import GENERAL

RECENT_BYTES = 20_000
RECENT_QUESTIONS = 5  # that are not asked again while there are others
QUIET_SECONDS = 20.0  # before questions are written ahead, so as not to compete with the talk
MAX_PROMPT_CHARS = 4000  # of a model's question that is kept with its answer

NO_MORE = "There are no more questions for this."


@dataclass(frozen=True, slots=True)
class Round:
    mark: Mark | None = None
    question: Question | None = None  # the one that is open after this turn
    text: str | None = None  # the whole reply; None leaves that to a model
    asked: str = ""  # the learner's message, where it is no answer


class Dialogue:
    """One turn of it."""

    def __init__(self, desk: Desk, lesson: Lesson, staged: Staged, stop: Stop) -> None:
        self._desk = desk
        self._lesson = lesson
        self._staged = staged
        with sessions.view(desk.store, staged.session_id) as session:
            thread = session.thread(staged.question_id, max_bytes=RECENT_BYTES)
            self._summons = Summons(
                stop=stop,
                local_only=session.local_only,
                only=staged.options.backend,
                scope=staged.scope,
            )
        self._said = thread[-1] if thread and not staged.options.opens else None
        self._questions = [each for each in thread if each.role == "user"]
        self._replies = [each for each in thread if each.role == "assistant"]
        self._topic = desk.bank.library.find(lesson.topic) if lesson.topic else None

    def round(self) -> Round:
        if self._topic and not self._summons.local_only:
            self._desk.stock.note(self._topic.name, self._lesson.target, after=QUIET_SECONDS)
        if self._said is None:
            return self._going_on(None) if self._lesson.examines else Round()
        if self._said.role == "tool":  # the reply goes on, and what was open stays so
            card = self._open_card()
            asked = self._questions[-1].content if self._questions and not card else ""
            return Round(question=card and card.question, asked=asked)
        if not self._lesson.examines or self._said.role != "user":
            return Round(asked=self._said.content)
        card = self._open_card()
        intent = self._desk.judge.intent(self._said.content, card)
        if intent == "help" or (intent == "chat" and card):
            return Round(question=card and card.question, asked=self._said.content)
        if self._replies and self._replies[-1].asked and not card:
            return self._going_on(None)  # what was asked is removed, or is another topic's
        if intent != "answer" or not (self._replies or self._lesson.target):
            return self._going_on(None) if card or self._asks_itself() else Round()
        try:
            mark = self._mark(self._said, card)
        except InvalidInput as unclear:  # it names no choice, or is too long
            if card is None:
                raise
            return Round(question=card.question, text=f"{unclear}\n\n{posed(card.question)}")
        if mark is None:
            return Round(question=card and card.question)
        return self._going_on(mark) if card or self._asks_itself() else Round(mark)

    def _open_card(self) -> Card | None:
        card = self._desk.bank.find(self._replies[-1].asked) if self._replies else None
        return card if card and self._topic and card.question.topic == self._topic.name else None

    def _asks_itself(self) -> bool:
        """A trusted model asks better than a rule does, and can mark its own questions."""
        stored = self._desk.questions(self._topic, self._lesson.target) if self._topic else []
        if any(each.origin != "rule" for each in stored):
            return True
        return not any(self._desk.panel.members(replace(self._summons, unasked=True)))

    def _going_on(self, mark: Mark | None) -> Round:
        asked = [each.asked for each in self._replies if each.asked][-RECENT_QUESTIONS:]
        question = self._desk.next(self._topic, self._lesson.target, asked) if self._topic else None
        if not (question or (mark and mark.question_id)):
            return Round(mark)
        parts = [marks.in_words(mark) if mark else "", posed(question) if question else NO_MORE]
        return Round(mark, question, "\n\n".join(filter(None, parts)))

    def _mark(self, said: Message, card: Card | None) -> Mark | None:
        """Once for a message, however often its reply is made. None if it was no answer."""
        if earlier := self._desk.mark_of(said.id):
            return earlier
        answer = self._judged(said.content, card)
        if answer["verdict"] == "pending" and "repeats" not in answer:
            try:
                (verdict, note), grader = self._desk.marker.consult(answer, self._summons)
                if verdict == "no_answer":
                    return None
                answer |= {"verdict": verdict, "note": note, "grader": grader}
            except Unheard as why:
                answer["note"] = f"{why} {answer['note']}".strip()
        with sessions.edit(self._desk.store, self._staged.session_id) as session:
            if not (node := session.node(said.id)):
                raise NotFound(f"Session {session.id!r} was deleted while being answered.")
            answer["message"] = said.id
            if card and self._staged.options.hand_in:
                answer["handed_in"] = True
            return marks.record(session.transaction, answer, node.scope, session.local_only)

    def _judged(self, text: str, card: Card | None) -> AnswerPayload:
        judge, private = self._desk.judge, self._summons.local_only
        if card:
            return judge.judged(card, text, local_only=private)
        prompt = self._replies[-1].content[-MAX_PROMPT_CHARS:] if self._replies else ""
        name = self._topic.name if self._topic else self._lesson.topic or ""
        return judge.unjudged(name, self._lesson.step or GENERAL, prompt, text, local_only=private)


def briefing(mark: Mark | None, prompts: Prompts) -> str:
    """What a model is told of the message that it replies to."""
    return f"mark: {mark.verdict}. {mark.note}".strip() + f"\n{prompts.marked}" if mark else ""


def posed(question: Question) -> str:
    """A question as a reply asks it."""
    if question.kind == "match":
        items = "\n".join(f"{number}. {item}" for number, item in enumerate(question.choices, 1))
        how = f"Answer like 1B 2A, or with a line of item {ARROW} partner for each."
        return "\n\n".join([question.prompt, items, _lettered(question.partners), how])
    how = "Pick all that apply." * question.several
    return "\n\n".join(filter(None, [question.prompt, _lettered(question.choices), how]))


def _lettered(texts: list[str]) -> str:
    """As a list, so that Markdown keeps each on its line."""
    labels = [f"{letter}. " for letter in LETTERS] + [""] * len(texts)
    return "\n".join(f"- {label}{text}" for label, text in zip(labels, texts, strict=False))
