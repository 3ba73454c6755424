"""Whether a passage supports a question that a backend wrote on it, as far as words can tell."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from satchel.prompt.material import Chunk
from satchel.search.analysis import language_of, words
from satchel.tutor.exercises import Kind, kind_of_typed
from satchel.tutor.writing.phrasing import Phrasing
from satchel.tutor.writing.sentences import HAS_UNSPACED, lines_of, split
from satchel.tutor.writing.wordlists import ARTICLES, POINTERS, PRONOUNS

MAX_WRITTEN_CHARS = 2000  # of a question, an answer or a quote

_COVERED = 0.75  # the share of a free answer's words that its sentences must have
_ON_TOPIC = 0.4  # the share of a question's words that the passage must have
_ON_TOPIC_IN_PAIRS = 0.2  # half of all pairs of characters straddle two words
_NEAR = 0.6  # how well the answer's sentence must fit the question, against the one that fits best

_ELLIPSIS = re.compile(r"\[?(?:\.\.\.|…)\]?")
_POINTS_AT_PASSAGE = re.compile(
    r"(?i)\b(?:the|this) (?:given |above |provided )?"
    r"(?:passage|text|excerpt|extract|paragraph|author|reference material)\b(?! of )"
    r"|\b(?:mentioned|described|stated|shown|listed) (?:above|here|earlier)|\b(?:figure|table) \d"
    r"|\b(?:el|del|este) (?:texto|pasaje|párrafo|fragmento)\b|\b(?:le|du|ce) (?:texte|passage)\b"
    r"|\b(?:im|dem|laut) Text\b|[本该上原短]文|文[中章]|段落|这段|材料中"
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Written:
    """A question as a backend gave it."""

    prompt: str
    answers: list[str]
    wrong: list[str]  # choices
    quote: str
    kind: Kind | None  # None where the answers are to decide


class _Statement(NamedTuple):
    phrasing: Phrasing
    about: Set[str]  # its subjects, and those of the sentence before if it leans on that

    def fit(self, asked: Phrasing) -> int:
        return len(asked.subjects & self.about)


class Grounds:
    """A passage, ready to be asked what it supports."""

    def __init__(self, chunk: Chunk) -> None:
        self._language = language_of(words(chunk.text))
        lines = list(lines_of(chunk.text))
        # A quote may have the passage's bullets and note marks, or leave them out.
        self._versions = [self._phrasing(chunk.text), self._phrasing(" ".join(lines))]
        self._subjects = self._phrasing(f"{chunk.location} {chunk.text}").subjects
        self._sentences = list(self._statements(lines))
        self._pairs = [
            _Statement(self._phrasing(f"{a.phrasing.text} {b.phrasing.text}"), {*a.about, *b.about})
            for a, b in pairwise(self._sentences)
        ]

    def supported(self, written: Written) -> Written | None:
        """With only the answers that the passage bears out, and its own sentence as the quote."""
        texts = (written.prompt, written.quote, *written.answers, *written.wrong)
        if max(map(len, texts)) > MAX_WRITTEN_CHARS:
            return None
        asked = self._phrasing(written.prompt)
        if not self._is_about_passage(asked) or not self._has_quote(written.quote):
            return None
        kind = written.kind or kind_of_typed(written.prompt, written.answers[:1])
        answers = [
            self._phrasing(each)
            for each in written.answers
            if kind != "number" or any(map(str.isdigit, each))
        ]
        borne = {a.text: source for a in answers if (source := self._source(a, asked, kind))}
        if not borne or any(_gives_away(asked, each) for each in answers):
            return None
        source = next(iter(borne.values()))
        if kind == "choice" and (len(borne) < len(answers) or self._has_rival(written, source)):
            return None
        return replace(written, answers=list(borne), kind=kind, quote=source.phrasing.text)

    def _phrasing(self, text: str) -> Phrasing:
        return Phrasing(text, self._language)

    def _statements(self, lines: list[str]) -> Iterator[_Statement]:
        leaning = PRONOUNS[self._language] | POINTERS[self._language] | {"both", *"这该其它他她"}
        before: Set[str] = frozenset()
        for phrasing in (self._phrasing(each) for line in lines for each in split(line)):
            leans = not leaning.isdisjoint(words(phrasing.text)[:6])
            yield _Statement(phrasing, phrasing.subjects | before if leans else phrasing.subjects)
            before = phrasing.subjects

    def _is_about_passage(self, asked: Phrasing) -> bool:
        share = _ON_TOPIC_IN_PAIRS if HAS_UNSPACED.search(asked.text) else _ON_TOPIC
        shared = len(asked.subjects & self._subjects)
        on_topic = shared >= max(1, share * len(asked.subjects))
        return on_topic and not _POINTS_AT_PASSAGE.search(asked.text)

    def _has_quote(self, quote: str) -> bool:
        parts = [terms for part in _ELLIPSIS.split(quote) if (terms := self._phrasing(part).terms)]
        return all(any(version.holds(part) for version in self._versions) for part in parts)

    def _source(self, answer: Phrasing, asked: Phrasing, kind: Kind) -> _Statement | None:
        """The sentence that gives this answer to this question."""
        found = self._holding(answer.text)
        if kind in ("text", "choice"):
            for statements in (self._sentences, self._pairs):
                found = found or [s for s in statements if _covers(s.phrasing, answer, asked)]
        agreeing = (each for each in found if not _contradicts(each.phrasing, answer, asked))
        best = max(agreeing, key=lambda each: each.fit(asked), default=None)
        fittest = max((each.fit(asked) for each in self._sentences), default=0)
        return best if best and best.fit(asked) >= _NEAR * fittest else None

    def _holding(self, answer: str) -> list[_Statement]:
        first, _, rest = answer.partition(" ")
        bare = self._phrasing(rest if rest and first.lower() in ARTICLES else answer)
        telling = bare.telling or answer.isupper()
        return [each for each in self._sentences if telling and each.phrasing.holds(bare.terms)]

    def _has_rival(self, written: Written, source: _Statement) -> bool:
        """Whether a wrong choice stands in a sentence that fits the question better."""
        asked = self._phrasing(written.prompt)
        rivals = (each for wrong in written.wrong for each in self._holding(wrong))
        return any(each.fit(asked) > source.fit(asked) for each in rivals)


def _covers(sentence: Phrasing, answer: Phrasing, asked: Phrasing) -> bool:
    """Whether it has most of the answer's words, and all of its numbers."""
    # Words that the question already has would cover a wrong answer as well as a right one.
    new = answer.telling - asked.telling
    return (
        len(answer.telling & sentence.telling) >= _COVERED * len(answer.telling)
        and len(new & sentence.telling) * 2 > len(new)
        and all(map(sentence.holds, answer.figures))
        and not answer.reverses(sentence)
    )


def _contradicts(sentence: Phrasing, answer: Phrasing, asked: Phrasing) -> bool:
    """Whether one of them denies what the other says."""
    denied = {term for reach in sentence.denials for term in reach}
    if any(reach and denied.isdisjoint(reach) for reach in answer.denials):
        return True
    if answer.denials or asked.denials:
        return not sentence.denials
    firsts = (reach[0] for reach in sentence.denials if reach)
    return any(term in answer.telling and sentence.terms.count(term) == 1 for term in firsts)


def _gives_away(asked: Phrasing, answer: Phrasing) -> bool:
    if HAS_UNSPACED.search(answer.text) or not answer.telling:
        return asked.holds(answer.terms)
    return answer.telling <= asked.telling
