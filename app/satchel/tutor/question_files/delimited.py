"""The rows of a CSV or TSV file of questions."""

from collections import Counter
from collections.abc import Iterable, Iterator

from satchel.documents.readers.sheets import delimited
from satchel.documents.readers.sheets.delimited import DelimitedRow
from satchel.documents.readers.sheets.grids import MAX_COLUMNS
from satchel.tutor.question_files.rows import Sheet, SheetRow, find_header

_UNCLOSED = 'A cell opens with " and is not closed. Close it, and write a " inside it as "".'


def read_delimited(text: str) -> Sheet:
    declared, text = delimited.declared_separator(text)
    separator = declared or likeliest_separator(text)
    return Sheet(split_rows(text, separator), separator=separator)


def likeliest_separator(text: str) -> str:
    """The one that gives a header, or else the most rows of one width."""

    def fit(separator: str) -> tuple[int, int]:
        rows = list(_as_sheet_rows(delimited.first_rows(text, separator)))
        if header := find_header(rows):
            return len(header[1].used), 0
        widths = Counter(sum(bool(cell.strip()) for cell in row.cells) for row in rows)
        return 0, max((count for width, count in widths.items() if width > 1), default=0)

    best = max(delimited.SEPARATORS, key=fit)
    return best if any(fit(best)) else ","


def split_rows(text: str, separator: str) -> Iterator[SheetRow]:
    return _as_sheet_rows(delimited.split_rows(text, separator))


def _as_sheet_rows(rows: Iterable[DelimitedRow]) -> Iterator[SheetRow]:
    return (SheetRow(row.line, row.cells[:MAX_COLUMNS], _UNCLOSED * row.unclosed) for row in rows)
