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
    language = analysis.language_of_document(words)
    terms = " ".join(analysis.stems(words, language))
    context = " ".join(analysis.stems(analysis.words(document.context), language))
    return Analysed(document, language, len(words), terms, context)


def tallied(document: Document) -> Analysed:
    """Each stem once: "to be or not to be" is " or not +2 to be ".

    A stem has only letters, digits and marks, so it cannot be taken for a count.
    """
    analysed = analyse(document)
    return analysed._replace(terms=_tally(analysed.terms), context=_tally(analysed.context))


def occurrences(tally: str, padded_stem: str) -> int:
    """How often a stem, given with a space on each side, is in a tally."""
    if (start := tally.find(padded_stem)) < 0:
        return 0
    count = tally.rfind("+", 0, start)
    return 1 if count < 0 else int(tally[count : tally.index(" ", count)])


def _tally(terms: str) -> str:
    by_count: dict[int, list[str]] = {}
    for stem, count in Counter(terms.split()).items():
        by_count.setdefault(count, []).append(stem)
    groups = (f" +{n}" * (n > 1) + " " + " ".join(by_count[n]) for n in sorted(by_count))
    return terms and "".join(groups) + " "
