"""The quiz of one account: its parts, wired together, and the choice of the next question."""

from collections.abc import Collection
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from satchel.base.prompts import Prompts
from satchel.base.workers import Worker
from satchel.chat.study import Mark, Question
from satchel.tutor.gradebook import Gradebook
from satchel.tutor.library import Library, names_of
from satchel.tutor.quiz import marks, picking, queries
from satchel.tutor.quiz.bank import QuestionBank
from satchel.tutor.quiz.marker import Marker
from satchel.tutor.quiz.panel import Panel
from satchel.tutor.quiz.setter import Setter
from satchel.tutor.quiz.stock import Stock
from satchel.tutor.records import Topic
from satchel_models.embedder import Embedder

if TYPE_CHECKING:
    from satchel.tutor.quiz.judge import Judge

BY_RULE_AT_ONCE = 3
STEPS_TRIED = 20  # for a passage that yields a question, before any passage will do


class Desk:
    """`allowance` is the tokens a day for writing questions unasked."""

    def __init__(
        self,
        library: Library,
        gradebook: Gradebook,
        panel: Panel,
        prompts: Prompts,
        embedder: Embedder | None,
        allowance: int,
        *,
        background: bool,
    ) -> None:
        self._background = background
        self.store = library.store
        self.panel = panel
        self.bank = QuestionBank(library)
        self.marker = Marker(library, panel, prompts)
        self.setter = Setter(self.bank, panel, prompts)
        self.stock = Stock(self.bank, gradebook, self.setter, allowance if background else 0)
        self._gradebook = gradebook
        self._embedder = embedder
        self._asked: str | None = None
        self._preparer = Worker("mark-loader", self._prepare)

    @cached_property
    def judge(self) -> "Judge":
        from satchel.tutor.quiz.judge import Judge  # a plain chat is spared loading its rules

        return Judge(self.bank, self._gradebook, self._embedder)

    def questions(self, topic: Topic, step: str | None = None) -> list[Question]:
        listed = (card.question for card in self.bank.cards(topic))
        return [each for each in listed if step in (None, each.step)]

    def next(self, topic: Topic, step: str | None, skip: Collection[str]) -> Question | None:
        """Rules make more once those at hand are used up, unless a teacher gave some."""
        page = self._gradebook.page(topic.name)
        priorities = picking.Priorities(page.steps.values(), datetime.now(UTC))
        with self.store.read() as conn:
            last = queries.last_answers(conn, names_of(conn, topic.name))
        held = self.questions(topic, step)
        best = picking.worth_asking(held, priorities, last, skip)
        if not best and not any(each.origin == "given" for each in held):
            steps = [step] if step else [*priorities.steps[:STEPS_TRIED], None]
            if any(self.setter.by_rule(topic, BY_RULE_AT_ONCE, each) for each in steps):
                held = self.questions(topic, step)
                best = picking.worth_asking(held, priorities, last, skip)
        chosen = best[0] if best else picking.once_more(held, last, skip)
        if self._background and chosen:
            self._asked = chosen.id
            self._preparer.wake()
        return chosen

    def mark_of(self, message_id: str | None) -> Mark | None:
        with self.store.read() as conn:
            kept = queries.answer_in(conn, message_id)
            return kept and marks.read(conn, kept)

    def question(self, id: str | None) -> Question | None:
        return card.question if id and (card := self.bank.find(id)) else None

    def take_up(self) -> None:
        """A backend has come into reach."""
        self.marker.take_up()
        self.stock.take_up()

    def close(self) -> None:
        self.marker.close()
        self.stock.close()
        self._preparer.close(timeout=1)

    def _prepare(self) -> None:
        """Load what marking the open question will need, while the learner thinks."""
        if card := self.bank.find(self._asked):
            self.judge.prepare(card)
