"""The structure that all formats are read into, and its size."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

# Controls, soft hyphens, zero-width spaces, surrogates and non-characters.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"
)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_NO_BREAK_SPACE = re.compile(r"[\xa0\u202f]")
_LINE_END = re.compile(r"\r{1,2}\n|[\r\v\f\x85\u2028\u2029]")
# Chinese and Japanese put no space between words, so a wrapped line must not gain one.
_UNSPACED = r"[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"
_WRAP_WITHOUT_SPACE = re.compile(rf"(?<={_UNSPACED})[ \t]*\n[ \t]*(?={_UNSPACED})")
SMALL, TARGET, LARGEST = 120, 250, 450  # tokens in a passage
_SYMBOLS = re.compile(r"[!-@\[-`{-~]")
_ALPHABETS = re.compile(r"[\x80-\u08ff\u1e00-\u206f]")  # accents, Greek, Cyrillic, Hebrew, Arabic
MAX_SPAN = 50  # columns of a merged cell


@dataclass(frozen=True, slots=True)
class Block:
    """A unit that is cut only where it cannot fit in a passage."""

    text: str
    kind: Literal["paragraph", "heading", "item", "row", "code", "break"] = "paragraph"
    level: int = 0  # of a heading
    page: int | None = None  # or slide
    header: str = ""  # of a row: its table's header
    anchor: int | None = None  # its row, cell or second: like a page, but a passage may cross it


BREAK = Block("", "break")  # ends the passage

Cell = Sequence[Block]


def clean(text: str) -> str:
    """Unify line ends and spaces, and drop what is invisible. Nothing visible is normalised."""
    text = _NO_BREAK_SPACE.sub(" ", _TERMINAL_COLOUR.sub("", text))
    return _INVISIBLE.sub("", _LINE_END.sub("\n", text))


def unwrap(text: str) -> str:
    """Put wrapped text on one line, with single spaces."""
    return " ".join(_WRAP_WITHOUT_SPACE.sub("", text).split())


def size(text: str) -> float:
    """Tokens, estimated so that every device cuts in the same places, whatever its model."""
    plain = len(text.encode("ascii", "ignore"))
    alphabetic = len(_ALPHABETS.findall(text))
    dense = len(text) - plain - alphabetic
    return (plain + len(_SYMBOLS.findall(text))) / 4 + alphabetic / 2 + dense


def table_blocks(rows: Iterable[Sequence[Cell]], *, headed: bool = True) -> Iterator[Block]:
    """A line a row, the first being the header if `headed`. Empty cells follow a merged one."""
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
