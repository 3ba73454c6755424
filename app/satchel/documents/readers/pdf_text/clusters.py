"""The glyphs of a page exactly as they are drawn, for Arabic, Hebrew, Indic scripts and Thai.

PDFium reverses, splits and repeats these as it guesses at words, and its guesses cannot be undone.
So the page's drawing instructions are read again with PLAYA. A cluster is one glyph, or the glyphs
that the PDF marks with the text that they stand for (ActualText).
"""

import io
import logging
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import accumulate, groupby

import playa
import pypdfium2 as pdfium
from playa.content import GlyphObject, MarkedContent
from playa.font import CIDFont, SimpleFont
from playa.utils import decode_text

from satchel.documents.readers import symbols
from satchel.documents.readers.pdf_text import fonts
from satchel.documents.readers.pdf_text.glyphs import KASHIDA, Glyph

logging.getLogger("playa").setLevel(logging.CRITICAL)  # it remarks on every oddity of a font

_PRESENTATION_FORM = re.compile("[\ufb1d-\ufdf9\ufe70-\ufefc]")
_CONTROL = re.compile("[\0-\x08\x0e-\x1f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


def page_clusters(page: pdfium.PdfPage, index: int) -> list[Glyph]:
    with playa.parse(_alone(page, index), space="default") as document:
        clusters = list(_clusters(document.pages[0].glyphs))
    if "LibreOffice" in page.pdf.get_metadata_value("Producer"):
        return list(accumulate(clusters, _named_kashida))
    return clusters


def _named_kashida(last: Glyph, glyph: Glyph) -> Glyph:
    """LibreOffice gives no character for the kashidas with which it justifies Arabic."""
    stretches = glyph.text == symbols.UNKNOWN and "\u0620" <= last.text < "\u0700"
    return glyph._replace(text=KASHIDA) if stretches else glyph


def _alone(page: pdfium.PdfPage, index: int) -> bytes:
    """The page as a PDF of its own, which PDFium has decrypted and repaired."""
    with closing(pdfium.PdfDocument.new()) as single:
        single.import_pages(page.pdf, [index])
        single.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _clusters(drawn: Iterable[GlyphObject]) -> Iterator[Glyph]:
    seen: set[tuple[str, int, int]] = set()
    for glyph in _spans(drawn):
        text = _PRESENTATION_FORM.sub(_letters, _CONTROL.sub("", glyph.text))
        place = text, round(glyph.x), round(glyph.y)
        if text and (place not in seen or glyph.right - glyph.x < 1):  # bold by printing twice
            seen.add(place)
            yield glyph._replace(text=" " if text.isspace() else text)


def _letters(form: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", form[0]).lstrip()


def _spans(drawn: Iterable[GlyphObject]) -> Iterator[Glyph]:
    # Spans with the same text are equal, so it is their identity that parts them.
    marked = ((_span(glyph), glyph) for glyph in drawn)
    for _, group in groupby(marked, lambda pair: (id(pair[0]), pair[0])):
        spans, members = zip(*group, strict=True)
        glyphs = list(map(_placed, members))
        actual = playa.resolve(spans[0].props["ActualText"]) if spans[0] else None
        if not isinstance(actual, bytes):
            yield from glyphs
            continue
        bodies = [glyph for glyph in glyphs if glyph.right > glyph.x] or glyphs
        left, right = min(each.x for each in bodies), max(each.right for each in bodies)
        yield bodies[0]._replace(text=decode_text(actual), x=left, right=right)


def _span(glyph: GlyphObject) -> MarkedContent | None:
    return next((span for span in glyph.mcstack if "ActualText" in span.props), None)


def _placed(glyph: GlyphObject) -> Glyph:
    """Measured along its own baseline, which may be turned or mirrored."""
    a, b, c, d, x, y = glyph.matrix
    scale = math.copysign(math.hypot(a, b) or 1, a * d - b * c)
    cos, sin = a / scale, b / scale
    start = x * cos + y * sin
    end = start + glyph.displacement[0] * cos + glyph.displacement[1] * sin
    size = abs(d * cos - c * sin)
    return Glyph(_character(glyph), min(start, end), y * cos - x * sin, max(start, end), size)


def _character(glyph: GlyphObject) -> str:
    text = glyph.text or ""
    if text < "\t" or (ord(text[0]) == glyph.cid and not _is_mapped(glyph)):
        return symbols.UNKNOWN
    return (
        fonts.private_symbol(text, glyph.fontbase) if symbols.PRIVATE_CODE.fullmatch(text) else text
    )


def _is_mapped(glyph: GlyphObject) -> bool:
    """For a glyph that its font names no character for, PLAYA offers the glyph's code."""
    font = glyph.font
    if not isinstance(font, CIDFont | SimpleFont):
        return False
    if font.tounicode:
        return glyph.cid.to_bytes(2 if font.multibyte else 1) in font.tounicode.bytes2unicode
    return isinstance(font, SimpleFont) or bool(font.unicode_map)
