"""What a word of a query stands for: its own stems, and the longer words that are akin to it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from satchel.search import analysis
from satchel.search.wordlists import ENDINGS, HEBREW_PREFIXES

KIN_WEIGHT = 0.5  # of an occurrence, so that the word itself comes first
LEAST_START = 2
LEAST_PART = 3  # and a part inside a compound needs one letter more

_HEBREW = re.compile("[\u05d0-\u05ea]{2,}")
_ELEMENT = re.compile("[a-z]{1,2}")
_SOME_FIRST_PART = "landes"


class QueryTerm(NamedTuple):
    stems: tuple[str, ...]  # one for each language, since a query is too short to tell its own
    near: tuple[str, ...] = ()  # whole stems that are akin
    starts: tuple[str, ...] = ()  # a stem that starts with one of these is akin
    parts: tuple[str, ...] = ()  # and so is a compound that holds one of these
    ends: tuple[str, ...] = ()  # or ends in one of these

    def pieces(self, *, compounds: bool) -> tuple[str, ...]:
        """A stem that is akin holds one of these."""
        return self.near + self.starts + (self.parts + self.ends if compounds else ())

    def kin_in(self, stems: str, *, compounds: bool) -> set[str]:
        """Of stems that have a space on each side, those that are akin."""
        found = {stem for stem in self.near if f" {stem} " in stems}
        for start in self.starts:
            found.update(stem for stem, _, _ in _holders(stems, f" {start}"))
        for part in self.parts + self.ends if compounds else ():
            inside = part in self.parts
            found.update(
                stem
                for stem, before, after in _holders(stems, part)
                if _is_compound(before, len(part), after) and (inside or not after)
            )
        return found.difference(self.stems)


def term_of(word: str, languages: Sequence[str], *, unfinished: bool = False) -> QueryTerm:
    """An `unfinished` word also stands for those that start with it."""
    stems = analysis.variants(word, languages)
    if analysis.UNSPACED.match(word):
        return QueryTerm(stems)
    near = set(_with_affixes(word, languages))
    starts = (word,) if unfinished and len(word) >= LEAST_START else ()
    if starts:
        near.update(stem for stem in _completed(word, languages) if not stem.startswith(word))
    compounding = [each for each in languages if each in analysis.COMPOUNDING and word.isalpha()]
    # A stemmer takes more off a long word: "Leitung" stays, and "Wärmeleitung" ends in "leit".
    last = analysis.variants(_SOME_FIRST_PART + word, compounding)
    parts = {word, *analysis.variants(word, compounding)} if compounding else set()
    ends = {stem.removeprefix(_SOME_FIRST_PART) for stem in last} - parts
    return QueryTerm(stems, tuple(sorted(near - {*stems})), starts, _long(parts), _long(ends))


def _with_affixes(word: str, languages: Sequence[str]) -> Iterator[str]:
    """The ions of an element, and a Hebrew word behind its article or preposition."""
    if _ELEMENT.fullmatch(word):
        for sign in ("plus", "minus"):
            yield from analysis.variants(word + sign, languages)
    elif _HEBREW.fullmatch(word):
        yield from (prefix + word for prefix in HEBREW_PREFIXES)


def _completed(start: str, languages: Sequence[str]) -> Iterator[str]:
    """The stems of words that break off inside their ending: "relati" is longer than "relat"."""
    for language in languages:
        for ending in ENDINGS.get(language, "").split():
            for cut in range(1, min(len(ending), len(start) - LEAST_PART + 1)):
                if start.endswith(ending[:cut]):
                    yield from analysis.stems([start + ending[cut:]], language)


def _long(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(part for part in parts if len(part) >= LEAST_PART))


def _is_compound(before: int, part: int, after: int) -> bool:
    """By lengths alone. What stands on each side must be long enough to be a word."""
    if 0 < before < LEAST_PART or 0 < after < LEAST_PART:
        return False
    return part > LEAST_PART or not (before and after)


def _holders(stems: str, piece: str) -> Iterator[tuple[str, int, int]]:
    """Each stem that holds a piece, with how many letters stand before and after that."""
    at = -1
    while (at := stems.find(piece, at + 1)) >= 0:
        start, end = stems.rfind(" ", 0, at + 1) + 1, stems.index(" ", at + 1)
        yield stems[start:end], at - start, end - at - len(piece)
