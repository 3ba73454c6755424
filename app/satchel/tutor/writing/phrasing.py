"""A text's words in the form in which a written question is compared with its passage."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property

from satchel.search.analysis import stems, words
from satchel.tutor.writing.sentences import UNSPACED
from satchel.tutor.writing.wordlists import (
    ASKING,
    FUNCTION_WORDS,
    NEGATIONS,
    NUMBER_WORDS,
    OPPOSITES,
)

_REACH = 4  # telling words after a negation

_KEPT_WHOLE = re.compile(
    r"((?:(?<![\w)])-)?\d+(?:[.,]\d+| \d{3}\b)*"  # a number
    r"|(?<![a-z])[a-z]{1,3}(?:\d|(?:[/·][a-z]{1,3}\d?)+)\b"  # a unit with a power or parts
    rf"|[%{UNSPACED}])"
)
_SPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in [
        (r"n['\u2019]t\b", " not"),
        (r"\bper ?cent\b", "%"),
        ("\u2212", "-"),
        ("⋅", "·"),
        (r"\^|(?<=\d)[, ](?=\d{3}\b)", ""),
    ]
]
_NO_NEGATION = re.compile(r"not only|不[同仅断过]|非[常洲]|无论|未来")
_CLAUSE_END = re.compile(r"[,;:.\uff0c\uff1b。](?!\d)| (?:but|because|unless|whereas|when|so) ")


class Phrasing:
    def __init__(self, text: str, language: str) -> None:
        self.text = text
        self._language = language

    @cached_property
    def terms(self) -> list[str]:
        """Its stems in order, with each number and unit whole and written in one way."""
        return stems(_pieces(self.text), self._language)

    @cached_property
    def telling(self) -> set[str]:
        return set(self.terms) - _function_terms(self._language)

    @cached_property
    def subjects(self) -> set[str]:
        """What it is about. In Chinese that takes pairs of characters, as one says too little."""
        ignored = FUNCTION_WORDS[self._language] | ASKING
        kept = (word for word in words(self.text) if len(word) > 1 and word not in ignored)
        return set(stems(kept, self._language))

    @cached_property
    def denials(self) -> list[list[str]]:
        """For each negation, the telling words that follow it in its clause."""
        found, ignored = [], _function_terms(self._language)
        for clause in _CLAUSE_END.split(_NO_NEGATION.sub("", self.text.lower())):
            pieces = _pieces(clause)
            terms = stems(pieces, self._language)
            for index in (index for index, piece in enumerate(pieces) if piece in NEGATIONS):
                found.append([term for term in terms[index + 1 :] if term not in ignored][:_REACH])
        return found

    @property
    def figures(self) -> list[list[str]]:
        """Each number, with its unit where a symbol follows it."""
        return [
            [term, after] if _is_symbol(after) else [term]
            for term, after in zip(self.terms, [*self.terms[1:], ""], strict=False)
            if term.lstrip("-")[:1].isdigit()
        ]

    def holds(self, terms: Sequence[str]) -> bool:
        """Whether it has these, one after another."""
        return bool(terms) and f" {' '.join(terms)} " in f" {' '.join(self.terms)} "

    def reverses(self, other: "Phrasing") -> bool:
        """Whether it has a word such as "more" where the other has only its opposite."""
        return any(
            this in self.terms and this not in other.terms and that in other.terms
            for pair in _opposites()
            for this, that in (pair, pair[::-1])
        )


def _pieces(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).lower()
    for pattern, spelling in _SPELLINGS:
        text = pattern.sub(spelling, text)
    found = []
    for index, part in enumerate(_KEPT_WHOLE.split(text)):
        if index % 2:
            found.append(part.rstrip("0").rstrip(".") if "." in part else part)
        else:
            found += [NUMBER_WORDS.get(word, word) for word in words(part)]
    return found


def _is_symbol(term: str) -> bool:
    short = 0 < len(term) <= 2 and term.isascii() and not term.isdigit()
    return "/" in term or term in ("m", "s") or (short and term not in FUNCTION_WORDS["english"])


@cache
def _function_terms(language: str) -> frozenset[str]:
    """Words such as "two" and "before" are no terms to ask for, but they do turn an answer."""
    turning = {*NUMBER_WORDS, *(word for pair in OPPOSITES for word in pair)}
    return frozenset(stems(FUNCTION_WORDS[language] - turning, language))


@cache
def _opposites() -> list[list[str]]:
    return [stems(pair, "english") for pair in OPPOSITES]
