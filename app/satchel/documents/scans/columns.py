"""From strips of text, in no order, to a page's lines in reading order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median, median_low
from typing import NamedTuple

from satchel.documents.blocks import unwrap
from satchel.documents.readers.layout import Line

_MARGIN = 0.12  # of the page's height
_NARROWEST_COLUMN = 8  # heights of a strip, or about 22 letters. Anything narrower may be a cell
_LONGEST_HEADING = 70  # characters
_MARKER = re.compile(r"\W|\(?\w{1,3}[.)]")  # a bullet, or an item's number


@dataclass(frozen=True, slots=True)
class Strip:
    """A run of words on one line. Places are in pixels from the top left."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    stroke: float = 1  # the width of its letters' strokes

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


class PageScan(NamedTuple):
    """What was recognised on one page."""

    strips: list[Strip]
    height: float
    lost: float  # the share of its writing that was illegible


Row = list[Strip]


def scan_lines(scan: PageScan, page: int, size: float) -> list[Line]:
    """Scaled so that the body's type has the given size, as on every other page of the file."""
    rows = reading_order(scan)
    long = [strip for strip in scan.strips for _ in range(1 + len(strip.text) // 10)]
    height = median(strip.height for strip in long)
    stroke = median(strip.stroke for strip in long)
    # The distance between lines is measured far more exactly than their height.
    drops = [below[0].middle - above[0].middle for above, below in pairwise(rows)]
    leading = median_low([drop for drop in drops if 0.6 < drop / height < 2] or [height])
    scale = 1.2 * size / leading

    def line(row: Row, following: Row) -> Line:
        main = max(row, key=lambda strip: strip.width)
        text, cells = _text(row)
        # Heights are too rough to show a heading by themselves, but its strokes are heavier too.
        stands_out = main.stroke > 1.3 * stroke and cells == 1 and _may_be_heading(text, following)
        larger = 1.2 if main.height < 1.6 * height else 2
        return Line(
            text,
            page,
            left=row[0].left * scale,
            right=row[-1].right * scale,
            baseline=(scan.height - main.middle) * scale,
            size=size * larger if stands_out else size,
            in_margin=_in_margin(main, scan),
            tabular=cells > 1 and not _in_margin(main, scan),
        )

    return [line(row, following) for row, following in pairwise([*rows, []])]


def reading_order(scan: PageScan) -> list[Row]:
    """The header, the body column by column, text that stands on end, and the footer."""
    on_end = [strip for strip in scan.strips if strip.height > 2.5 * strip.width]
    rows = _rows([strip for strip in scan.strips if strip.height <= 2.5 * strip.width])
    head = rows[:1] if _apart(rows[:2]) and _in_margin(rows[0][0], scan) else []
    rows = rows[len(head) :]
    foot = rows[-1:] if _apart(rows[-2:]) and _in_margin(rows[-1][0], scan) else []
    body = [strip for row in rows[: len(rows) - len(foot)] for strip in row]
    return [*head, *_by_column(body), *([strip] for strip in on_end), *foot]


def _by_column(strips: list[Strip]) -> list[Row]:
    """Cut along the longest gutter, and then likewise above it, on each side and below it."""
    rows: list[Row] = []
    parts = [strips]
    while parts:
        part = parts.pop()
        sides = max(_gutters(part), key=lambda sides: sum(map(len, sides)), default=None)
        if sides is None:
            rows += _rows(part)
            continue
        left, right = sides
        beside = {*left, *right}
        rest = [strip for strip in part if strip not in beside]
        above = [strip for strip in rest if strip.middle < left[0].middle]
        below = [strip for strip in rest if strip.middle >= left[0].middle]
        parts += [below, right, _without_lead_in(left, right, below), above]
    return rows


def _gutters(strips: list[Strip]) -> Iterator[tuple[list[Strip], list[Strip]]]:
    """The strips to the left and right of each white channel that parts two columns."""
    downward = sorted(strips, key=lambda strip: strip.middle)
    # Strips have a margin around their letters, and in a narrow gutter they may overlap.
    for x in sorted({round(strip.left + strip.height / 4, -1) for strip in strips}):
        for crossing, run in groupby(downward, lambda strip: _crosses(strip, x)):  # noqa: B023
            beside = [] if crossing else list(run)
            left = [strip for strip in beside if strip.left + strip.right < 2 * x]
            right = [strip for strip in beside if strip.left + strip.right >= 2 * x]
            if _are_columns(left, right):
                yield left, right


def _crosses(strip: Strip, x: float) -> bool:
    return strip.left + strip.height / 2 < x < strip.right - strip.height / 2


def _are_columns(left: list[Strip], right: list[Strip]) -> bool:
    """Not the cells of a table, nor the numbers of a list, which are read across."""
    few, many = sorted((left, right), key=len)
    if len(few) < 2 or left[0].top > right[-1].bottom or right[0].top > left[-1].bottom:
        return False
    if all(_is_wide(side) for side in (left, right)):
        return True
    middles = [strip.middle for strip in many]
    level = sum(any(abs(y - strip.middle) < strip.height / 4 for y in middles) for strip in few)
    return level < len(few) / 2


def _is_wide(side: list[Strip]) -> bool:
    return sum(strip.width > _NARROWEST_COLUMN * strip.height for strip in side) > len(side) / 3


def _without_lead_in(left: list[Strip], right: list[Strip], below: list[Strip]) -> list[Strip]:
    """A short heading under both columns belongs to what follows, and is moved there."""
    if below and left[-1].top > right[-1].bottom and _apart([left[-2:-1], left[-1:]], by=0.3):
        below.append(left.pop())
    return left


def _rows(strips: list[Strip]) -> list[Row]:
    rows: list[Row] = []
    for strip in sorted(strips, key=lambda strip: strip.middle):
        first = rows[-1][0] if rows else None
        if first and strip.middle - first.middle < min(strip.height, first.height) / 2:
            rows[-1].append(strip)
        else:
            rows.append([strip])
    return [sorted(row, key=lambda strip: strip.left) for row in rows]


def _text(row: Row) -> tuple[str, int]:
    """With the number of its cells."""
    cells = [row[0].text]
    for last, strip in pairwise(row):
        if strip.left - last.right < 0.6 * strip.height or _MARKER.fullmatch(cells[-1]):
            cells[-1] = unwrap(f"{cells[-1]}\n{strip.text}")
        else:
            cells.append(strip.text)
    return " | ".join(cells), len(cells)


def _may_be_heading(text: str, following: Row) -> bool:
    in_sentence = text[0].islower() or any(strip.text[0].islower() for strip in following[:1])
    return len(text) <= _LONGEST_HEADING and text[0].isalnum() and not in_sentence


def _apart(rows: list[Row], by: float = 0.8) -> bool:
    """Whether two rows have a gap between them of that many heights."""
    if len(rows) < 2:
        return False
    upper, lower = rows[0][0], rows[1][0]
    return lower.top - upper.bottom > by * min(upper.height, lower.height)


def _in_margin(strip: Strip, scan: PageScan) -> bool:
    return min(strip.middle, scan.height - strip.middle) < _MARGIN * scan.height
