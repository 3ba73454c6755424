"""Tables as one line per row."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from satchel.documents.blocks import Block, unwrap
from satchel.documents.sizes import TARGET, size

Cell = Sequence[Block]

MAX_SPAN = 50


def table_blocks(rows: Iterable[Sequence[Cell]], *, headed: bool = True) -> Iterator[Block]:
    """If `headed`, the first row is the header. A merged cell is given once, then as empty ones."""
    header = None
    for layout, stretch in groupby(rows, _is_layout):
        if layout:
            yield from (block for row in stretch for cell in row for block in cell)
        elif lines := [line for row in stretch if (line := _line(row))]:
            # The header never ends a passage, and a small table is not cut at all.
            together = len(lines) if size("\n".join(lines)) <= TARGET else 2
            yield Block("\n".join(lines[:together]), "row", header=header or "")
            header = header or (lines[0] if headed else "")
            yield from (Block(line, "row", header=header) for line in lines[together:])


def _is_layout(row: Sequence[Cell]) -> bool:
    """A box or a page's columns, not data."""
    return len(row) == 1 or any(
        len(cell) > 1 and any(block.kind in ("heading", "code") for block in cell) for cell in row
    )


def _line(row: Sequence[Cell]) -> str:
    cells = (" ".join(block.text for block in cell) for cell in row)
    return unwrap(" | ".join(cells)).rstrip("| ")
