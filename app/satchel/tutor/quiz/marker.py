"""Having a trusted backend mark what could not be marked offline."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress

from filelock import FileLock, Timeout

from satchel.base.prompts import Prompts
from satchel.base.times import to_micros
from satchel.base.workers import Stop, Worker
from satchel.chat.reply import POLL_SECONDS
from satchel.chat.study import Mark
from satchel.tutor.library import Library
from satchel.tutor.quiz import exam, marks, queries
from satchel.tutor.quiz.exam import Exam, Ruled
from satchel.tutor.quiz.panel import Panel, Summons, Unheard
from satchel.tutor.quiz.payloads import AnswerPayload
from satchel.tutor.quiz.queries import KeptAnswer

log = logging.getLogger(__name__)

OTHERS_FIRST_SECONDS = 600  # another device's answer is left to that device for this long
RETRY_SECONDS, MAX_RETRY_SECONDS = 30.0, 6 * 3600.0


class Marker:
    def __init__(self, library: Library, panel: Panel, prompts: Prompts) -> None:
        self._library = library
        self._store = library.store
        self._panel = panel
        self._prompts = prompts
        self._closing = Stop()
        self._put_off: dict[str, tuple[float, float]] = {}  # by likeness: not before, last wait
        self._worker = Worker("marker", self._mark_unasked)

    def consult(self, answer: AnswerPayload, summons: Summons) -> tuple[Ruled, str]:
        """A trusted backend's verdict, and its name. Raises `Unheard`."""
        passages = self._library.resolve(answer["topic"], answer["chunk_ids"])
        sitting = Exam(
            target=answer["step"],
            answer=answer["text"],
            question=answer["prompt"],
            accepted=tuple(answer["accepted"]),
            reference="\n\n".join(chunk.text for chunk in passages),
        )
        _, wait = self._put_off.get(answer["likeness"], (0.0, RETRY_SECONDS / 2))
        wait = min(wait * 2, MAX_RETRY_SECONDS)
        self._put_off[answer["likeness"]] = time.monotonic() + wait, wait
        opinion = self._panel.ask(
            exam.prompts(sitting, self._prompts.grading), exam.GRAMMAR, summons
        )
        if not (ruled := exam.read_verdict(opinion.text)):
            raise Unheard(f"{opinion.grader} gave no verdict that could be read.")
        self._put_off.pop(answer["likeness"], None)
        return ruled, opinion.grader

    def mark_pending(self) -> list[Mark]:
        """Returns those that were pending and are no longer, whoever has marked them."""
        with self._store.read() as conn:
            waiting = queries.pending(conn)
        self._mark(waiting, unasked=False)
        with self._store.read() as conn:
            still = (queries.answer(conn, each.id) for each in waiting)
            read = (marks.read(conn, kept) for kept in still if kept)
            return [mark for mark in read if mark.verdict != "pending"]

    def take_up(self) -> None:
        """Give pending answers a new chance, in the background."""
        self._put_off.clear()
        self.notice()

    def notice(self) -> None:
        """Answers may have been added. No thread starts until one is pending."""
        with self._store.read() as conn:
            if queries.pending(conn):
                self._worker.wake()

    def close(self) -> None:
        self._closing.set()
        self._worker.close(timeout=1)

    def _mark_unasked(self) -> float | None:
        with self._store.read() as conn:
            waiting = queries.pending(conn)
        if not (waiting and any(self._panel.members(Summons(stop=self._closing, unasked=True)))):
            return None
        self._mark([each for each in waiting if self._delay(each) <= 0], unasked=True)
        return max(min(map(self._delay, waiting)), RETRY_SECONDS)

    def _delay(self, kept: KeptAnswer) -> float:
        age = abs(to_micros() - kept.payload["at"]) / 1e6
        not_before, _ = self._put_off.get(kept.payload["likeness"], (0.0, 0.0))
        return max(not_before - time.monotonic(), 0 if kept.own else OTHERS_FIRST_SECONDS - age)

    def _mark(self, waiting: Iterable[KeptAnswer], *, unasked: bool) -> None:
        """Threads and processes take turns at each answer, so that none is paid for twice."""
        lock = FileLock(f"{self._store.db.path}.marking-lock")
        for kept in waiting:
            while not self._closing.is_set():
                with suppress(Timeout), lock.acquire(timeout=POLL_SECONDS):
                    self._mark_one(kept, unasked)
                    break

    def _mark_one(self, kept: KeptAnswer, unasked: bool) -> None:
        with self._store.read() as conn:
            if not queries.answer(conn, kept.id) or queries.late_marks(conn, kept.id):
                return
        summons = Summons(
            stop=self._closing, local_only=kept.local_only, unasked=unasked, background=True
        )
        try:
            ruled, grader = self.consult(kept.payload, summons)
        except Unheard as why:
            log.log(
                logging.WARNING if why.needs_mending else logging.INFO,
                "An answer is still pending. %s",
                why,
            )
            return
        with self._store.transaction() as transaction:
            marks.settle(transaction, kept.id, *ruled, grader)
