"""The characters of a page as PDFium finds them, each with its place."""

import ctypes
import math
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from satchel.documents.readers import symbols
from satchel.documents.readers.pdf_text import fonts

KASHIDA = "\u0640"  # the stroke that lengthens the join of two Arabic letters

_BREAK_HYPHENS = "\x02\ufffe"  # PDFium's marks for a hyphen that ends a line
_WORD_GAP = 0.15  # of the type's size


class Glyph(NamedTuple):
    text: str
    x: float
    y: float
    right: float
    size: float
    after: str = ""  # the white space before it

    @property
    def middle(self) -> float:
        return (self.x + self.right) / 2

    def following(self, last: "Glyph") -> "Glyph":
        """With the white space that its distance from `last` implies."""
        size = max(self.size, last.size)
        if abs(self.y - last.y) > 0.7 * size or self.x < last.x - size:
            return self._replace(after="\n")
        return self._replace(after=" " * (self.x - last.right > _WORD_GAP * size))


class Row(NamedTuple):
    """The glyphs of one line, in reading order."""

    glyphs: list[Glyph]
    right_to_left: bool = False


def page_glyphs(text: pdfium.PdfTextPage) -> Iterator[Glyph]:
    """In the order that they were drawn, which typesetters make the reading order."""
    x, y, box = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF()
    size, extent = 0.0, (math.nan, math.nan)
    handle, space, unnamed = text.raw, "", _unnamed(text)
    for index in range(text.count_chars()):
        character, breaks = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF)), False
        if index in unnamed:
            character = unnamed[index]
        elif character in _BREAK_HYPHENS:
            character, breaks = "-", True
        elif character == "\0":
            character = fonts.chart(font_name(text, index), [0], "").get(0, symbols.UNKNOWN)
        elif "\uf020" <= character <= "\uf8ff":
            character = fonts.private_symbol(character, font_name(text, index))
        if character.isspace():
            space += character
        elif character >= " ":
            raw.FPDFText_GetCharOrigin(handle, index, x, y)
            raw.FPDFText_GetLooseCharBox(handle, index, box)
            if extent != (box.top, box.bottom):  # most letters are as large as the last
                size, extent = _size(text, index), (box.top, box.bottom)
            yield Glyph(character, x.value, y.value, box.right, size, space)
            space = "\n" if breaks else ""


def _size(text: pdfium.PdfTextPage, index: int) -> float:
    raw.FPDFText_GetMatrix(text.raw, index, matrix := raw.FS_MATRIX())
    return math.hypot(matrix.c, matrix.d) * abs(float(raw.FPDFText_GetFontSize(text.raw, index)))


def font_name(text: pdfium.PdfTextPage, index: int) -> str:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(text.raw, index, name, len(name), None)
    return name.value.decode("latin-1").rpartition("+")[2]  # a subset's name has a prefix


def _unnamed(text: pdfium.PdfTextPage) -> dict[int, str]:
    """A reading for each glyph that its font gives no character for. PDFium has its bare code."""
    handle = text.raw
    by_font: dict[str, dict[int, int]] = {}
    for index in range(text.count_chars()):
        if raw.FPDFText_HasUnicodeMapError(handle, index) == 1:
            code = raw.FPDFText_GetUnicode(handle, index)
            by_font.setdefault(font_name(text, index), {})[index] = code
    readings: dict[int, str] = {}
    for font, codes in by_font.items():
        maker = " ".join(map(text.page.pdf.get_metadata_value, ("Creator", "Producer")))
        chart = fonts.chart(font, list(codes.values()), maker)
        readings |= {index: chart.get(code, symbols.UNKNOWN) for index, code in codes.items()}
    return readings
