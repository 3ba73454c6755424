"""Marking an answer: at once where that is sure, and otherwise later, by a trusted backend."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from filelock import FileLock, Timeout

from satchel.base.prompts import Prompts
from satchel.base.times import from_micros, to_micros
from satchel.base.workers import Stop, Worker
from satchel.chat.reply import POLL_SECONDS
from satchel.chat.study import Mark
from satchel.tutor import marking
from satchel.tutor.gradebook import Gradebook
from satchel.tutor.quiz import exam, marks, queries
from satchel.tutor.quiz.bank import Card, QuestionBank
from satchel.tutor.quiz.exam import Exam, Ruled
from satchel.tutor.quiz.panel import Panel, Summons, Unheard
from satchel.tutor.quiz.payloads import AnswerPayload
from satchel.tutor.quiz.queries import KeptAnswer
from satchel.tutor.records import fingerprint
from satchel.tutor.steps import GENERAL, outline
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelFileError
from satchel_sync import new_id

log = logging.getLogger(__name__)

OTHERS_FIRST_SECONDS = 600  # another device's answer is left to that device for this long
RETRY_SECONDS, MAX_RETRY_SECONDS = 30.0, 6 * 3600.0
REFERENCE_PASSAGES = 3


class Marker:
    def __init__(
        self,
        bank: QuestionBank,
        gradebook: Gradebook,
        panel: Panel,
        prompts: Prompts,
        embedder: Embedder | None,
    ) -> None:
        self._bank = bank
        self._store = bank.store
        self._gradebook = gradebook
        self._panel = panel
        self._prompts = prompts
        self._embedder = embedder
        self._closing = Stop()
        self._expected: Card | None = None
        self._put_off: dict[str, tuple[float, float]] = {}  # by likeness: not before, last wait
        self._worker = Worker("marker", self._work)

    def answer(self, card: Card, given: marking.Given) -> Mark:
        """Uses no network, and no chat model."""
        said = given.strip() if isinstance(given, str) else ""
        if said and marking.intent(said, card.exercise) != "answer":
            return self._not_an_answer(card, said)
        payload = self.judged(card, given, local_only=False)
        with self._store.transaction() as transaction:
            return marks.record(transaction, payload, new_id(), local_only=False)

    def judged(self, card: Card, given: marking.Given, *, local_only: bool) -> AnswerPayload:
        """An answer to a stored question, as far as it can be marked offline."""
        question, exercise = card
        found = self._judge(card, given)
        others = exercise.answers[1:] if exercise.kind == "text" else []
        return self._unless_repeated(
            AnswerPayload(
                topic=question.topic,
                step=question.step or GENERAL,
                prompt=question.prompt,
                accepted=list(filter(None, [marking.model_answer(exercise), *others])),
                text=found.text,
                likeness=fingerprint([question.id, found.key]),
                at=to_micros(),
                verdict=found.verdict,
                note=" ".join(filter(None, [found.note, exercise.explanation])),
                grader="" if found.verdict == "pending" else found.by,
                chunk_ids=[chunk.id for chunk in self._bank.passage(question.topic, exercise)],
                question=question.id,
            ),
            local_only,
        )

    def unjudged(
        self, topic: str, step: str, prompt: str, text: str, *, local_only: bool
    ) -> AnswerPayload:
        """An answer to what a model asked, which has no accepted answer to compare it with."""
        passages = self._bank.about(topic, prompt, REFERENCE_PASSAGES) if prompt else []
        passages = passages or self._bank.about(topic, step, REFERENCE_PASSAGES)
        return self._unless_repeated(
            AnswerPayload(
                topic=topic,
                step=step,
                prompt=prompt,
                accepted=[],
                text=text,
                likeness=fingerprint([topic, step, marking.plain_key(text)]),
                at=to_micros(),
                verdict="pending",
                note="",
                grader="",
                chunk_ids=[chunk.id for chunk in passages],
            ),
            local_only,
        )

    def consult(self, answer: AnswerPayload, summons: Summons) -> tuple[Ruled, str]:
        """A trusted backend's verdict, and its name. Raises `Unheard`."""
        passages = self._bank.library.resolve(answer["topic"], answer["chunk_ids"])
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

    def expect(self, card: Card) -> None:
        """Load what marking this will need, while the learner thinks."""
        self._expected = card
        self._worker.wake()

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

    def _work(self) -> float | None:
        card, self._expected = self._expected, None
        if card:
            with suppress(ModelFileError):
                marking.prepare(card.exercise, self._embedder_on_disk)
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
        summons = Summons(stop=self._closing, local_only=kept.local_only, unasked=unasked)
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

    def _judge(self, card: Card, given: marking.Given) -> marking.Judgement:
        is_term = partial(self._bank.has_term, card.question.topic)
        judge = partial(marking.judge, card.exercise, given, is_term=is_term)
        try:
            return judge(embedder=self._embedder_on_disk)
        except ModelFileError:  # search reports it, and marking is stricter meanwhile
            return judge(embedder=None)

    @property
    def _embedder_on_disk(self) -> Embedder | None:
        return self._embedder if self._embedder and self._embedder.on_disk() else None

    def _unless_repeated(self, payload: AnswerPayload, local_only: bool) -> AnswerPayload:
        """The same answer counts again only when its step is due for review."""
        with self._store.read() as conn:
            alike = queries.answers_like(conn, payload["likeness"])
            firsts = [k for k in alike if "repeats" not in k.payload and k.local_only <= local_only]
            before = marks.read(conn, firsts[-1]) if firsts else None
        if before is None or before.id is None or not before.answered:
            return payload
        page = self._gradebook.page(payload["topic"])
        step = page.steps.get(outline(page.topic.steps if page.topic else ()).wording(before.step))
        is_due = step and step.due_at and step.due_at <= from_micros(payload["at"])
        if is_due and before.verdict != "pending":
            return payload
        return payload | {"repeats": before.id, "verdict": before.verdict, "grader": before.grader}

    def _not_an_answer(self, card: Card, text: str) -> Mark:
        question = card.question
        passages = self._bank.passage(question.topic, card.exercise)
        hint = [f"See {', '.join(filter(None, [p.source, p.location]))}." for p in passages]
        note = " ".join([marks.NO_ANSWER, *hint])
        return Mark(
            id=None,
            verdict="pending",
            feedback=note,
            grader="",
            citations=passages,
            note=note,
            topic=question.topic,
            step=question.step or GENERAL,
            question_id=question.id,
            prompt=question.prompt,
            answer=text,
            model_answer="",
            answered=False,
            created_at=from_micros(to_micros()),
        )
