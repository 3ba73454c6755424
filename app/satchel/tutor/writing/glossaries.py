"""Glossaries and tables, which say what a thing is without a sentence."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from satchel.tutor.writing.blanks import Blank, term_blank
from satchel.tutor.writing.definitions import is_term
from satchel.tutor.writing.sentences import WORD, Excerpt, is_clean, length, plain, split
from satchel.tutor.writing.wordlists import ARTICLES, LABELS, MONTHS

ENTRY_WORTH = 9.0

_CELL_WORTH = 5.5
_LONGEST_MEANING = 45  # words
_CELL = " | "
_GLOSSARY = re.compile(
    r"(?i)gloss?a[ri]|vocabula|definitions|definiciones|key (?:terms|words|concepts)|\bterms\b"
    r"|terminolog|术语|词汇|名词解释"
)
_TERM = r"(?P<term>[^\W\d][\w'\u2019 /-]{0,50}?)(?P<other> ?[(\uff08][^()]{1,40}[)\uff09])?"
_ENTRY = re.compile(rf"{_TERM}(?: ?: | ?[\uff1a—]+ ?| (?:--?|[\u2013=|]) )(?P<meaning>\S.*)")
_HEADWORD = re.compile(rf"{_TERM}:?")
_NOT_A_MEANING = re.compile(
    r"(?i)\b(?:you|your|we|our|i|my|will|must|should|please|students|this|these|[ap]\.?m)\b"
    r"|: | \| |\uff1a"
)
_CLAUSE = re.compile(r"(?:\S+ ){1,4}(?:is|are|was|were|has|have|can|may) ")
_FIGURE = re.compile(r"[-\u2212$£€]?\d[\d,.]*(?: ?(?:%|[^\W\d][\w/²³·]{0,9}|°[CF]))?")


def entries(excerpt: Excerpt) -> list[Blank]:
    """Each term of a glossary as a gap before its meaning."""
    headed = bool(_GLOSSARY.search(excerpt.heading))
    pairs = [*_inline(excerpt.lines), *_stacked(excerpt.lines)]
    found = [each for pair in pairs if (each := _entry(*pair, excerpt.language, headed=headed))]
    # A line or two of this shape in other text are more often fields of a form, or remarks.
    clear = all(_reads_as_definition(meaning_of(each)) for each in found)
    enough = max(2 if clear else 3, len(pairs) / 2)
    return found if headed or len(found) >= enough else []


def meaning_of(entry: Blank) -> str:
    return entry.after.partition(": ")[2]


def cells(excerpt: Excerpt) -> Iterator[Blank]:
    """The names and figures of a table, each asked by its row and its column."""
    for is_row, lines in groupby(excerpt.lines, lambda line: _CELL in line):
        header, *rows = (plain(line).split(_CELL) for line in lines)
        if not is_row or len(rows) < 2 or any(len(row) != len(header) for row in rows):
            continue
        keys, *columns = zip(*rows, strict=True)
        if len(set(keys)) < len(keys) or not all(_is_name(key, excerpt) for key in keys):
            continue
        for title, column in zip(header[1:], columns, strict=True):
            figures = all(map(_FIGURE.fullmatch, column))
            titled = title[:1].isalpha() and length(title) <= 5 and title.lower() not in LABELS
            if titled and (figures or all(_is_name(cell, excerpt) for cell in column)):
                for key, cell in zip(keys, column, strict=True):
                    yield Blank(
                        before=f"{header[0]}: {key}. {title}: ",
                        answers=(cell,),
                        after="",
                        worth=_CELL_WORTH,
                        kind="number" if figures else "term",
                    )


def _inline(lines: Sequence[str]) -> Iterator[tuple[re.Match[str], str]]:
    """As in "term: meaning". Markdown runs such lines together, so each sentence may be one."""
    for before, line in pairwise(["", *map(plain, lines)]):
        first_row = _CELL in line and _CELL not in before
        header = first_row and not _reads_as_definition(line.partition(_CELL)[2])
        if not header and _ENTRY.match(line):
            found = filter(None, map(_ENTRY.fullmatch, split(line)))
            yield from ((each, each["meaning"]) for each in found)


def _stacked(lines: Sequence[str]) -> Iterator[tuple[re.Match[str], str]]:
    """A term on one line and its meaning on the next, as a definition list is stored."""
    for line, following in pairwise(lines):
        headword = len(line) < 90 and _HEADWORD.fullmatch(plain(line))
        if headword and length(following) > max(3, length(line)) and not _ENTRY.match(line):
            sentences = split(plain(following).removeprefix(": "))
            if 0 < len(sentences) <= 2:
                yield headword, sentences[0]


def _entry(headword: re.Match[str], meaning: str, language: str, *, headed: bool) -> Blank | None:
    term = headword["term"].strip()
    words = WORD.findall(term.lower())
    bare = term.partition(" ")[2] if len(words) > 1 and words[0] in ARTICLES else term
    if length(meaning) > _LONGEST_MEANING or not is_clean(meaning):
        meaning = meaning.partition("; ")[0]
    if not is_term(bare, language) or length(meaning) > _LONGEST_MEANING or not is_clean(meaning):
        return None
    if not is_clean(term) or not any(map(str.isalpha, meaning)):
        return None
    if not headed and (_is_label(words) or not _could_define(meaning)):
        return None
    # An outline has the same shape: a long title, and then what it covers.
    if not headed and length(bare) > 2 and not _reads_as_definition(meaning):
        return None
    named = term_blank(term + (headword["other"] or ""), 0, len(term), ENTRY_WORTH)
    return Blank(
        before="",
        answers=tuple(dict.fromkeys([*named.answers, bare])),
        after=f"{named.after}: {meaning}",
        worth=ENTRY_WORTH,
        defined=True,
    )


def _is_label(words: Sequence[str]) -> bool:
    return any(word in LABELS or word in MONTHS or word.isdigit() for word in words)


def _could_define(meaning: str) -> bool:
    """Not a name, a date, an instruction, or a paragraph under a run-in heading."""
    words = WORD.findall(meaning)
    in_lower_case = sum(word.islower() for word in words) * 2 > len(words)
    uncased = meaning.lower() == meaning.upper()
    clause = _CLAUSE.match(meaning)
    stated = clause and not re.search(r"(?i)\b(?:that|which|who|when|where|how|what)\b", clause[0])
    return (in_lower_case or uncased) and not stated and not _NOT_A_MEANING.search(meaning)


def _reads_as_definition(meaning: str) -> bool:
    first, _, rest = meaning.partition(" ")
    return first.lower() in ARTICLES and length(rest) >= 3


def _is_name(cell: str, excerpt: Excerpt) -> bool:
    named = is_term(cell, excerpt.language) and is_clean(cell)
    return named and not any(map(str.isdigit, cell)) and not _is_label(cell.lower().split())
