"""OpenDocument spreadsheets, which store each value both raw and as it is shown."""

from collections.abc import Iterator

from odfdo import Element

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.readers.office.odf import OpenDocument, is_covered, rows_of, tag_of
from satchel.documents.readers.office.odf_styles import count, value
from satchel.documents.readers.omissions import STRUCK
from satchel.documents.readers.sheets import grids
from satchel.documents.readers.sheets.grids import MAX_COLUMNS, Grid, MergedRange

_RAW = ("string-value", "date-value", "time-value", "boolean-value", "value")


def read(file: CourseFile) -> Iterator[Block]:
    document = OpenDocument(file.data, "spreadsheet")
    yield from grids.sheet_blocks(_grids(document))
    document.omissions.report(file.warn)


def _grids(document: OpenDocument) -> Iterator[Grid]:
    for table in document.body.get_elements("table:table"):
        grid = Grid(value(table, "table:name"), document.omissions)
        document.omissions.place = f"sheet {grid.name}"
        settings = document.styles.settings("table", value(table, "table:style-name"))
        if settings.get("table:display") == "false":
            document.omissions.add(grids.HIDDEN_SHEET)
            continue
        for shapes in table.get_elements("table:shapes"):
            grid.asides += document.blocks_in(shapes)
        _fill(grid, document, table)
        yield grid


def _fill(grid: Grid, document: OpenDocument, table: Element) -> None:
    """Repeats are counted and not walked, since empty ones run to the end of the sheet."""
    columns = [
        column
        for column in table.get_elements(".//table:table-column")[:MAX_COLUMNS]
        for _ in range(min(count(column, "table:number-columns-repeated"), MAX_COLUMNS))
    ]
    top = 1
    for row in rows_of(table):
        left, down = 1, count(row, "table:number-rows-repeated")
        for cell in row.children:
            across, column = count(cell, "table:number-columns-repeated"), columns[left - 1 : left]
            if text := "" if is_covered(cell) else _text(grid, document, cell, [row, *column]):
                kept = range(left, min(left + across, MAX_COLUMNS + 1))
                document.omissions.add(grids.FAR_CELL, count=(across - len(kept)) * down)
                for number in range(top, top + down) if kept else ():
                    for each in kept:
                        grid.put(number, each, text)
                wide, tall = (count(cell, f"table:number-{s}-spanned") for s in ("columns", "rows"))
                if wide * tall > 1:
                    grid.merged.append(MergedRange(left, top, left + wide - 1, top + tall - 1))
            left += across
        top += down


def _text(grid: Grid, document: OpenDocument, cell: Element, lines: list[Element]) -> str:
    """`lines` are its row and its column, which may hide it or give it their style."""
    paragraphs: list[Block] = []
    for child in cell.children:
        (grid.asides if tag_of(child).startswith("draw:") else paragraphs).extend(
            document.blocks(child)
        )
    text = " ".join(block.text for block in paragraphs)
    if cell.get_element("text:p") is None:
        text = next(filter(None, (value(cell, f"office:{key}") for key in _RAW)), "")
        if not text and (formula := value(cell, "table:formula")):
            document.omissions.add(grids.UNCALCULATED, text := formula.removeprefix("of:"))
    if not text.strip():
        return ""
    if any(value(line, "table:visibility") in ("collapse", "filter") for line in lines):
        document.omissions.add(grids.HIDDEN_CELL)
        return ""
    inherited = (value(line, "table:default-cell-style-name") for line in lines)
    key = value(cell, "table:style-name") or next(filter(None, inherited), "")
    settings = document.styles.settings("table-cell", key)
    if settings.get("style:text-line-through-style", "none") != "none":
        document.omissions.add(STRUCK, text)
        return ""
    return document.omissions.legible(text, settings.get("font", ""))
