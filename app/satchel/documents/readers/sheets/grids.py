"""The cells of a spreadsheet as lines of text, each under its table's header."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, product
from statistics import median_high
from typing import NamedTuple

from satchel.documents.blocks import BREAK, Block, unwrap
from satchel.documents.formats import MAX_TEXT_BYTES
from satchel.documents.readers.omissions import Omission, Omissions
from satchel.documents.refusals import too_large

MAX_SHEETS = 100
MAX_ROWS = 50_000  # that are not empty, in all sheets
MAX_COLUMNS = 200

_UNHIDE = "Unhide any that the learner needs."
HIDDEN_SHEET = Omission("hidden sheet", "hidden sheets", _UNHIDE)
HIDDEN_CELL = Omission("cell in a hidden row or column", "cells in hidden rows or columns", _UNHIDE)
UNCALCULATED = Omission(
    "formula with no saved result",
    "formulas with no saved result",
    "Open the file in a spreadsheet program and save it again.",
    "given as typed",
)
FAR_CELL = Omission(
    f"cell beyond column {MAX_COLUMNS}",
    f"cells beyond column {MAX_COLUMNS}",
    "Move them to a sheet of their own.",
)

_LONGEST_REPEATED = 100  # characters of a merged cell
_HEADER_ROWS = 30  # among which the header is looked for
_NUMBER = re.compile(r"[^\w]*\d[\d\W]*")


class MergedRange(NamedTuple):
    """Counted from 1, with both ends."""

    left: int
    top: int
    right: int
    bottom: int


class _Line(NamedTuple):
    number: int
    cells: list[str]
    width: int  # how many of them are filled


class Grid:
    """One sheet. Only filled cells are held, since a file may state a million empty ones."""

    def __init__(self, name: str, omissions: Omissions) -> None:
        self.name = name
        self.merged: list[MergedRange] = []
        self.asides: list[Block] = []  # text boxes and pictures
        self.rows: dict[int, dict[int, str]] = {}
        self.characters = 0
        self._omissions = omissions

    def put(self, row: int, column: int, text: str) -> None:
        if not (text := unwrap(text)):
            return
        if column > MAX_COLUMNS:
            self._omissions.add(FAR_CELL)
            return
        self.rows.setdefault(row, {})[column] = text
        self.characters += len(text) + len(" | ")
        _check_size(len(self.rows), self.characters)

    def blocks(self) -> Iterator[Block]:
        lines = self._lines()
        first = lines[0].number if lines else None
        if lines or self.asides:
            yield Block(self.name, "heading", 1, anchor=first)
        for table in _tables(lines):
            yield from _table_blocks(table)
        if self.asides:
            yield from (BREAK, *self.asides)

    def _lines(self) -> list[_Line]:
        columns = sorted({column for cells in self.rows.values() for column in cells})
        numbers = sorted(self.rows)
        for area in self.merged:
            self._spread(area, numbers, columns)
        return [
            _Line(number, [cells.get(column, "") for column in columns], len(cells))
            for number in numbers
            if (cells := self.rows[number])
        ]

    def _spread(self, area: MergedRange, numbers: list[int], columns: list[int]) -> None:
        """Write a merged cell into all that it covers, so that each row can be read alone."""
        cells = self.rows.get(area.top, {})
        text = cells.get(area.left, "")
        if not 0 < len(text) <= _LONGEST_REPEATED:
            return
        down = numbers[bisect_left(numbers, area.top) : bisect_right(numbers, area.bottom)]
        is_title = len(cells) == 1
        across = [area.left] if is_title else [n for n in columns if area.left <= n <= area.right]
        for row, column in product(down, across):
            if column not in self.rows[row]:
                self.put(row, column, text)
            elif (row, column) != (area.top, area.left):
                return  # ranges that overlap could be walked without end


def sheet_blocks(grids: Iterable[Grid]) -> Iterator[Block]:
    rows = characters = 0
    for count, grid in enumerate(grids, 1):
        if count > MAX_SHEETS:
            raise too_large(f"{MAX_SHEETS} sheets")
        yield from grid.blocks()
        rows, characters = rows + len(grid.rows), characters + grid.characters
        _check_size(rows, characters)


def _check_size(rows: int, characters: int) -> None:
    if rows > MAX_ROWS:
        raise too_large(f"{MAX_ROWS:,} rows")
    if characters > MAX_TEXT_BYTES:
        raise too_large(f"{MAX_TEXT_BYTES:,} characters")


def _tables(lines: Sequence[_Line]) -> Iterator[Sequence[_Line]]:
    """After an empty row, words that stand under numbers head another table."""
    start, last, gap = 0, None, None
    for index, line in enumerate(lines):
        if gap is None and index and line.number > lines[index - 1].number + 1:
            gap = index
        if line.width > 1:
            if gap and last and _heads_another(line, last):
                yield lines[start:gap]
                start = gap
            last, gap = line, None
    if lines:
        yield lines[start:]


def _heads_another(line: _Line, last: _Line) -> bool:
    pairs = zip(last.cells, line.cells, strict=True)
    under_number = any(cell and _NUMBER.fullmatch(above) for above, cell in pairs)
    return under_number and not any(map(_NUMBER.fullmatch, line.cells))


def _table_blocks(lines: Sequence[_Line]) -> Iterator[Block]:
    """Titles and remarks above the header are narrower than the table."""
    usual = median_high([line.width for line in lines if line.width > 1] or [1])
    start = next((n for n, line in enumerate(lines[:_HEADER_ROWS]) if line.width * 2 > usual), 0)
    for line in lines[:start]:
        yield Block(" | ".join(filter(None, line.cells)), anchor=line.number)
    lines = lines[start:]
    margin = min(next(n for n, cell in enumerate(line.cells) if cell) for line in lines)
    texts = [" | ".join(line.cells[margin:]).removeprefix(" ").rstrip("| ") for line in lines]
    depth = _header_depth(lines[0])
    # The header never ends a passage.
    yield Block("\n".join(texts[: depth + 1]), "row", anchor=lines[0].number)
    header = "\n".join(texts[:depth])
    for line, text in zip(lines[depth + 1 :], texts[depth + 1 :], strict=True):
        yield Block(text, "row", header=header, anchor=line.number)


def _header_depth(first: _Line) -> int:
    """A name that stands over several columns leaves it to the next row to tell them apart."""
    if first.width == 1 or all(_NUMBER.fullmatch(cell) for cell in first.cells if cell):
        return 0
    return 2 if any(left and left == right for left, right in pairwise(first.cells)) else 1
