"""Packing blocks into passages that never cross a heading or a page."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from satchel.documents.blocks import Block, clean, unwrap
from satchel.documents.sentences import cut
from satchel.documents.sizes import LARGEST, SMALL, TARGET, size

_SCRAP = 30  # tokens
_LONGEST_HEADING = 80  # tokens; anything longer is a paragraph in a heading's style


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a document, small enough to quote in a prompt."""

    text: str
    page: int | None = None  # counted from 1, in a PDF
    heading: str = ""  # the path, as in "Forces > Friction"


@dataclass
class _Section:
    path: str = ""
    blocks: list[Block] = field(default_factory=list)


def pack(blocks: Iterable[Block]) -> list[Passage]:
    return [
        Passage(text, page, section.path)
        for section in _sections(_cleaned(blocks))
        for page, on_page in groupby(section.blocks, lambda block: block.page)
        for text in _fill(on_page)
    ]


def _cleaned(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        text = clean(block.text).strip("\n").rstrip()
        if block.kind == "heading" and size(text) > _LONGEST_HEADING:
            yield replace(block, text=text, kind="paragraph")
        elif text:
            yield replace(block, text=text, header=clean(block.header))


def _sections(blocks: Iterable[Block]) -> list[_Section]:
    """A heading with nothing under it but a deeper one opens that one's section."""
    sections = [_Section()]
    trail: list[Block] = []
    for block in blocks:
        if block.kind == "heading":
            current = sections[-1].blocks
            if current and not (current[-1].kind == "heading" and current[-1].level < block.level):
                sections.append(_Section())
            trail = [*(above for above in trail if above.level < block.level), block]
            sections[-1].path = " > ".join(unwrap(heading.text) for heading in trail)
        sections[-1].blocks.append(block)
    return sections


def _fill(blocks: Iterable[Block]) -> Iterator[str]:
    text, previous = "", None
    for block in blocks:
        header = f"{block.header}\n" if 0 < size(block.header) <= SMALL else ""
        # Leave room for a short lead, so that a heading or a header is not stranded.
        lead = size(text) + 1 if previous == "heading" and size(text) < SMALL else size(header)
        gap = "\n" if block.kind == previous and block.kind in ("item", "row") else "\n\n"
        first, *rest = cut(block.text, LARGEST - lead, code=block.kind == "code")
        joined = text + gap + first if text else header + first
        if text and size(joined) > _capacity(text, first):
            yield text
            joined = header + first
        text, previous = joined, block.kind
        for part in rest:
            yield text
            text = header + part
    if text:
        yield text


def _capacity(text: str, addition: str) -> float:
    """Running over the target is better than leaving a scrap on its own."""
    if size(text) < SMALL:
        return LARGEST
    return TARGET + _SCRAP if size(addition) < _SCRAP else TARGET
