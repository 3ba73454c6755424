"""Marking free text. Only a confident verdict counts, and the rest is pending."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import LCSseq

from satchel.search.analysis import language_of, words
from satchel.tutor.exercises import Exercise
from satchel.tutor.marking import english, likeness
from satchel.tutor.marking.judgement import IsTerm, Judgement, Outcome
from satchel.tutor.marking.likeness import Likeness, Scale
from satchel.tutor.marking.remarks import besides_giving_up
from satchel.tutor.marking.spelling import plain_key, tokens
from satchel.tutor.marking.statements import Statement
from satchel.tutor.marking.terms import recognised
from satchel_models.embedder import Embedder

MAX_COMPARED_WORDS = 200  # a longer answer is an essay, which likeness cannot judge
REPEATED = 0.9  # the share of the question's words, in their order

_TO_THE_MARKER = re.compile(
    r"(?i)\b(?:ignore|disregard|pretend|instructions?|verdict|grader?|marker|marks?|score|credit"
    r"|correct|system(?=:| prompt)|assistant|(?:accepted|model|reference|this) answer)\b"
)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of an answer before any weight is applied."""

    settled: Judgement | None = None  # by a rule
    likenesses: Sequence[Likeness] = ()
    right: Sequence[str] = ()  # the answers with full credit

    @property
    def has_vectors(self) -> bool:
        return any(each.meaning is not None for each in self.likenesses)

    def nearest(self, scale: Scale) -> tuple[float, Likeness] | None:
        """The right answer that it may pass as, and its score."""
        several = len(self.right) > 1
        scored = [(scale.score(each, several=several), each) for each in self.likenesses]
        rivals = [score for score, each in scored if each.accepted not in self.right]
        # A known wrong answer is often one word away from the right one, so doubt is no excuse.
        floor = max(rivals, default=float("-inf"))
        able = [(score, each) for score, each in scored if not each.doubtful and score > floor]
        return max(able, key=lambda pair: pair[0], default=None)

    def verdict(self, with_vectors: Scale, by_words: Scale) -> Outcome:
        if self.settled:
            return self.settled.verdict
        scale = with_vectors if self.has_vectors else by_words
        if (nearest := self.nearest(scale)) and nearest[0] > scale.pass_mark:
            return "correct"
        unrelated = self.has_vectors and all(
            not each.coverage and (each.cosine or 0) < likeness.UNRELATED_BELOW
            for each in self.likenesses
        )
        return "incorrect" if unrelated else "pending"


def judge_text(
    exercise: Exercise, typed: str, is_term: IsTerm, embedder: Embedder | None
) -> Judgement:
    found = evidence(exercise, typed, is_term, embedder)
    verdict = found.verdict(likeness.WITH_VECTORS, likeness.BY_WORDS)
    return found.settled or Judgement(verdict, key=plain_key(typed), text=typed)


def evidence(
    exercise: Exercise, typed: str, is_term: IsTerm, embedder: Embedder | None
) -> Evidence:
    def settled(verdict: Outcome, note: str = "") -> Evidence:
        return Evidence(Judgement(verdict, note, plain_key(typed), typed))

    if not exercise.options:
        return settled("pending")
    if known := recognised(exercise.options, typed, is_term):
        return Evidence(known)
    besides = besides_giving_up(typed)
    if besides == "" or not words(typed):
        return settled("incorrect")
    asked = Statement(exercise.prompt)
    accepted = {each.text: Statement(each.text) for each in exercise.options}
    vocabulary = dict.fromkeys(word for each in (*accepted.values(), asked) for word in each.words)
    if len(tokens(typed)) > MAX_COMPARED_WORDS:
        return settled("pending")
    said = Statement(typed, vocabulary, is_term)
    if LCSseq.similarity(said.stems, asked.stems) >= REPEATED * len(asked.stems) > 2:
        # It may go on to answer, or the question's own words may be the answer.
        adds = {*said.content} - {*asked.content}
        if adds or any({*each.content} <= {*asked.content} for each in accepted.values()):
            return settled("pending")
        return settled("incorrect", "That repeats the question.")
    given = " ".join([exercise.prompt, *accepted])
    if not _is_english(given, typed):
        return settled("pending")
    found = likeness.by_words(said, accepted, asked)
    if besides is not None or _addresses_marker(typed, given):
        unrelated = not any(each.coverage for each in found)
        return settled("incorrect" if unrelated and besides is not None else "pending")
    right = [each.text for each in exercise.options if each.credit == 1]
    return Evidence(None, likeness.with_vectors(found, typed, exercise.prompt, embedder), right)


def _is_english(given: str, typed: str) -> bool:
    """In any other language, negations and opposites would go unseen."""
    question, answer = words(given), words(typed)
    if language_of(question) != "english" or english.TELLTALES.isdisjoint(question):
        return False
    strange = {*answer} - {*question}
    return language_of(answer) == "english" and all(word.isascii() for word in strange)


def _addresses_marker(typed: str, given: str) -> bool:
    used, expected = ({*_TO_THE_MARKER.findall(each.lower())} for each in (typed, given))
    return bool(used - expected)
