"""Excel: each sheet that is not hidden, with its values as the sheet shows them."""

from collections.abc import Iterable, Iterator
from datetime import date, time, timedelta
from typing import Any

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.readers.archive import Archive, office_archive
from satchel.documents.readers.descriptions import picture_blocks
from satchel.documents.readers.office import diagrams
from satchel.documents.readers.omissions import COMMENT, EMBEDDED, STRUCK, Omissions
from satchel.documents.readers.sheets import grids
from satchel.documents.readers.sheets.grids import Grid
from satchel.documents.readers.sheets.number_formats import shown_moment, shown_number
from satchel.documents.readers.sheets.workbooks import Worksheet, open_workbook
from satchel.documents.readers.trees import attribute


def read(file: CourseFile) -> list[Block]:
    archive, omissions = office_archive(file.data, "Excel", ".xlsx"), Omissions()
    with open_workbook(archive) as sheets:
        blocks = list(grids.sheet_blocks(_grids(sheets, archive, omissions)))
    omissions.report(file.warn)
    return blocks


def _grids(sheets: Iterable[Worksheet], archive: Archive, omissions: Omissions) -> Iterator[Grid]:
    for sheet in sheets:
        omissions.place = f"sheet {sheet.name}"
        if sheet.is_hidden:
            omissions.add(grids.HIDDEN_SHEET)
            continue
        grid = Grid(sheet.name, omissions)
        for row, cells in sheet.rows():
            for column, cell in enumerate(cells, 1):
                if cell.value is None and not sheet.formula(cell):
                    continue
                if row in sheet.hidden_rows or column in sheet.hidden_columns:
                    omissions.add(grids.HIDDEN_CELL)
                else:
                    grid.put(row, column, _text(sheet, cell, omissions))
        grid.merged, grid.asides = sheet.merged, list(_asides(archive, sheet.part, omissions))
        yield grid


def _text(sheet: Worksheet, cell: Any, omissions: Omissions) -> str:
    if formula := sheet.formula(cell):
        omissions.add(grids.UNCALCULATED, cell.coordinate)
        return formula
    match value := cell.value:
        case bool():
            shown = str(value).upper()
        case int() | float():
            shown = shown_number(value, cell.number_format or "")
        case date() | time() | timedelta():
            shown = shown_moment(value, cell.number_format) if cell.has_style else str(value)
        case _:
            return sheet.text(cell, omissions)
    return sheet.text(cell, omissions, shown)


def _asides(archive: Archive, sheet: str, omissions: Omissions) -> Iterator[Block]:
    """What lies on top of the cells. A chart is passed over, since the cells hold its values."""
    for part in archive.links(sheet, "comments").values():
        omissions.add(COMMENT, count=len(archive.xml(part).findall(".//{*}comment")))
    omissions.add(EMBEDDED, count=len(archive.links(sheet, "oleObject")))
    for part in archive.links(sheet, "drawing").values():
        drawing = archive.xml(part)
        for fallback in list(drawing.iter("{*}Fallback")):
            fallback.clear()
        omissions.add(STRUCK, count=diagrams.struck_runs(drawing))
        yield from (Block(diagrams.drawing_text(shape)) for shape in drawing.iter("{*}sp"))
        for about in drawing.iterfind(".//{*}pic/*/{*}cNvPr"):
            yield from picture_blocks(attribute(about, "descr") or "", omissions)
        for diagram in archive.links(part, "diagramData").values():
            yield from diagrams.smartart_blocks(archive.xml(diagram))
