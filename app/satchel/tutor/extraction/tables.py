"""Tables as one line per row."""

from collections.abc import Iterable, Iterator, Sequence

from satchel.tutor.extraction.blocks import Block, unwrap

Cell = Sequence[Block]

MAX_SPAN = 50


def table_blocks(rows: Iterable[Sequence[Cell]]) -> Iterator[Block]:
    """The first row is the header. A merged cell is given once, then as empty cells."""
    header = ""
    for row in rows:
        if len(row) == 1 or any(block.kind == "heading" for cell in row for block in cell[1:]):
            # A box or a page layout, not data.
            yield from (block for cell in row for block in cell)
            continue
        cells = (unwrap(" ".join(block.text for block in cell)) for cell in row)
        if line := unwrap(" | ".join(cells)).rstrip("| "):
            yield Block(line, "row", header=header)
            header = header or line
