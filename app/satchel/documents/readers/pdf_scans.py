"""The pages of a PDF whose words are drawn and not written: telling them, and rendering them."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING

import pypdfium2 as pdfium
from pypdfium2 import raw

from satchel.documents.readers.layout import Line
from satchel.documents.scans.pages import PAGE_PIXELS

if TYPE_CHECKING:
    from PIL.Image import Image

_STAMP = 80  # characters: a scanner's mark or a page number, laid over the picture of a page
_NOTICE = 400  # characters: a library's notice in the margins
_WORD = 5  # letters, which is more than "Page 3" has
_HALF_WAY = 200  # points: above the lower margin of any common page, and below its upper one
_DPI = 300


def is_scan(page: pdfium.PdfPage, lines: list[Line]) -> bool:
    """Whether it has next to no text, and a picture or outlines that may hold more."""
    if not _is_sparse(lines) or any(map(_is_hidden, _objects(page, raw.FPDF_PAGEOBJ_TEXT))):
        return False  # hidden text is what another OCR tool has read
    # A title or caption makes it likelier that the rest is a figure.
    cover, segments = (0.25, 1000) if _has_words(lines) else (0.02, 100)
    paths = _objects(page, raw.FPDF_PAGEOBJ_PATH)
    return _cover(page) > cover or sum(map(raw.FPDFPath_CountSegments, paths)) > segments


def is_stamp(page: pdfium.PdfPage, lines: list[Line]) -> bool:
    """Whether the text of a scanned page is worth nothing by itself."""
    return not _has_words(lines) or _cover(page) > 0.8


def picture_of(page: pdfium.PdfPage) -> "Image":
    """Without the text layer, which is read exactly and must not be read twice."""
    for text in _objects(page, raw.FPDF_PAGEOBJ_TEXT):
        raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    width, height = page.get_size()
    scale = min(_DPI / 72, math.sqrt(PAGE_PIXELS / (width * height)))
    with closing(page.render(scale=scale, grayscale=True)) as bitmap:
        picture: Image = bitmap.to_pil().convert("L")  # a copy, which outlives PDFium's memory
    return picture


def merged(written: list[Line], recognised: list[Line]) -> list[Line]:
    """A title in the text layer goes before what was recognised, and a stamp at the foot after."""
    foot = [line for line in written if line.in_margin and line.baseline < _HALF_WAY]
    return [*(line for line in written if line not in foot), *recognised, *foot]


def _is_sparse(lines: list[Line]) -> bool:
    body = sum(len(line.text) for line in lines if not line.in_margin)
    return body <= _STAMP and sum(len(line.text) for line in lines) <= _NOTICE


def _has_words(lines: list[Line]) -> bool:
    return sum(letter.isalpha() for line in lines for letter in line.text) >= _WORD


def _is_hidden(text: pdfium.PdfObject) -> bool:
    return bool(raw.FPDFTextObj_GetTextRenderMode(text) == raw.FPDF_TEXTRENDERMODE_INVISIBLE)


def _cover(page: pdfium.PdfPage) -> float:
    """The share of the page under pictures. Some scanners store a page as many strips."""
    area = 0.0
    for image in _objects(page, raw.FPDF_PAGEOBJ_IMAGE):
        part, scale = image, 1.0
        while part is not None:
            matrix = part.get_matrix()
            part, scale = part.container, scale * abs(matrix.a * matrix.d - matrix.b * matrix.c)
        area += scale
    return area / max(1.0, math.prod(page.get_size()))


def _objects(page: pdfium.PdfPage, kind: int) -> Iterator[pdfium.PdfObject]:
    yield from page.get_objects(filter=[kind])
