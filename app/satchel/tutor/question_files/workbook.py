"""The cells of an XLSX file, as the text that the teacher typed."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from satchel.documents.readers.archive import Archive
from satchel.documents.readers.omissions import Omissions
from satchel.documents.readers.sheets.grids import MAX_COLUMNS, MAX_ROWS
from satchel.documents.readers.sheets.number_formats import MONTHS, bare, exact_number
from satchel.documents.readers.sheets.workbooks import Worksheet, open_workbook
from satchel.documents.refusals import FileFault, damaged, too_large
from satchel.tutor.question_files.cells import turned_into_date
from satchel.tutor.question_files.rows import Sheet, SheetRow

_UNCALCULATED = "holds a formula with no saved result. Open the file in Excel and save it again."
_STRUCK = "holds struck-out text. Delete it, or remove the line through it."
_ASKS_WHEN = re.compile(
    r"(?i)^\W*(?:when (?:is|was|were|did|does|do|will)|wann|cuándo)\b"
    r"|\b(?:what|which) (?:day|time)\b|\b(?:date|datum|fecha)\b"
)
_FIRST_YEAR_FILLED_IN = 2000  # a spreadsheet makes 1/2 a date of the year in which it is typed


def read_workbook(data: bytes) -> list[Sheet]:
    sheets, left = [], MAX_ROWS
    try:
        with open_workbook(Archive(data)) as worksheets:
            for each in (each for each in worksheets if not each.is_hidden):
                sheets.append(Sheet(_rows(each), name=each.name))
                if (left := left - len(sheets[-1].rows)) < 0:
                    raise too_large(f"{MAX_ROWS:,} rows")
    except FileFault:
        raise
    except Exception as error:  # parsers fail on bad bytes in more ways than they document
        raise damaged("it cannot be parsed") from error
    return [each for each in sheets if each.rows]


def _rows(sheet: Worksheet) -> Iterator[SheetRow]:
    for line, row in sheet.rows():
        cells = row[:MAX_COLUMNS]
        texts = [_text(sheet, each) for each in cells]
        asks_when = any(map(_ASKS_WHEN.search, texts))
        doubts = {}
        for column, cell in enumerate(cells):
            if sheet.formula(cell):
                doubts[column] = f"Cell {cell.coordinate} {_UNCALCULATED}"
            elif sheet.is_struck(cell):
                doubts[column] = f"Cell {cell.coordinate} {_STRUCK}"
            elif _may_be_mistaken(cell, asks_when):
                doubts[column] = turned_into_date(f"Cell {cell.coordinate}", texts[column])
        if doubts or "".join(texts).strip():
            yield SheetRow(line, texts, doubts=doubts)


def _may_be_mistaken(cell: Any, asks_when: bool) -> bool:
    """Whether a date or time may have been typed as a fraction, a range or a ratio."""
    if isinstance(cell.value, date):
        whole = all(part in bare(cell.number_format).lower() for part in "dy")
        return not (whole and (asks_when or cell.value.year < _FIRST_YEAR_FILLED_IN))
    return isinstance(cell.value, time | timedelta) and not asks_when


def _text(sheet: Worksheet, cell: Any) -> str:
    return "" if cell.value is None else sheet.text(cell, Omissions(), _typed(cell))


def _typed(cell: Any) -> str | None:
    """None for a cell that holds text."""
    match value := cell.value:
        case bool():
            return str(value)
        case int() | float():
            return exact_number(value, cell.number_format or "")
        case date():
            day = f"{value.day} {MONTHS[value.month - 1]} {value.year}"
            timed = isinstance(value, datetime) and value.time() != time()
            return f"{day} {value:%H:%M}" if timed else day
        case time():
            return f"{value.hour}:{value:%M:%S}".removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
    return None
