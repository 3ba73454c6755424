"""Opening an XLSX file, for course material and for questions.

openpyxl's streaming mode gives the values. Its full mode would also say what is merged or hidden,
but makes an object for every cell that a range covers. So those are looked up in the XML.
"""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from lxml import etree
from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.utils import get_column_letter, range_boundaries

from satchel.documents.blocks import clean
from satchel.documents.readers.archive import Archive
from satchel.documents.readers.office.runs import StyledRun, plain_text
from satchel.documents.readers.omissions import Omissions
from satchel.documents.readers.sheets.grids import MAX_COLUMNS, MAX_ROWS, MAX_SHEETS, MergedRange
from satchel.documents.readers.trees import Element, attribute, name
from satchel.documents.refusals import FileFault, too_large

_MAIN = "xl/workbook.xml"
_LAST_ROW = 1 << 20
_TRUE = ("1", "true")
_HEIGHTS = {"superscript": 1, "subscript": -1}
_ESCAPED_CONTROL = re.compile(r"_x00[01][0-9A-Fa-f]_")


class Worksheet:
    def __init__(self, values: Any, archive: Archive, part: str, recalculates: bool) -> None:
        self.name: str = values.title
        self.part = part
        self.is_hidden: bool = values.sheet_state != "visible"
        self.merged: list[MergedRange] = []
        self.hidden_rows: set[int] = set()
        self.hidden_columns: set[int] = set()
        self._values = values
        self._formulas: dict[str, str] = {}
        self._results: dict[str, str] = {}
        self._rich: dict[str, CellRichText] = {}  # which the streaming mode would flatten
        if not self.is_hidden:
            self._survey(archive.read(part))
        # XlsxWriter saves 0 for every formula, and asks for them to be worked out on opening.
        if recalculates and set(self._results.values()) == {"0"}:
            self._results.clear()

    def rows(self) -> Iterator[tuple[int, Sequence[Any]]]:
        self._values.reset_dimensions()  # some programs state a wrong size
        for number, row in enumerate(self._values.iter_rows(), 1):
            if number > _LAST_ROW:  # openpyxl makes up every row before a far one
                raise too_large(f"{MAX_ROWS:,} rows")
            if row:
                yield number, row

    def formula(self, cell: Any) -> str | None:
        """The cell's formula, if the file does not hold its result."""
        where = getattr(cell, "coordinate", "") if self._formulas else ""  # a gap has none
        return None if where in self._results else self._formulas.get(where)

    def text(self, cell: Any, omissions: Omissions, shown: str | None = None) -> str:
        """Its text, or what is `shown` for its number, as its fonts make it look."""
        return clean(plain_text(self._runs(cell, shown), omissions))

    def is_struck(self, cell: Any) -> bool:
        """In whole or in part."""
        return cell.value is not None and any(run.struck for run in self._runs(cell, None))

    def _runs(self, cell: Any, shown: str | None) -> list[StyledRun]:
        value = self._rich.get(cell.coordinate, cell.value) if shown is None else shown
        pieces = value if isinstance(value, CellRichText) else [str(value)]
        return [_run(piece, cell.font) for piece in pieces]

    def _survey(self, xml: bytes) -> None:
        tags, row = ("{*}row", "{*}col", "{*}mergeCell"), 0
        for _, element in etree.iterparse(io.BytesIO(xml), tag=tags, resolve_entities=False):
            hidden = element.get("hidden") in _TRUE
            if name(element) == "row":
                row = int(element.get("r", row + 1))
                if hidden:
                    self.hidden_rows.add(row)
                if next(element.iter("{*}f", "{*}r"), None) is not None:
                    for column, cell in enumerate(element, 1):
                        self._note(cell, cell.get("r") or f"{get_column_letter(column)}{row}")
            elif name(element) == "mergeCell":
                sides = range_boundaries(element.get("ref", "A1"))
                self.merged.append(MergedRange._make(side or 1 for side in sides))
            elif hidden:
                last = min(int(element.get("max", 0)), MAX_COLUMNS)
                self.hidden_columns.update(range(int(element.get("min", 1)), last + 1))
            element.clear()

    def _note(self, cell: Element, where: str) -> None:
        if (inline := cell.find("{*}is[{*}r]")) is not None:
            self._rich[where] = CellRichText.from_tree(inline)  # type: ignore[arg-type]
        if (formula := cell.findtext("{*}f")) is not None:
            # A cell that shares its neighbour's formula stores none.
            self._formulas[where] = f"={formula or '…'}"
            result = cell.findtext("{*}v")
            if result or (result == "" and cell.get("t") == "str"):
                self._results[where] = result


@contextmanager
def open_workbook(archive: Archive) -> Iterator[list[Worksheet]]:
    if _MAIN not in archive:
        raise FileFault(
            "unsupported", "the file is no Excel workbook. Save it as .xlsx, .csv or plain text."
        )
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # of styles and such
        closing(
            load_workbook(
                archive.for_library(),
                read_only=True,
                data_only=True,
                keep_links=False,
                rich_text=True,
            )
        ) as book,
    ):
        if sum(each.sheet_state == "visible" for each in book.worksheets) > MAX_SHEETS:
            raise too_large(f"{MAX_SHEETS} sheets")
        main, parts = archive.xml(_MAIN), archive.links(_MAIN, "worksheet")
        keys = {each.get("name"): attribute(each, "id") or "" for each in main.iter("{*}sheet")}
        recalculates = attribute(main.find("{*}calcPr"), "fullCalcOnLoad") in _TRUE
        yield [
            Worksheet(each, archive, parts[keys[each.title]], recalculates)
            for each in book.worksheets
        ]


def _run(piece: str | TextBlock, cell_font: Any) -> StyledRun:
    font = cell_font if isinstance(piece, str) else piece.font
    family = (font.name if isinstance(piece, str) else font.rFont) or ""
    text = _ESCAPED_CONTROL.sub("", str(piece))
    return StyledRun(text, family, _HEIGHTS.get(font.vertAlign or "", 0), bool(font.strike))
