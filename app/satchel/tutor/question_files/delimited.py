"""CSV and TSV. The csv module cannot go on after an unclosed quote, so cells are matched here."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from satchel.tutor.question_files.rows import MAX_COLUMNS, Sheet, SheetRow, find_header

_SEPARATORS = "\t;,|"  # the less likely one is to stand in a sentence, the earlier
_DECLARED = re.compile(r'(?i)\s*"?sep=(.)"?[,;\t ]*(?=\n)')
_SAMPLE_ROWS, _SAMPLE_CHARS = 100, 200_000
_UNCLOSED = 'A cell opens with " and is not closed. Close it, and write a " inside it as "".'


def read_delimited(text: str) -> Sheet:
    if declared := _DECLARED.match(text):
        separator, text = declared[1], "\n" * declared[0].count("\n") + text[declared.end() :]
    else:
        separator = likeliest_separator(text)
    return Sheet(split_rows(text, separator), separator=separator)


def likeliest_separator(text: str) -> str:
    """The one that gives a header, or else the most rows of one width."""

    def fit(separator: str) -> tuple[int, int]:
        rows = list(islice(split_rows(text[:_SAMPLE_CHARS], separator), _SAMPLE_ROWS))
        if header := find_header(rows):
            return len(header[1].used), 0
        widths = Counter(sum(bool(cell.strip()) for cell in row.cells) for row in rows)
        return 0, max((count for width, count in widths.items() if width > 1), default=0)

    best = max(_SEPARATORS, key=fit)
    return best if any(fit(best)) else ","


def split_rows(text: str, separator: str) -> Iterator[SheetRow]:
    end, pad = re.escape(separator), "" if separator == " " else " *+"
    cell = re.compile(rf'(?:{pad}"((?:[^"]++|"")*+)"{pad}|([^{end}\n]*+))({end}|\n|\Z)')
    cells: list[str] = []
    line, start, unclosed = 1, 0, False
    for found in cell.finditer(text):
        quoted, bare, after = found.groups()
        if len(cells) < MAX_COLUMNS:
            cells.append(bare if quoted is None else quoted.replace('""', '"').strip())
        # A cell may well begin with a quotation, as long as that ends.
        unclosed |= quoted is None and bare.lstrip().startswith('"') and bare.count('"') % 2 == 1
        if after != separator:
            if "".join(cells).strip():
                yield SheetRow(line, cells, _UNCLOSED if unclosed else "")
            line += text.count("\n", start, found.end())
            cells, start, unclosed = [], found.end(), False
