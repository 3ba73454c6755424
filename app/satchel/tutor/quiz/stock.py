"""Having questions written ahead while there is a network, within a daily allowance."""

import logging
import time
from datetime import UTC, datetime

from satchel.base.workers import Stop, Worker
from satchel.tutor.gradebook import Gradebook
from satchel.tutor.library import names_of
from satchel.tutor.quiz import queries
from satchel.tutor.quiz.bank import QuestionBank
from satchel.tutor.quiz.panel import MAX_REPLY_TOKENS, Summons, Unheard
from satchel.tutor.quiz.picking import Priorities
from satchel.tutor.quiz.setter import QUESTIONS_A_PASSAGE, Setter, Site
from satchel.tutor.records import Topic

log = logging.getLogger(__name__)

STEPS_AHEAD = 3
QUESTIONS_AHEAD = 5  # for each of those steps, unanswered and not made by rule
PROMPT_TOKENS = 1000  # more than a passage and the instructions take
LEAST_REPLY_TOKENS = 500


class Stock:
    def __init__(
        self, bank: QuestionBank, gradebook: Gradebook, setter: Setter, allowance: int
    ) -> None:
        self._bank = bank
        self._gradebook = gradebook
        self._setter = setter
        self._allowance = allowance
        self._studied: tuple[str, str | None, float] | None = None  # topic, step, not before
        self._tried: set[str] = set()  # passages, so that a barren one is paid for once
        self._closing = Stop()
        self._worker = Worker("stock", self._top_up)

    def note(self, topic: str, step: str | None = None, *, after: float = 0) -> None:
        """This is being studied. Its stock is seen to after so many quiet seconds."""
        if self._allowance:
            self._studied = topic, step, time.monotonic() + after
            self._worker.wake()

    def take_up(self) -> None:
        if self._studied:
            self._worker.wake()

    def close(self) -> None:
        self._closing.set()
        self._worker.close(timeout=1)

    def _top_up(self) -> float | None:
        """One passage at a time."""
        if not self._studied:
            return None
        name, step, not_before = self._studied
        if (wait := not_before - time.monotonic()) > 0:
            return wait
        store, today = self._bank.store, datetime.now(UTC).date().isoformat()
        with store.read() as conn:
            room = self._allowance - queries.spent(conn, today) - PROMPT_TOKENS
        if room < LEAST_REPLY_TOKENS or not (wanted := self._wanted(name, step)):
            return None
        summons = Summons(
            stop=self._closing,
            unasked=True,
            remote_only=True,
            max_tokens=min(room, MAX_REPLY_TOKENS),
        )
        try:
            _, tokens = self._setter.write(*wanted, QUESTIONS_A_PASSAGE, summons)
        except Unheard as why:
            log.info("No questions were written ahead. %s", why)
            return None
        self._tried.add(wanted[1][0].id)
        with store.write() as conn:
            queries.spend(conn, today, tokens)
        return 0

    def _wanted(self, name: str, in_hand: str | None) -> tuple[Topic, Site] | None:
        page = self._gradebook.page(name)
        if not (topic := page.topic):
            return None
        with self._bank.store.read() as conn:
            answered = queries.last_answers(conn, names_of(conn, name))
        questions = [card.question for card in self._bank.cards(topic)]
        used = self._tried | {each.chunk_id for each in questions if each.origin == "generated"}
        ready = [each for each in questions if each.origin != "rule" and each.id not in answered]
        urgent = Priorities(page.steps.values(), datetime.now(UTC)).steps if topic.steps else []
        steps = list(dict.fromkeys(filter(None, [in_hand, *urgent])))[:STEPS_AHEAD]
        for step in steps or (None,):
            if sum(step in (None, each.step) for each in ready) < QUESTIONS_AHEAD:
                for site in self._setter.sites(topic, step):
                    if site[0].id not in used:
                        return topic, site
        return None
