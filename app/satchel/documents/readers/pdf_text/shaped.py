"""Lines in scripts whose glyphs are not their letters in order: Arabic, Hebrew, Indic, Thai."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise
from statistics import mode

from satchel.documents.readers.pdf_text import bidi
from satchel.documents.readers.pdf_text.glyphs import KASHIDA, Glyph, Row

_THAI_OR_LAO = re.compile("[\u0e00-\u0eff]")
_WORD_GAP, _TAB_GAP = 0.14, 0.8  # of the type's size
_MIRRORED = str.maketrans("()[]{}<>«»", ")(][}{><»«")
_OPENS = re.compile(r"(?<!\S)[(\[]\w|\w[)\]](?!\w)")
_CLOSES = re.compile(r"(?<!\S)[)\]]\w|\w[(\[](?!\w)")


def shaped_rows(clusters: Iterable[Glyph]) -> list[Row]:
    rows = [_as_seen(row) for row in _rows(clusters) if _text(row).strip()]
    gap = _TAB_GAP if _draws_spaces(rows) else _WORD_GAP
    rows = [_unstretched(_with_spaces(row, gap)) for row in rows]
    page_does = bidi.share_right_to_left("".join(map(_text, rows))) > 0.5
    typed = []
    for row in rows:
        right_to_left = bidi.runs_right_to_left(_text(row), page_does)
        order = bidi.typed_order([glyph.text for glyph in row], right_to_left)
        typed.append(([row[index] for index in order], right_to_left))
    # Some programs give a bracket's meaning, and others its shape, which here is the opposite.
    backward = " ".join(_text(row) for row, right_to_left in typed if right_to_left)
    mirrored = len(_CLOSES.findall(backward)) > len(_OPENS.findall(backward))
    return [Row(_spaced(_unmirrored(row) if rtl and mirrored else row), rtl) for row, rtl in typed]


def _rows(glyphs: Iterable[Glyph]) -> Iterator[list[Glyph]]:
    row: list[Glyph] = []
    for glyph in glyphs:
        if row and not _continues(row, glyph):
            yield row
            row = []
        row.append(glyph)
    yield row


def _continues(row: list[Glyph], glyph: Glyph) -> bool:
    """In Nastaliq, each letter of a word may stand higher than the next."""
    last, size = row[-1], max(row[0].size, glyph.size)
    climbs = abs(glyph.x - last.right) < size and abs(glyph.y - last.y) < 0.9 * size
    return climbs or abs(glyph.y - row[0].y) < 0.7 * size


def _as_seen(row: list[Glyph]) -> list[Glyph]:
    """From left to right on one baseline, with marks on their letters."""
    row = sorted(_with_marks(row), key=lambda glyph: glyph.middle)
    size = mode(glyph.size for glyph in row)
    baseline = mode(glyph.y for glyph in row if glyph.size == size)
    return [glyph._replace(y=baseline) if glyph.size == size else glyph for glyph in row]


def _draws_spaces(rows: list[list[Glyph]]) -> bool:
    """If a page does, a small gap is only the stretching of a line. TeX leaves gaps instead."""
    text = "".join(map(_text, rows))
    gaps = sum(
        b.x - a.right > _WORD_GAP * b.size and not _THAI_OR_LAO.match(b.text)
        for row in rows
        for a, b in pairwise(row)
    )
    return 2 * text.count(" ") > gaps


def _with_spaces(row: list[Glyph], gap: float) -> list[Glyph]:
    spaced: list[Glyph] = []
    edge = row[0].right
    for glyph in row:
        if spaced and glyph.x - edge > gap * glyph.size:
            spaced.append(glyph._replace(text=" ", x=edge, right=glyph.x))
        if spaced or glyph.text != " ":
            spaced.append(glyph)
        edge = max(edge, glyph.right)
    return spaced


def _unstretched(seen: list[Glyph]) -> list[Glyph]:
    """Without the kashidas inside words, which only fill the line."""
    outline = "".join(
        "_" if each.text == KASHIDA else " a"[each.text[0].isalpha()] for each in seen
    )
    filler = {
        index for run in re.finditer("(?<=a)_+(?=a)", outline) for index in range(*run.span())
    }
    return [glyph for index, glyph in enumerate(seen) if index not in filler]


def _with_marks(row: list[Glyph]) -> list[Glyph]:
    """Right to left, some programs draw a vowel point before its letter, and some after it."""
    if not any(map(_is_mark, row)):
        return row
    after, before = list(_carriers(row)), list(_carriers(row[::-1]))[::-1]
    backward = bidi.share_right_to_left(_text(row)) > 0
    carriers = min(before, after, key=_misfit) if backward else after
    return [letter._replace(text=_text([letter, *marks])) for letter, *marks in carriers]


def _carriers(row: list[Glyph]) -> Iterator[list[Glyph]]:
    """Each letter, and the marks that follow it."""
    starts = [index for index, glyph in enumerate(row) if not (index and _is_mark(glyph))]
    return (row[start:end] for start, end in pairwise([*starts, len(row)]))


def _misfit(carriers: list[list[Glyph]]) -> float:
    """How far the marks lie from their letters. A mark's ink is to the right of its origin."""
    return sum(
        abs(mark.x + 0.15 * mark.size - letter.middle) + mark.size * (letter.text == " ")
        for letter, *marks in carriers
        for mark in marks
    )


def _is_mark(glyph: Glyph) -> bool:
    kinds = ("Mn",) if glyph.right > glyph.x else ("Mn", "Mc")
    return all(unicodedata.category(each) in kinds for each in glyph.text)


def _unmirrored(row: list[Glyph]) -> list[Glyph]:
    """Only what was reversed: a glyph that has a neighbour in its own order keeps its shape."""
    forward = {
        index + step
        for index in range(len(row) - 1)
        for step in (0, 1)
        if row[index].x < row[index + 1].x <= row[index].right + 0.1 * row[index].size
    }
    return [
        glyph if index in forward else glyph._replace(text=glyph.text.translate(_MIRRORED))
        for index, glyph in enumerate(row)
    ]


def _spaced(row: list[Glyph]) -> list[Glyph]:
    """Spaces as PDFium's glyphs have them: each as a note on the glyph that follows it."""
    return [
        glyph._replace(after=" ") if index and row[index - 1].text == " " else glyph
        for index, glyph in enumerate(row)
        if glyph.text != " "
    ]


def _text(row: list[Glyph]) -> str:
    return "".join(glyph.text for glyph in row)
