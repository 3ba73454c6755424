"""The cells of an XLSX file, as the text that the teacher typed."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock

from satchel.documents.blocks import clean
from satchel.documents.readers import notation
from satchel.documents.readers.archive import Archive
from satchel.documents.refusals import FileFault, damaged, too_large
from satchel.tutor.question_files.cells import turned_into_date
from satchel.tutor.question_files.rows import MAX_COLUMNS, MAX_ROWS, Sheet, SheetRow

MAX_SHEETS = 100

_LAST_ROW = 1 << 20
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".emf", ".wmf", ".bmp", ".tif", ".tiff")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_UNCALCULATED = "holds a formula with no saved result. Open the file in Excel and save it again."
_ASKS_WHEN = re.compile(
    r"(?i)^\W*(?:when (?:is|was|were|did|does|do|will)|wann|cuándo)\b"
    r"|\b(?:what|which) (?:day|time)\b|\b(?:date|datum|fecha)\b"
)
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([$£€¥])|\[[^\]]*\]|[_*].')
_ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-Fa-f]_")
_FIRST_YEAR_FILLED_IN = 2000  # a spreadsheet makes 1/2 a date of the year in which it is typed
_MONTHS = "January February March April May June July August September October November December"


def read_workbook(data: bytes) -> list[Sheet]:
    try:
        has_formulas = _check_archive(data)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of styles and such
            return _sheets(data, has_formulas)
    except FileFault:
        raise
    except Exception as error:  # parsers fail on bad bytes in more ways than they document
        raise damaged("it cannot be parsed") from error


def _check_archive(data: bytes) -> bool:
    """Hold it to the limits of any archive, which openpyxl does not. Says if it has formulas."""
    archive, has_formulas = Archive(data), False
    if "xl/workbook.xml" not in archive:
        raise FileFault(
            "unsupported", "the file is no Excel workbook. Save it as .xlsx, .csv or plain text."
        )
    for name in zipfile.ZipFile(io.BytesIO(data)).namelist():
        part = archive.read(name)
        if not name.lower().endswith(_PICTURES):
            if b"<!ENTITY" in part.replace(b"\0", b""):
                raise damaged("it uses XML entities, which are not expanded")
            has_formulas |= bool(_FORMULA.search(part))
    return has_formulas


def _sheets(data: bytes, has_formulas: bool) -> list[Sheet]:
    def opened(results: bool) -> Any:
        file = io.BytesIO(data)
        return load_workbook(
            file, read_only=True, data_only=results, keep_links=False, rich_text=True
        )

    # One reading gives the results of formulas, and only another says which cells have one.
    with closing(opened(True)) as book, closing(opened(False) if has_formulas else book) as source:
        shown = [each for each in book.worksheets if each.sheet_state == "visible"]
        if len(shown) > MAX_SHEETS:
            raise too_large(f"{MAX_SHEETS} sheets")
        sheets, left = [], MAX_ROWS
        for each in shown:
            sheets.append(Sheet(_rows(each, source[each.title]), name=each.title))
            if (left := left - len(sheets[-1].rows)) < 0:
                raise too_large(f"{MAX_ROWS:,} rows")
    return [each for each in sheets if each.rows]


def _rows(results: Any, source: Any) -> Iterator[SheetRow]:
    for each in (results, source):
        each.reset_dimensions()  # some programs state a wrong size
    sources = None if source is results else source.iter_rows()
    for line, row in enumerate(results.iter_rows(), 1):
        if line > _LAST_ROW:  # openpyxl makes up every row before a far one
            raise too_large(f"{MAX_ROWS:,} rows")
        typed = next(sources) if sources else row
        if not row:
            continue
        cells = row[:MAX_COLUMNS]
        texts = [_text(each) for each in cells]
        asks_when = any(map(_ASKS_WHEN.search, texts))
        doubts = {}
        for column, cell in enumerate(cells):
            if cell.value is None and typed[column].data_type == "f" and cell.data_type != "str":
                doubts[column] = f"Cell {cell.coordinate} {_UNCALCULATED}"
            elif _may_be_mistaken(cell, asks_when):
                doubts[column] = turned_into_date(f"Cell {cell.coordinate}", texts[column])
        if doubts or "".join(texts).strip():
            yield SheetRow(line, texts, doubts=doubts)


def _may_be_mistaken(cell: Any, asks_when: bool) -> bool:
    """Whether a date or time may have been typed as a fraction, a range or a ratio."""
    if isinstance(cell.value, date):
        whole = all(part in _LITERAL.sub("", cell.number_format).lower() for part in "dy")
        return not (whole and (asks_when or cell.value.year < _FIRST_YEAR_FILLED_IN))
    return isinstance(cell.value, time | timedelta) and not asks_when


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value)
        case int() | float():
            return _number(value, cell.number_format or "")
        case date():
            day = f"{value.day} {_MONTHS.split()[value.month - 1]} {value.year}"
            timed = isinstance(value, datetime) and value.time() != time()
            return f"{day} {value:%H:%M}" if timed else day
        case time():
            return f"{value.hour}:{value:%M:%S}".removesuffix(":00")
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        case CellRichText():
            value = "".join(map(_run, value))
    return clean(_ESCAPED_CONTROL.sub("", str(value)))


def _run(run: str | TextBlock) -> str:
    """A raised 3 after 10 must not make 103."""
    position = None if isinstance(run, str) else run.font.vertAlign
    shift = {"superscript": notation.raised, "subscript": notation.lowered}.get(position or "", str)
    return shift(str(run))


def _number(value: float, number_format: str) -> str:
    """With all its digits, as a percentage or fraction if shown as one, and with any unit."""
    pattern = number_format.partition(";")[0]
    bare = _LITERAL.sub("", pattern)
    exact = Decimal(f"{value:.15g}") if isinstance(value, float) else Decimal(value)
    if "%" in bare:
        return f"{(exact * 100).normalize():f}%"
    if re.search(r"[?#]/[?#\d]", bare):
        fraction = Fraction(exact).limit_denominator(1000)
        if abs(fraction - Fraction(exact)) < 1e-9:
            return str(fraction)
    digits = f"{exact.normalize():f}" if -10 < exact.adjusted() < 21 else f"{value:.15g}"
    if re.fullmatch("0+", bare):
        digits = digits.zfill(len(bare))
    first_digit = re.search(r"[0#?]|General", _LITERAL.sub(lambda m: " " * len(m[0]), pattern))
    before = after = ""
    for literal in _LITERAL.finditer(pattern):
        text = "".join(filter(None, literal.groups()))
        if first_digit and literal.start() < first_digit.start():
            before += text
        else:
            after += text
    return f"{before.strip()}{digits} {after.strip()}".strip()
