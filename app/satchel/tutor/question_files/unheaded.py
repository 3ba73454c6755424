"""Finding the questions and answers in a table that has no header."""

import re
from collections import Counter
from collections.abc import Sequence

from satchel.documents.refusals import FileFault
from satchel.tutor.question_files.rows import SheetRow

_ASKS = re.compile(r"[?\uff1f\u061f]|___")
_SUM = re.compile(r"\d ?[+*=\u00d7\u00f7] ?\d")


def without_titles(rows: list[SheetRow]) -> list[SheetRow]:
    for position, row in enumerate(rows):
        if len(_filled(row)) > 1 or _ASKS.search("".join(row.cells)):
            return rows[position:]
    raise _in_doubt()


def question_and_answer(rows: Sequence[SheetRow]) -> tuple[int, int]:
    """Their columns. Raises `FileFault` unless there are two, and one of them reads as asking."""
    shapes = Counter(shape for row in rows if len(shape := _filled(row)) > 1)
    columns = min(shapes, key=lambda shape: (-shapes[shape], len(shape)), default=())
    if len(columns) == 3 and all(_is_count(row.cell(columns[0])) for row in rows[1:] or rows):
        columns = columns[1:]
    if len(columns) != 2:
        raise _in_doubt()
    left, right = columns
    asks_left, asks_right = (sum(bool(_ASKS.search(r.cell(n))) for r in rows) for n in columns)
    if asks_right * 2 >= len(rows) and not asks_left:
        return right, left
    questions = sum(_reads_as_question(row.cell(left), row.cell(right)) for row in rows)
    if questions * 2 >= len(rows) and asks_left >= asks_right:
        return left, right
    raise _in_doubt()


def opens_with_unknown_header(rows: Sequence[SheetRow], question: int) -> bool:
    first, *rest = (_reads_as_question(row.cell(question)) for row in rows)
    return bool(rest) and all(rest) and not first


def _filled(row: SheetRow) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(row.cells) if cell.strip())


def _is_count(cell: str) -> bool:
    return cell.rstrip(".").isdigit()


def _reads_as_question(text: str, answer: str = "") -> bool:
    wordy = len(text.split()) > 2 and len(text) > len(answer)
    return wordy or bool(_ASKS.search(text) or _SUM.search(text))


def _in_doubt() -> FileFault:
    return FileFault(
        "unsupported",
        "no row names a question and an answer column, and the cells leave a doubt."
        ' Head one column "Question" and another "Answer".',
    )
