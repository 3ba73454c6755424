"""CSV and TSV. The csv module cannot go on after an unclosed quote, so cells are matched here."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

SEPARATORS = "\t;,|"  # the less likely one is to stand in a sentence, the earlier

_DECLARED = re.compile(r'(?i)\s*"?sep=(.)"?[,;\t ]*(?=\n)')
_SAMPLE_ROWS, _SAMPLE_CHARS = 100, 200_000


class DelimitedRow(NamedTuple):
    number: int  # as a spreadsheet counts
    line: int  # as an editor counts
    cells: list[str]  # with the spaces around them
    unclosed: bool  # a cell opens with a quote that never ends


def declared_separator(text: str) -> tuple[str | None, str]:
    """The one in Excel's line `sep=;`, if there is one, and the text with that line blank."""
    if declared := _DECLARED.match(text):
        return declared[1], "\n" * declared[0].count("\n") + text[declared.end() :]
    return None, text


def first_rows(text: str, separator: str) -> list[DelimitedRow]:
    """Enough to judge the separator by."""
    return list(islice(split_rows(text[:_SAMPLE_CHARS], separator), _SAMPLE_ROWS))


def split_rows(text: str, separator: str) -> Iterator[DelimitedRow]:
    """Those that are not empty."""
    end, pad = re.escape(separator), "" if separator == " " else " *+"
    cell = re.compile(rf'(?:{pad}"((?:[^"]++|"")*+)"{pad}|([^{end}\n]*+))({end}|\n|\Z)')
    cells: list[str] = []
    number, line, start, unclosed = 1, 1, 0, False
    for found in cell.finditer(text):
        quoted, bare, after = found.groups()
        cells.append(bare if quoted is None else quoted.replace('""', '"').strip())
        # A cell may well begin with a quotation, as long as that ends.
        unclosed |= quoted is None and bare.lstrip().startswith('"') and bare.count('"') % 2 == 1
        if after != separator:
            if "".join(cells).strip():
                yield DelimitedRow(number, line, cells, unclosed)
            number, line = number + 1, line + text.count("\n", start, found.end())
            cells, start, unclosed = [], found.end(), False
