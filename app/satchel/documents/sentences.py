"""Cutting a text that is too long for one passage, at the most natural places it has."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from satchel.documents.sizes import TARGET, size

_CLOSERS = r"[\"'”\u2019»)\]」』\uff09]{0,3}"
_SENTENCE_END = re.compile(
    rf"[.!?…।؟\u0589።]{_CLOSERS}(?:\[\w{{1,4}}\]){{0,9}}\s+|[。\uff01\uff1f]+{_CLOSERS}\s*"
)
_ABBREVIATION = re.compile(r"\b(?:[^\W\d]|Mrs?|Ms|Dr|Prof|St|Figs?|Eqs?|No|vs|cf|pp|al)\Z")
_FORMULA = re.compile(r"\$\$[^$]{1,1200}\$\$|\$[^\s$][^$]{0,300}(?<!\s)\$(?!\d)")

Breaks = Callable[[str], Iterator[int]]


def sentence_ends(text: str) -> Iterator[int]:
    for end in _SENTENCE_END.finditer(text):
        start = end.start()
        abbreviated = text[start] == "." and _ABBREVIATION.search(text, max(0, start - 5), start)
        if not abbreviated and not text[end.end() : end.end() + 1].islower():
            yield end.end()


def _after(pattern: str) -> Breaks:
    return lambda text: (match.end() for match in re.finditer(pattern, text))


def _outside_formulas(breaks: Breaks) -> Breaks:
    return lambda text: breaks(_FORMULA.sub(lambda formula: "#" * len(formula[0]), text))


_ANYWHERE = (_after(r"\s+"), _after(r"(?s).{1,20}"))
_IN_CODE = (_after(r"\n\n+"), _after(r"\n"), *_ANYWHERE)
_IN_PROSE = (
    _outside_formulas(sentence_ends),
    _after(r"\n"),
    _outside_formulas(_after(r"[.;:,]\s+|[、\uff0c\uff1b]")),
    _outside_formulas(_after(r"\s+")),
    *_ANYWHERE,
)


def cut(text: str, room: float, *, code: bool = False) -> list[str]:
    """The text whole if it fits in `room`, else in parts of about equal size."""
    total = size(text)
    if total <= room:
        return [text]
    share = total / math.ceil(total / TARGET)
    parts, filled = [""], 0.0
    for unit in _units(text, room, _IN_CODE if code else _IN_PROSE):
        cost = size(unit)
        if filled + cost / 2 > share or filled + cost > room:
            parts.append("")
            filled = 0
        parts[-1] += unit
        filled += cost
    return [part.rstrip() for part in parts if part.strip()]


def _units(text: str, room: float, choices: Sequence[Breaks]) -> Iterator[str]:
    for start, end in pairwise([0, *choices[0](text), len(text)]):
        if size(unit := text[start:end]) <= room:
            yield unit
        else:
            yield from _units(unit, room, choices[1:])
