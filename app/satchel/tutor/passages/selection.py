"""Which passages ride with a question, if any. Each costs prompt time, so a sure hit goes alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from satchel.base.prompts import Prompts
from satchel.prompt.budget import material_share
from satchel.prompt.layout import Contents
from satchel.prompt.material import Chunk, MaterialSource
from satchel.search import Hit
from satchel.search.analysis import length_in_words
from satchel.search.searcher import MAX_RESULTS
from satchel.tutor.lesson import Lesson
from satchel.tutor.library import Library
from satchel.tutor.passages.coverage import CLOSE, WITNESSES, covers
from satchel.tutor.passages.intent import MAX_CHARS, Intent, core_of, intent_of
from satchel.tutor.passages.navigation import NamedPlace, locate
from satchel.tutor.passages.queries import holders_in, outline_of
from satchel.tutor.passages.teaching import teaching_passages
from satchel.tutor.records import fingerprint

SHORT_CHUNK, LONG_CHUNK = 128, 330  # tokens, with their framing
MAX_CHUNKS = 24
EXCERPT_CHARS = 600
FOLLOW_UP_MESSAGES = 4

SURE_WORDS, LIKELY_SHARE = 2.5, 0.6  # how much of a question its best passage holds
NEAR_IF_SURE, NEAR_IF_LIKELY, NEAR_IF_UNSURE = 0.7, 0.5, 0.25  # of the best score

_EXAMINING = ("quiz", "review")


@dataclass(frozen=True, slots=True)
class Selection:
    """The `MaterialSource` of one turn."""

    library: Library
    topic: str
    mode: str
    earlier: Sequence[str]  # the texts of the last few messages, newest last
    focus: str | None  # the rubric step or validation target in hand
    limit: int  # in tokens
    uncovered: str = ""  # what to tell the model where the topic has nothing

    def resolve(self, ids: Sequence[str]) -> list[Chunk]:
        return self.library.resolve(self.topic, ids)

    def search(self, question: str) -> list[Chunk]:
        question = question[-MAX_CHARS:].strip()
        intent = intent_of(question)
        if self.limit <= 0 or intent.is_courtesy:
            return []
        outline = cache(partial(outline_of, self.library, self.topic))
        queries = {each: intent_of(each) for each in (question, core_of(question))}
        for query, meant in queries.items():
            if place := locate(query, meant, outline, in_conversation=bool(self.earlier)):
                return self._at(place, query)
        for query in queries:
            if found := self._covering(query):
                to_be_examined = self.mode in _EXAMINING and intent.moves_on
                return (to_be_examined and self._teaching(" ".join(intent.subject))) or found
        if not intent.subject or self._is_answer(intent):
            return next(filter(None, self._from_context(intent)), [])
        if intent.points_back and len(intent.subject) <= 2:
            return next(filter(None, self._from_earlier()), [])  # "Is it always so in water?"
        return []

    def excuse(self, question: str) -> str:
        intent = intent_of(question)
        return self.uncovered if intent.subject and not self._is_answer(intent) else ""

    def _is_answer(self, intent: Intent) -> bool:
        """Where the tutor asks, a message is mostly an answer to the one before it."""
        asked = self.mode in _EXAMINING or (self.mode == "socratic" and bool(self.earlier))
        return asked and not (intent.is_open_question and not intent.points_back)

    def _count(self, tokens_each: int) -> int:
        return min(max(self.limit // tokens_each, 1), MAX_CHUNKS)

    def _at(self, place: NamedPlace, question: str) -> list[Chunk]:
        """Matches from elsewhere go too: "Is chapter 2 in the exam?" is not answered there."""
        count, ids = self._count(SHORT_CHUNK), [spot.id for spot in place.spots]
        if not place.subject:
            return self.resolve(ids[:count])
        there = set(ids)
        found = self.library.search(self.topic, " ".join(place.subject), MAX_RESULTS)
        matching = [chunk for chunk, _ in found if chunk.id in there]
        chunks = [
            *matching[:2],
            *self._covering(question),
            *(matching or self.resolve(ids[:count])),
        ]
        return list({chunk.id: chunk for chunk in chunks}.values())[:count]

    def _covering(self, query: str) -> list[Chunk]:
        """More than may fit, so that the budget can put a short one in a long one's place."""
        intent, count = intent_of(query), self._count(SHORT_CHUNK)
        if not intent.subject:
            return []
        found = self.library.search(
            self.topic, query, max(count, WITNESSES), ignoring=intent.chatter
        )
        hits = [hit for _, hit in found]
        if not covers(hits, intent, partial(holders_in, self.library, self.topic)):
            return []
        if self._is_sure(hits[0], intent):
            near = (chunk for chunk, hit in found if hit.score >= NEAR_IF_SURE * hits[0].score)
            return list(near)[: self._count(LONG_CHUNK)]
        least = hits[0].score * (
            NEAR_IF_LIKELY if hits[0].coverage >= LIKELY_SHARE else NEAR_IF_UNSURE
        )
        # One that says the same in other words has no text score to come near with.
        closest = max(hits, key=lambda hit: hit.cosine or 0)
        return [chunk for chunk, hit in found[:count] if hit.score >= least or hit is closest]

    def _is_sure(self, best: Hit, intent: Intent) -> bool:
        """Never in a review, which ranges wider than an answer."""
        words_held = best.coverage * length_in_words([word] for word in intent.subject)
        return (words_held >= SURE_WORDS or (best.cosine or 0) >= CLOSE) and self.mode != "review"

    def _from_context(self, intent: Intent) -> Iterator[list[Chunk]]:
        """Where to look, in order, for a message that has no subject in the topic."""
        examining = self.mode in _EXAMINING
        moves_on = intent.moves_on and not intent.subject
        if not (examining and moves_on):
            yield from self._from_earlier()
        if self.focus and (moves_on or self.mode != "explain"):
            yield self._teaching(self.focus)
        if examining or moves_on:
            yield self._next_stretch()

    def _from_earlier(self) -> Iterator[list[Chunk]]:
        """No more than a few, since a reply's many words match nearly everything a little."""
        for text in reversed(self.earlier):
            yield self._covering(text[:EXCERPT_CHARS])[: self._count(LONG_CHUNK)]

    def _teaching(self, step: str) -> list[Chunk]:
        return teaching_passages(self.library, self.topic, step, self._count(LONG_CHUNK))

    def _next_stretch(self) -> list[Chunk]:
        """Some consecutive chunks, at a place that changes as the conversation goes on."""
        topic, count = self.library.find(self.topic), self._count(LONG_CHUNK)
        total = sum(source.chunks for source in topic.sources) if topic else 0
        starts = max(total - count + 1, 1)
        start = int(fingerprint(list(self.earlier)), 16) % starts if self.earlier else 0
        return self.library.chunks(self.topic, start=start, limit=count)


def material_for(
    contents: Contents, lesson: Lesson, library: Library, window: int, prompts: Prompts
) -> MaterialSource | None:
    if not (lesson.topic and lesson.version):
        return None
    turns = [*contents.first, *contents.recent][-FOLLOW_UP_MESSAGES:]
    spoken = (m for turn in turns for m in turn.messages if not (m.tool_calls or m.tool_call_id))
    earlier = [message.content for message in spoken]
    return Selection(
        library,
        lesson.topic,
        mode="quiz" if lesson.target else lesson.mode,
        earlier=earlier[-FOLLOW_UP_MESSAGES:],
        focus=lesson.step,
        limit=material_share(window),
        uncovered=prompts.uncovered,
    )
