"""A table as text, whether it came from a CSV file or from a workbook."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from satchel.documents.readers.sheets.grids import MAX_ROWS
from satchel.documents.refusals import too_large
from satchel.tutor.question_files.columns import Columns, named_columns

HEADER_ROWS = 30  # among which the header is looked for


@dataclass(frozen=True, slots=True)
class SheetRow:
    line: int
    cells: list[str]  # with the spaces around them
    fault: str = ""  # why the row cannot be read
    doubts: Mapping[int, str] = field(default_factory=dict)  # by column, why a cell cannot

    def cell(self, column: int) -> str:
        return self.cells[column].strip() if column < len(self.cells) else ""


class Sheet:
    """The rows that are not empty."""

    def __init__(self, rows: Iterable[SheetRow], *, name: str = "", separator: str = "") -> None:
        self.name = name  # of a workbook's sheet
        self.separator = separator  # of a text file
        self.rows = list(islice(rows, MAX_ROWS + 1))
        self.header = find_header(self.rows)

    @property
    def opens_with_header(self) -> bool:
        return self.header is not None and self.header[0] == 0

    def check_size(self) -> None:
        if len(self.rows) > MAX_ROWS:
            raise too_large(f"{MAX_ROWS:,} rows")


def find_header(rows: Iterable[SheetRow]) -> tuple[int, Columns] | None:
    """Its position among the rows, and what it says."""
    for position, row in enumerate(islice(rows, HEADER_ROWS)):
        if columns := named_columns(row.cells):
            return position, columns
    return None
