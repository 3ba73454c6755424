"""The text layer of a PDF's page: characters as lines with their place, size and superscripts."""

import ctypes
import math
import unicodedata
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median_high
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from satchel.documents.readers import notation
from satchel.documents.readers.layout import Line

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_BREAK_HYPHENS = "\x02\ufffe"  # PDFium's marks for a hyphen that ends a line
_MARGIN = 0.12  # of the page's height


class _Glyph(NamedTuple):
    text: str
    x: float
    y: float
    size: float
    after: str  # the white space before it


def page_lines(
    text: pdfium.PdfTextPage, page: int, box: tuple[float, float, float, float]
) -> list[Line]:
    """In the order that they were drawn, which typesetters make the reading order."""
    rows: list[list[_Glyph]] = []
    for glyph in _glyphs(text):
        if rows and _continues(rows[-1][-1], glyph):
            rows[-1].append(glyph)
        else:
            rows.append([glyph])
    return [_line(row, page, box[1], box[3]) for row in rows]


def _glyphs(text: pdfium.PdfTextPage) -> Iterator[_Glyph]:
    x, y, matrix, handle = ctypes.c_double(), ctypes.c_double(), raw.FS_MATRIX(), text.raw
    space = ""
    for index in range(text.count_chars()):
        character = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        if character.isspace():
            space += character
        elif character >= " " or character in _BREAK_HYPHENS:
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
            raw.FPDFText_GetMatrix(handle, index, matrix)
            size = abs(raw.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
            breaks = character in _BREAK_HYPHENS
            yield _Glyph("-" if breaks else character, x.value, y.value, size, space)
            space = "\n" if breaks else ""


def _continues(last: _Glyph, glyph: _Glyph) -> bool:
    """PDFium also starts a new line for a superscript, and again after it."""
    size = max(last.size, glyph.size)
    beside = abs(glyph.y - last.y) < 0.7 * size and -size < glyph.x - last.x < 2 * size
    return beside or "\n" not in glyph.after


def _line(row: list[_Glyph], page: int, foot: float, head: float) -> Line:
    size = median_high(glyph.size for glyph in row)
    if max(row, key=lambda glyph: glyph.size) is row[0] and len(row) < 5:
        size = row[0].size  # in a short formula the scripts may outnumber the base
    baseline = median_high(glyph.y for glyph in row if glyph.size >= size)

    def height(glyph: _Glyph) -> int:
        shift = glyph.y - baseline
        if glyph.size > 0.9 * size or not 0.08 * size < abs(shift) < 0.7 * size:
            return 0
        return 1 if shift > 0 else -1

    text, last = "", row[0]
    for level, glyphs in groupby(row, height):
        stretch = ""
        for glyph in glyphs:
            apart = " " in glyph.after or (glyph.after and glyph.x - last.x > 0.75 * last.size)
            stretch += " " + glyph.text if apart else glyph.text
            last = glyph
        if level:
            stretch = (notation.raised_in_prose if level > 0 else notation.lowered)(stretch)
        text += stretch
    # Where wchar_t has 16 bits, a character beyond them comes as two.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return Line(
        notation.spaced(text).translate(_LIGATURES).strip(),
        page,
        left=row[0].x,
        right=row[-1].x + size / 2,
        baseline=baseline,
        size=round(size, 1),
        in_margin=min(head - baseline, baseline - foot) < _MARGIN * (head - foot),
        tabular=sum(b.x - a.x > 2.5 * size for a, b in pairwise(row)) > 1 and row[-1].text != "-",
    )
