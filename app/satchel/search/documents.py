"""What is indexed, and its terms. Pure and slow, so it is done before the write lock is taken."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from satchel.search import analysis


@dataclass(frozen=True, slots=True)
class Document:
    key: str  # unique in its collection
    text: str
    context: str = ""  # words that raise a match but never make one, such as a date
    thread: str | None = None  # documents that stand close in a thread lend each other matches
    position: int = 0


class Analysed(NamedTuple):
    document: Document
    language: str
    length: int  # in terms
    terms: str
    context: str


def analyse(document: Document) -> Analysed:
    words = analysis.words(document.text)
    language = analysis.language_of(words)
    terms = " ".join(analysis.stems(words, language))
    context = " ".join(analysis.stems(analysis.words(document.context), language))
    return Analysed(document, language, len(words), terms, context)


def tallied(document: Document) -> Analysed:
    """For a collection that is scanned: "to be or not to be" is " to +2 be +2 or not "."""
    analysed = analyse(document)
    return analysed._replace(terms=_tally(analysed.terms), context=_tally(analysed.context))


def occurrences(tally: str, padded_stem: str) -> int:
    """How often a stem, given with a space on each side, is in a tally."""
    if (start := tally.find(padded_stem)) < 0:
        return 0
    end = start + len(padded_stem)
    return int(tally[end : tally.index(" ", end)]) if tally.startswith("+", end) else 1


def _tally(terms: str) -> str:
    counted = (stem if n == 1 else f"{stem} +{n}" for stem, n in Counter(terms.split()).items())
    return terms and f" {' '.join(counted)} "
