"""Packing blocks into passages that never cross a heading or a page."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from satchel.documents.blocks import LARGEST, SMALL, TARGET, Block, clean, size, unwrap

_SCRAP = 30  # tokens
_LONGEST_HEADING = 80  # tokens; anything longer is a paragraph in a heading's style
_CLOSERS = r"[\"'”\u2019»)\]」』\uff09]{0,3}"
_SENTENCE_END = re.compile(
    rf"[.!?…।؟\u0589።]{_CLOSERS}(?:\[\w{{1,4}}\]){{0,9}}\s+|[。\uff01\uff1f]+{_CLOSERS}\s*"
)
_ABBREVIATION = re.compile(r"\b(?:[^\W\d]|Mrs?|Ms|Dr|Prof|St|Figs?|Eqs?|No|vs|cf|pp|al)\Z")
_FORMULA = re.compile(r"\$\$[^$]{1,1200}\$\$|\$[^\s$][^$]{0,300}(?<!\s)\$(?!\d)")

_Breaks = Callable[[str], Iterator[int]]


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a document, small enough to quote in a prompt."""

    text: str
    page: int | None = None  # where it begins, counted from 1 in the unit of its format
    heading: str = ""  # the path, as in "Forces > Friction"


@dataclass
class _Section:
    path: str = ""
    blocks: list[Block] = field(default_factory=list)


def pack(blocks: Iterable[Block]) -> list[Passage]:
    return [
        Passage(text, page or anchor, section.path)
        for section in _sections(_cleaned(blocks))
        for page, on_page in groupby(section.blocks, lambda block: block.page)
        for text, anchor in _fill(on_page)
    ]


def _cleaned(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        text = clean(block.text).strip("\n").rstrip()
        if block.kind == "heading" and size(text) > _LONGEST_HEADING:
            yield replace(block, text=text, kind="paragraph")
        elif text or block.kind == "break":
            yield replace(block, text=text, header=clean(block.header))


def _sections(blocks: Iterable[Block]) -> list[_Section]:
    """A heading with nothing under it but a deeper one opens that one's section."""
    sections = [_Section()]
    trail: list[Block] = []
    for block in blocks:
        if block.kind == "break":
            sections.append(_Section(sections[-1].path))
            continue
        if block.kind == "heading":
            current = sections[-1].blocks
            if current and not (current[-1].kind == "heading" and current[-1].level < block.level):
                sections.append(_Section())
            trail = [*(above for above in trail if above.level < block.level), block]
            sections[-1].path = " > ".join(unwrap(heading.text) for heading in trail)
        sections[-1].blocks.append(block)
    return sections


def _fill(blocks: Iterable[Block]) -> Iterator[tuple[str, int | None]]:
    """Each passage's text, and the anchor of the block in which it begins."""
    text, previous, anchor = "", None, None
    for block in blocks:
        header = f"{block.header}\n" if 0 < size(block.header) <= SMALL else ""
        # Leave room for a short lead, so that a heading or a header is not stranded.
        lead = size(text) + 1 if previous == "heading" and size(text) < SMALL else size(header)
        gap = "\n" if block.kind == previous and block.kind in ("item", "row") else "\n\n"
        first, *rest = _cut(block.text, LARGEST - lead, code=block.kind == "code")
        if text and size(joined := text + gap + first) <= _capacity(text, first):
            text = joined
        else:
            if text:
                yield text, anchor
            text, anchor = header + first, block.anchor
        previous = block.kind
        for part in rest:
            yield text, anchor
            text, anchor = header + part, block.anchor
    if text:
        yield text, anchor


def _capacity(text: str, addition: str) -> float:
    """Running over the target is better than leaving a scrap on its own."""
    if size(text) < SMALL:
        return LARGEST
    return TARGET + _SCRAP if size(addition) < _SCRAP else TARGET


def sentence_ends(text: str) -> Iterator[int]:
    for end in _SENTENCE_END.finditer(text):
        start = end.start()
        abbreviated = text[start] == "." and _ABBREVIATION.search(text, max(0, start - 5), start)
        if not abbreviated and not text[end.end() : end.end() + 1].islower():
            yield end.end()


def _after(pattern: str) -> _Breaks:
    return lambda text: (match.end() for match in re.finditer(pattern, text))


def _outside_formulas(breaks: _Breaks) -> _Breaks:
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


def _cut(text: str, room: float, *, code: bool) -> list[str]:
    """The text whole if it fits in `room`, else in even parts, cut at its most natural places."""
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


def _units(text: str, room: float, choices: Sequence[_Breaks]) -> Iterator[str]:
    for start, end in pairwise([0, *choices[0](text), len(text)]):
        if size(unit := text[start:end]) <= room:
            yield unit
        else:
            yield from _units(unit, room, choices[1:])
