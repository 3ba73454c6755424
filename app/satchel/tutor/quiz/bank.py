"""A topic's questions: adding, reading and removing them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput, NotFound
from satchel.chat.study import Origin, Question
from satchel.prompt.material import Chunk
from satchel.search import analysis
from satchel.store import NewOp, Store
from satchel.tutor import queries as topics
from satchel.tutor.editor import TopicEditor
from satchel.tutor.exercises import Exercise
from satchel.tutor.library import Library, check_own, find_topic, look_up, name_of
from satchel.tutor.quiz import queries
from satchel.tutor.quiz.ops import QUESTION
from satchel.tutor.quiz.payloads import QuestionPayload, exercise_payload, read_exercise
from satchel.tutor.quiz.queries import KeptQuestion
from satchel.tutor.records import Topic, fingerprint
from satchel.tutor.steps import content_stems, outline
from satchel_sync import new_id

log = logging.getLogger(__name__)

MAX_QUESTIONS = 20_000  # in one topic
QUESTIONS_A_TRANSACTION = 200
SEARCH_CHARS = 1000
CANDIDATES = 5  # passages that are compared for holding an answer


class Card(NamedTuple):
    """A question as it is shown, and as it is marked."""

    question: Question
    exercise: Exercise


class QuestionBank:
    """`library` searches by text alone, so that nothing here waits for a model."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.store = library.store
        self._last: tuple[object, list[Card]] = (None, [])

    def cards(self, topic: Topic) -> list[Card]:
        """In the order added. The last topic's are kept, since each next question reads them."""
        with self.store.read() as conn:
            key = look_up(conn, topic.name).key
            stamp, last = (topic, queries.questions_stamp(conn, key)), self._last
            if stamp != last[0]:
                self._last = last = stamp, _cards(conn, topic, queries.questions(conn, key))
        return last[1]

    def holds_any(self) -> bool:
        with self.store.read() as conn:
            return queries.has_questions(conn)

    def find(self, id: str | None) -> Card | None:
        with self.store.read() as conn:
            for kept in queries.copies(conn, id or ""):
                topic = find_topic(conn, name_of(conn, kept.key))
                if topic and (found := _cards(conn, topic, [kept])):
                    return found[0]
        return None

    def get(self, id: str) -> Card:
        if found := self.find(id):
            return found
        raise NotFound(f"There is no question {id!r}. `satchel quiz list TOPIC` shows them.")

    def add(
        self, name: str, exercises: Sequence[Exercise], origin: Origin, file: str | None = None
    ) -> list[str]:
        """Returns the ids of those that are new. They replace what `file` asked alike before."""
        with self.store.read() as conn:
            if origin == "given":  # those made for a course are the learner's own
                check_own(conn, name)
            key = look_up(conn, name).key
            held = queries.questions(conn, key)
        wanted = dict(zip(question_ids(key, exercises), exercises, strict=True))
        known = {each.payload["id"] for each in held}
        new = {id: each for id, each in wanted.items() if id not in known}
        if len(known) + len(new) > MAX_QUESTIONS:
            raise InvalidInput(f"A topic has at most {MAX_QUESTIONS:,} questions. Split it.")
        payloads = [self._payload(name, key, *pair, origin, file) for pair in new.items()]
        record_questions(self.store, name, payloads)
        asked = {_wording(each) for each in payloads if file}
        former = (each for each in held if each.payload["id"] not in wanted)
        self._erase(
            k for k in former if k.payload.get("source") == file and _wording(k.payload) in asked
        )
        return list(new)

    def remove(self, id: str) -> bool:
        with self.store.read() as conn:
            copies = queries.copies(conn, id)
            own = [each for each in copies if each.payload["topic"] == each.key]
            if copies and not own:
                check_own(conn, name_of(conn, copies[0].key))
        self._erase(own)
        return bool(own)

    def prune(self, name: str) -> None:
        """Erase those that were made from passages which the topic no longer has."""
        with self.store.job(), self.store.read() as conn:  # a job waits until sources have settled
            made = [k for k in queries.questions(conn, name) if k.payload["origin"] != "given"]
            passages = _passages(conn, name, made)
        self._erase(each for each in made if each.payload.get("chunk_id") not in passages)

    def passage(self, name: str, exercise: Exercise) -> list[Chunk]:
        """Its own, or else the one that is most likely to hold its answer."""
        if exercise.chunk_id and (own := self.library.resolve(name, [exercise.chunk_id])):
            return own
        answer = content_stems(" ".join(exercise.answers))
        found = self.about(name, " ".join([exercise.prompt, *exercise.answers]), CANDIDATES)
        return sorted(found, key=lambda chunk: -len(answer & content_stems(chunk.text)))[:1]

    def about(self, name: str, text: str, count: int) -> list[Chunk]:
        found = self.library.search(name, text[:SEARCH_CHARS], count)
        return [chunk for chunk, _ in found] if any(hit.relevant for _, hit in found) else []

    def has_term(self, name: str, phrase: str) -> bool:
        """Whether the topic's passages, or any of its answers or choices, hold these words."""
        topic, sought = self.library.find(name), _spaced(phrase)
        texts = [chunk.text for chunk, _ in self.library.search(name, phrase[:SEARCH_CHARS], 5)]
        for card in self.cards(topic) if topic else ():
            texts += [*card.question.answers, *card.question.choices]
        return bool(sought.strip()) and any(sought in _spaced(text) for text in texts)

    def _payload(
        self, name: str, key: str, id: str, exercise: Exercise, origin: Origin, file: str | None
    ) -> QuestionPayload:
        passage = next(iter(self.passage(name, exercise)), None)
        body: Any = exercise_payload(replace(exercise, chunk_id=passage.id if passage else None))
        if source := file if origin == "given" else passage and passage.source:
            body["source"] = source
        payload: QuestionPayload = {"topic": key, "id": id, "origin": origin} | body
        return payload

    def _erase(self, kept: Iterable[KeptQuestion]) -> None:
        if scopes := [each.scope for each in kept]:
            with self.store.transaction() as transaction:
                transaction.erase(scopes)


