"""PDF: its outline, and its characters as lines with their place, size and superscripts."""

import ctypes
import math
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, pairwise
from statistics import median_high
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from satchel.documents.blocks import Block
from satchel.documents.formats import MAX_TEXT_BYTES, CourseFile
from satchel.documents.readers import notation
from satchel.documents.readers.layout import Bookmark, Line, page_blocks
from satchel.documents.refusals import FileFault, damaged, too_large

MAX_PAGES = 5_000

_PDFIUM = threading.Lock()  # PDFium is not thread-safe, even across documents
_STAMP = 80  # characters: a scanner's mark or a page number, laid over the picture of a page
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_BREAK_HYPHENS = "\x02\ufffe"  # PDFium's marks for a hyphen that ends a line
_MARGIN = 0.12  # of the page's height


def read(file: CourseFile) -> Iterator[Block]:
    with _PDFIUM, closing(_open(file.data, file.password)) as document:
        if len(document) > MAX_PAGES:
            raise too_large(f"{MAX_PAGES:,} pages")
        pages = _pages(document)
        outline = list(_outline(document))
    return page_blocks(pages, outline)


def _open(data: bytes, password: str | None) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(data, password=password)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise FileFault(
                "protected", "the PDF is locked by DRM. Use a copy without it."
            ) from None
        if error.err_code != raw.FPDF_ERR_PASSWORD:
            raise damaged("it is cut short, or not a PDF") from None
    if not password:
        raise FileFault("locked", "the PDF is locked: password required. Give it with --password.")
    try:
        return pdfium.PdfDocument(data)  # the password may be meant for another file of the batch
    except pdfium.PdfiumError:
        raise FileFault(
            "wrong_password", "wrong password. Check the value of --password."
        ) from None


def _pages(document: pdfium.PdfDocument) -> list[list[Line]]:
    pages, characters, readable = [], 0, False
    for index in range(len(document)):
        with closing(document[index]) as page, closing(page.get_textpage()) as text:
            characters += text.count_chars()
            if characters > MAX_TEXT_BYTES:
                raise too_large(f"{MAX_TEXT_BYTES:,} characters")
            pages.append(lines := _lines(text, index + 1, page.get_bbox()))
            length = sum(len(line.text) for line in lines)
            readable = readable or length > _STAMP or (length > 0 and not _is_picture(page))
    if not readable:
        raise FileFault(
            "scan",
            "no text layer; OCR needed. The PDF looks like a scan: run it through an OCR tool "
            "such as ocrmypdf and add the result.",
        )
    return pages


def _is_picture(page: pdfium.PdfPage) -> bool:
    for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = image.get_bounds()
        if (right - left) * (top - bottom) > 0.8 * page.get_width() * page.get_height():
            return True
    return False


def _outline(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    for entry in document.get_toc():
        target = entry.get_dest()
        if target and (index := target.get_index()) is not None:
            yield Bookmark(" ".join(entry.get_title().split()), entry.level + 1, index + 1)


class _Glyph(NamedTuple):
    text: str
    x: float
    y: float
    size: float
    after: str  # the white space before it


def _lines(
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
