"""The text layer of a PDF's page: characters as lines with their place, size and superscripts."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median_high

import pypdfium2 as pdfium

from satchel.documents.readers import notation, symbols
from satchel.documents.readers.layout import Line
from satchel.documents.readers.omissions import Omission, Omissions
from satchel.documents.readers.pdf_text import fonts, indic
from satchel.documents.readers.pdf_text.accents import composed
from satchel.documents.readers.pdf_text.glyphs import Glyph, Row, font_name, page_glyphs
from satchel.documents.readers.pdf_text.shaped import shaped_rows
from satchel.documents.readers.pdf_text.strikes import unstruck

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_MARGIN = 0.12  # of the page's height
# From Hebrew to Myanmar, then Khmer and the presentation forms of Hebrew and Arabic.
_SHAPED = re.compile("[\u0590-\u109f\u1780-\u17ff\ufb1d-\ufdff\ufe70-\ufefc]")
_UNNAMED_RUN = re.compile(f"[{symbols.UNKNOWN}\ue000-\uf01f\uf100-\uf8ff]+")
_FONT_SAMPLE = 50  # characters

_FIX = "Add the document that the PDF was made from, or pictures of its pages."
_UNNAMED = Omission(
    "glyph", "glyphs", f"The PDF does not say which characters it draws. {_FIX}", "not readable"
)
_MISLABELLED = Omission(
    "page",
    "pages",
    f"Its text is stored as Latin letters that mean nothing. {_FIX}",
    "set in a font from before Unicode",
)
_DISORDERED = Omission(
    "page", "pages", f"Words there may be misspelt. {_FIX}", "stored with letters out of order"
)


def page_lines(text: pdfium.PdfTextPage, page: int, omissions: Omissions) -> list[Line]:
    """In the order that they were drawn, which typesetters make the reading order."""
    omissions.place = f"page {page}"
    names = {font_name(text, index) for index in range(0, text.count_chars(), _FONT_SAMPLE)}
    if mislabelled := sorted(filter(fonts.MISLABELLED.search, names)):
        omissions.add(_MISLABELLED, mislabelled[0])
    _, foot, _, head = text.page.get_bbox()
    rows = unstruck(_rows(text, page, omissions), text.page, omissions)
    lines = [_line(row, page, foot, head, right_to_left) for row, right_to_left in rows]
    if indic.is_in_drawn_order("\n".join(line.text for line in lines)):
        omissions.add(_DISORDERED)
        lines = [replace(line, text=indic.in_typed_order(line.text)) for line in lines]
    return [legible for line in lines if (legible := _legible(line, omissions)).text]


def _rows(text: pdfium.PdfTextPage, page: int, omissions: Omissions) -> list[Row]:
    glyphs = list(page_glyphs(text))
    if _SHAPED.search("".join(glyph.text for glyph in glyphs)):
        from satchel.documents.readers.pdf_text.clusters import page_clusters

        with suppress(Exception):  # PLAYA's errors on a faulty page have no common base
            if shaped := shaped_rows(page_clusters(text.page, page - 1)):
                return shaped
        omissions.add(_DISORDERED)
    rows: list[Row] = []
    for glyph in composed(glyphs):
        if rows and _continues(rows[-1].glyphs[-1], glyph):
            rows[-1].glyphs.append(glyph)
        else:
            rows.append(Row([glyph]))
    return rows


def _legible(line: Line, omissions: Omissions) -> Line:
    """One mark stands for a run of unreadable glyphs, and a line of nothing else is dropped."""
    text = omissions.legible(line.text)
    if runs := _UNNAMED_RUN.findall(text):
        omissions.add(_UNNAMED, count=sum(map(len, runs)))
        text = _UNNAMED_RUN.sub(symbols.UNKNOWN, text) if any(map(str.isalnum, text)) else ""
    return replace(line, text=text)


def _continues(last: Glyph, glyph: Glyph) -> bool:
    """PDFium also starts a new line for a superscript, and again after it."""
    size = max(last.size, glyph.size)
    beside = abs(glyph.y - last.y) < 0.7 * size and -size < glyph.x - last.x < 2 * size
    return beside or "\n" not in glyph.after


def _line(row: list[Glyph], page: int, foot: float, head: float, right_to_left: bool) -> Line:
    size = median_high(glyph.size for glyph in row)
    if max(row, key=lambda glyph: glyph.size) is row[0] and len(row) < 5:
        size = row[0].size  # in a short formula the scripts may outnumber the base
    baseline = median_high(glyph.y for glyph in row if glyph.size >= size)

    def height(glyph: Glyph) -> int:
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
    seen = sorted(row, key=lambda glyph: glyph.x) if _SHAPED.search(text) else row
    return Line(
        notation.spaced(text).translate(_LIGATURES).strip(),
        page,
        left=seen[0].x,
        right=seen[-1].right if right_to_left else seen[-1].x + size / 2,
        baseline=baseline,
        size=round(size, 1),
        in_margin=min(head - baseline, baseline - foot) < _MARGIN * (head - foot),
        tabular=sum(b.x - a.x > 2.5 * size and b.x - a.right > size for a, b in pairwise(seen)) > 1
        and row[-1].text != "-",
        right_to_left=right_to_left,
    )