def record_questions(store: Store, name: str, payloads: Sequence[QuestionPayload]) -> None:
    """A few at a time, so that no message waits behind a large file. Makes the topic if need be."""
    for start in range(0, len(payloads), QUESTIONS_A_TRANSACTION):
        with store.transaction() as transaction:
            if not find_topic(transaction.conn, name):
                TopicEditor(transaction, name).set_title(name)
            for payload in payloads[start : start + QUESTIONS_A_TRANSACTION]:
                transaction.record(NewOp(QUESTION, new_id(), payload))


def question_ids(key: str, exercises: Iterable[Exercise]) -> Iterator[str]:
    """A file may ask the same thing twice, and is still read as it is."""
    seen = Counter[str]()
    for exercise in exercises:
        content = fingerprint([key, exercise_payload(replace(exercise, chunk_id=None))])
        seen[content] += 1
        yield fingerprint([content, seen[content]])[:16]


def in_force(conn: Connection, key: str) -> list[QuestionPayload]:
    """Each of a topic's questions once, in the order added."""
    kept = queries.questions(conn, key)
    return [payload for payload, _ in _standing(kept, _passages(conn, key, kept))]


def _cards(conn: Connection, topic: Topic, kept: Sequence[KeptQuestion]) -> list[Card]:
    cards, steps = [], outline(topic.steps)
    for payload, passage in _standing(kept, _passages(conn, look_up(conn, topic.name).key, kept)):
        try:
            asked = read_exercise(payload)
        except InvalidInput as error:
            log.warning("Skipped the damaged question %s: %s", payload["id"], error)
            continue
        # Where headings are the steps, a passage under none of them belongs to none.
        about = " ".join([asked.prompt, *asked.answers]) if topic.rubric or not passage else ""
        question = Question(
            id=payload["id"],
            topic=topic.name,
            kind=asked.kind,
            prompt=asked.prompt,
            choices=asked.choices,
            answers=asked.answers,
            step=steps.wording(asked.step)
            if asked.step
            else steps.place(about, passage.location if passage else ""),
            several=asked.several,
            partners=asked.partners,
            explanation=asked.explanation,
            origin=payload["origin"],
            chunk_id=passage.id if passage else None,
        )
        cards.append(Card(question, asked))
    return cards


def _standing(
    kept: Iterable[KeptQuestion], passages: dict[str | None, Chunk]
) -> Iterable[tuple[QuestionPayload, Chunk | None]]:
    """One that was made from a passage stands only while that passage does."""
    first: dict[str, tuple[QuestionPayload, Chunk | None]] = {}
    for *_, payload in kept:
        if (passage := passages.get(payload.get("chunk_id"))) or payload["origin"] == "given":
            first.setdefault(payload["id"], (payload, passage))
    return first.values()


def _passages(conn: Connection, key: str, kept: Iterable[KeptQuestion]) -> dict[str | None, Chunk]:
    ids = list({each.payload["chunk_id"] for each in kept if "chunk_id" in each.payload})
    return {chunk.id: chunk for chunk in topics.resolve(conn, key, ids)} if ids else {}


def _wording(payload: QuestionPayload) -> tuple[str, ...]:
    """What the learner sees of it, which stays when its answer is corrected."""
    offered = payload["options"] if payload["kind"] in ("choice", "match") else []
    return payload["prompt"], *sorted(each["text"] for each in offered)


def _spaced(text: str) -> str:
    return f" {' '.join(analysis.words(text))} "
