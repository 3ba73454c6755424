"""Marking an answer at once, as far as that is sure with no network and no chat model."""

from functools import partial

from satchel.base.times import from_micros, to_micros
from satchel.chat.study import Mark
from satchel.tutor import marking
from satchel.tutor.gradebook import Gradebook
from satchel.tutor.marking.intents import Intent
from satchel.tutor.quiz import marks, queries
from satchel.tutor.quiz.bank import Card, QuestionBank
from satchel.tutor.quiz.payloads import AnswerPayload
from satchel.tutor.records import fingerprint
from satchel.tutor.steps import GENERAL, outline
from satchel_models.embedder import Embedder
from satchel_models.errors import ModelFileError
from satchel_sync import new_id

REFERENCE_PASSAGES = 3


class Judge:
    def __init__(self, bank: QuestionBank, gradebook: Gradebook, embedder: Embedder | None) -> None:
        self._bank = bank
        self._store = bank.store
        self._gradebook = gradebook
        self._embedder = embedder

    def prepare(self, card: Card) -> None:
        marking.prepare(card.exercise, self._embedder_on_disk)

    def intent(self, text: str, card: Card | None) -> Intent:
        return marking.intent(text, card.exercise if card else None)

    def answer(self, card: Card, given: marking.Given) -> Mark:
        """Stores it, unless it is no answer."""
        said = given.strip() if isinstance(given, str) else ""
        if said and self.intent(said, card) != "answer":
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
