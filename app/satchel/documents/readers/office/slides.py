"""What the slides of all programs share: their reading order, their titles and their notes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import NamedTuple

from satchel.documents.blocks import BREAK, Block, unwrap
from satchel.documents.readers.omissions import Omission

MAX_SLIDES = 5000
COVER, DIVIDER, ORDINARY = 1, 2, 3  # the level of a slide's title
HIDDEN_SLIDE = Omission("hidden slide", "hidden slides", "Unhide any that the learner needs.")

_OVERLAP = 0.05  # of a shape's size, at each edge; boxes drawn by hand overlap a little
_MOST_ARRANGED = 300  # shapes; more than this are a drawing, and keep the file's order
_CONTINUED = re.compile(
    r"(?i)[\s(,:\u2013-]+(?:cont(?:inued|'?d|\u2019d)?|\d+(?: ?(?:/|of) ?\d+)?(?=\)))[.\u2026)]*\Z"
)


class SlideShape(NamedTuple):
    blocks: Sequence[Block]
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class Slide:
    number: int
    title: str
    level: int
    body: Sequence[Block]
    notes: Sequence[Block]


def deck_blocks(slides: Iterable[Slide]) -> Iterator[Block]:
    """A slide with no title, or one such as "Friction (cont.)", stays under the heading before."""
    subject = ""
    for slide in slides:
        title = Block(unwrap(slide.title))
        stem = _CONTINUED.sub("", title.text[-200:])
        if title.text and (stem != subject or stem == title.text):
            level = slide.level if slide.number == 1 else max(slide.level, DIVIDER)
            title, subject = Block(title.text, "heading", level), stem
        notes = [Block("Speaker notes:"), *slide.notes] if slide.notes else []
        for block in (title, *slide.body, *notes, BREAK):
            yield replace(block, page=slide.number)


def in_reading_order(shapes: Iterable[SlideShape]) -> list[Block]:
    """A file lists shapes as they were drawn, which need not be as they are read."""
    filled = [shape for shape in shapes if shape.blocks]
    arranged = _arranged(filled) if len(filled) <= _MOST_ARRANGED else filled
    return [block for shape in arranged for block in shape.blocks]


def _arranged(shapes: list[SlideShape]) -> list[SlideShape]:
    """Cut along the gaps that run right across or right down, and go on within each part."""
    rows = _parts(shapes, lambda shape: (shape.top, shape.height))
    columns = _parts(shapes, lambda shape: (shape.left, shape.width))
    if len(rows) > 1 and len(columns) > 1:  # a grid, which can be read either way
        drawn = [parts for parts in (rows, columns) if list(chain(*parts)) == shapes]
        parts = drawn[0] if drawn else max(columns, rows, key=len)
    elif len(rows) > 1:  # a line across the slide must not break up the columns below it
        bands = [list(chain(*run)) for _, run in groupby(rows, lambda row: len(row) > 1)]
        parts = bands if len(bands) > 1 else rows
    elif len(columns) > 1:
        parts = columns
    else:
        return sorted(shapes, key=lambda shape: (shape.top, shape.left))
    return [each for part in parts for each in _arranged(sorted(part, key=shapes.index))]


def _parts(
    shapes: list[SlideShape], extent: Callable[[SlideShape], tuple[float, float]]
) -> list[list[SlideShape]]:
    parts: list[list[SlideShape]] = []
    reach = float("-inf")
    for shape in sorted(shapes, key=lambda shape: extent(shape)[0]):
        start, length = extent(shape)
        if start + _OVERLAP * length > reach:
            parts.append([])
        parts[-1].append(shape)
        reach = max(reach, start + (1 - _OVERLAP) * length)
    return [sorted(part, key=shapes.index) for part in parts]
