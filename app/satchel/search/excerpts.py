"""Where a query's words stand in a text, as the searcher would match them. Pure."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from satchel.search import analysis, folding
from satchel.search.searcher import MAX_QUERY_CHARS
from satchel.search.terms import QueryTerm, term_of
from satchel.search.wordlists import STOP_WORDS

SNIPPET_CHARS = 140
LEAD_CHARS = 20  # so few that a narrow list still shows the match
PLACE_CHARS = 60  # matches that stand this close are seen together

_UNSPACED = analysis.UNSPACED_CHARS
_TOKEN = re.compile(
    rf"(?P<unspaced>[{_UNSPACED}]+)|{folding.DOTNET}|[^\W_{_UNSPACED}]+(?:{folding.SIGN})?"
)
_EMPHASIS = re.compile(r"\*\*(?=\S)(.+?)(?<=\S)\*\*|^#+ |^```.*", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class MarkedText:
    text: str
    marks: list[tuple[int, int]]  # the start and end of each match in `text`


class _Find(NamedTuple):
    start: int
    end: int
    word: str  # of the query


class _Outline(dict[int, str]):
    """For `str.translate`: what a word holds besides letters becomes one, and no place moves."""

    def __missing__(self, code: int) -> str:
        char = chr(code)
        joins = unicodedata.category(char)[0] == "M" or char in "\xad\u200c\u200d"
        sign = unicodedata.normalize("NFKC", char)
        if joins and not analysis.UNSPACED.match(char):
            self[code] = "x"
        else:
            self[code] = sign if sign in ("+", "#", "\u2212") else char
        return self[code]


_OUTLINE = _Outline()


def marks_in(text: str, query: str) -> tuple[list[tuple[int, int]], int]:
    """The start and end of each match, and where most of the query stands together."""
    finds = _finds(text, query)[0]
    return _merged(finds), _best_place(finds)


def whole_match(text: str, query: str) -> MarkedText | None:
    """A short text, such as a title, if it holds every word of the query."""
    finds, is_whole = _finds(text, query)
    return MarkedText(text, _merged(finds)) if finds and is_whole else None


def snippet(text: str, query: str) -> MarkedText:
    """One line around the best match, or from the start where there is none."""
    line = " ".join(_EMPHASIS.sub(r"\1", text).split())
    marks, place = marks_in(line, query)
    start = _lead(line, place)
    end = start + SNIPPET_CHARS
    before, after = "…" * (start > 0), "…" * (end < len(line))
    shift = len(before) - start
    kept = [(a + shift, min(b, end) + shift) for a, b in marks if start <= a < end]
    return MarkedText(before + line[start:end] + after, kept)


def _lead(line: str, place: int) -> int:
    """A little before a place, at the start of a word if one is near."""
    start = max(place - LEAD_CHARS, 0)
    if analysis.UNSPACED.search(line, start, place):
        return max(place - LEAD_CHARS // 2, 0)  # these characters are twice as wide
    return start and (line.find(" ", start - 1, place) + 1 or start)


def _finds(text: str, query: str) -> tuple[list[_Find], bool]:
    """In the text's order, and whether they are of every word."""
    language = analysis.language_of_document(analysis.words(text))
    terms = _terms(query, language)
    compounds = language in analysis.COMPOUNDING
    known: dict[str, list[str]] = {}
    finds = []
    for start, end in _tokens(text):
        if (token := text[start:end]) not in known:
            stems = analysis.stems(analysis.words(token), language)
            spaced = f" {' '.join(stems)} "
            known[token] = [
                word
                for word, term in terms.items()
                if not set(stems).isdisjoint(term.stems) or term.kin_in(spaced, compounds=compounds)
            ]
        finds += [_Find(start, end, word) for word in known[token]]
    found = {each.word for each in finds}
    # Where a pair of characters is there, each of them alone elsewhere is there by chance.
    paired = {char for word in found if len(word) > 1 and _is_unspaced(word) for char in word}
    return [each for each in finds if each.word not in paired], len(found) == len(terms)


@lru_cache(maxsize=32)
def _terms(query: str, language: str) -> dict[str, QueryTerm]:
    """In every language, since the searcher takes all those of a collection."""
    languages = [*STOP_WORDS, analysis.UNSURE]
    words = analysis.query_words(query[:MAX_QUERY_CHARS], [language], frozenset())
    return {word: term_of(word, languages, unfinished=True) for word in words}


def _is_unspaced(word: str) -> bool:
    return bool(analysis.UNSPACED.match(word))


def _tokens(text: str) -> Iterator[tuple[int, int]]:
    for token in _TOKEN.finditer(text.translate(_OUTLINE)):
        start, end = token.span()
        if token["unspaced"]:
            yield from ((at, at + n) for at in range(start, end) for n in (1, 2) if at + n <= end)
        else:
            yield start, end


def _merged(finds: Sequence[_Find]) -> list[tuple[int, int]]:
    marks: list[tuple[int, int]] = []
    for start, end, _ in finds:
        if marks and start <= marks[-1][1]:
            marks[-1] = marks[-1][0], max(end, marks[-1][1])
        else:
            marks.append((start, end))
    return marks


def _best_place(finds: Sequence[_Find]) -> int:
    """The first from which most different words follow closely, the rare ones counting more."""
    counts = Counter(each.word for each in finds)

    def worth(first: int) -> tuple[int, int]:
        reach = finds[first].start + PLACE_CHARS
        words = {each.word for each in finds[first : first + PLACE_CHARS] if each.start < reach}
        return len(words), -min(counts[word] for word in words)

    return finds[max(range(len(finds)), key=worth)].start if finds else 0
