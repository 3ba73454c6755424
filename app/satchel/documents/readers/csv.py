"""A table in a text file, with any of the usual separators."""

import re
from collections.abc import Iterator

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.locations import place
from satchel.documents.readers.omissions import Omission, Omissions
from satchel.documents.readers.sheets import delimited
from satchel.documents.readers.sheets.grids import Grid, sheet_blocks

_UNCLOSED = Omission(
    "row with an unclosed quote",
    "rows with an unclosed quote",
    'Close the cell, and write a " inside it as "".',
    "cut at every separator",
)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # which Excel shows without the marks


def read(file: CourseFile) -> Iterator[Block]:
    if file.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):  # a workbook that was renamed
        from satchel.documents.readers import xlsx

        yield from xlsx.read(file)
        return
    declared, text = delimited.declared_separator(file.text())
    omissions = Omissions()
    grid = Grid("", omissions)
    for row in delimited.split_rows(text, declared or _likeliest_separator(text)):
        number = row.number - bool(declared)
        omissions.place = place("row", number)
        omissions.add(_UNCLOSED, count=row.unclosed)
        for column, cell in enumerate(row.cells, 1):
            kept = _KEPT_AS_TEXT.fullmatch(cell)
            grid.put(number, column, omissions.legible(kept[1] if kept else cell))
    yield from sheet_blocks([grid])
    omissions.report(file.warn)


def _likeliest_separator(text: str) -> str:
    """The one that parts the most rows. Commas in a few rows of a list part nothing."""

    def parted(separator: str) -> int:
        rows = delimited.first_rows(text, separator)
        count = sum(len(row.cells) > 1 and not row.unclosed for row in rows)
        in_prose = all(cell[:1] == " " for row in rows for cell in row.cells[1:])
        return 0 if separator in ",;" and in_prose and count * 2 <= len(rows) else count

    return max(delimited.SEPARATORS, key=lambda each: (parted(each), each != ","))
