"""Struck-out text. A PDF has no such style: a thin rule or an annotation lies over the letters."""

import ctypes
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from satchel.documents.readers.omissions import STRUCK, Omissions
from satchel.documents.readers.pdf_text.glyphs import Glyph, Row

_THICKEST = 4  # points
_MAX_RULES = 2_000  # more make a drawing


class _Rule(NamedTuple):
    left: float
    right: float
    y: float


def unstruck(rows: list[Row], page: pdfium.PdfPage, omissions: Omissions) -> Iterator[Row]:
    rules = _merged([*_drawn_rules(page), *_annotated_rules(page)])
    if not 0 < len(rules) <= _MAX_RULES:
        yield from rows
        return
    heights = [rule.y for rule in rules]
    for glyphs, right_to_left in rows:
        low, high = min(each.y for each in glyphs), max(each.y + each.size / 2 for each in glyphs)
        for rule in rules[bisect(heights, low) : bisect(heights, high)]:
            if _fits(rule, crossed := [each for each in glyphs if _crosses(rule, each)]):
                omissions.add(STRUCK, "".join(each.after + each.text for each in crossed))
                glyphs = list(_without(glyphs, set(crossed)))
        if glyphs:
            yield Row(glyphs, right_to_left)


def _without(glyphs: list[Glyph], struck: set[Glyph]) -> Iterator[Glyph]:
    space = ""
    for glyph in glyphs:
        if glyph in struck:
            space += glyph.after
        else:
            yield glyph._replace(after=space + glyph.after)
            space = ""


def _crosses(rule: _Rule, glyph: Glyph) -> bool:
    within = rule.left < glyph.middle < rule.right + 0.1 * glyph.size
    return within and 0.15 * glyph.size < rule.y - glyph.y < 0.45 * glyph.size


def _fits(rule: _Rule, crossed: list[Glyph]) -> bool:
    """A line of a chart or table may cross letters too, but does not start and end with them."""
    if not any(glyph.text[0].isalnum() for glyph in crossed):
        return False
    slack = 0.5 * crossed[0].size
    left, right = min(glyph.x for glyph in crossed), max(glyph.right for glyph in crossed)
    filled = sum(glyph.right - glyph.x for glyph in crossed) > 0.5 * (rule.right - rule.left)
    return filled and abs(rule.left - left) < slack and abs(rule.right - right) < slack


def _merged(rules: list[_Rule]) -> list[_Rule]:
    """From the foot of the page upward. A rule may be drawn in pieces, or twice."""
    merged: list[_Rule] = []
    for rule in sorted(rules, key=lambda rule: (rule.y, rule.left)):
        last = merged[-1] if merged else None
        if last and rule.y - last.y < 0.1 and last.left <= rule.left <= last.right + 0.5:
            merged[-1] = last._replace(right=max(last.right, rule.right))
        else:
            merged.append(rule)
    return merged


def _drawn_rules(page: pdfium.PdfPage) -> Iterator[_Rule]:
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    for index in range(raw.FPDFPage_CountObjects(page.raw)):
        drawn = raw.FPDFPage_GetObject(page.raw, index)
        if raw.FPDFPageObj_GetType(drawn) == raw.FPDF_PAGEOBJ_PATH:
            raw.FPDFPageObj_GetBounds(drawn, left, bottom, right, top)
            if top.value - bottom.value < min(_THICKEST, (right.value - left.value) / 2):
                yield _Rule(left.value, right.value, (top.value + bottom.value) / 2)


def _annotated_rules(page: pdfium.PdfPage) -> Iterator[_Rule]:
    box = raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        annotation = raw.FPDFPage_GetAnnot(page.raw, index)
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_STRIKEOUT:
            for line in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
                raw.FPDFAnnot_GetAttachmentPoints(annotation, line, box)
                across = box.x1, box.x2, box.x3, box.x4
                yield _Rule(min(across), max(across), (box.y1 + box.y2 + box.y3 + box.y4) / 4)
        raw.FPDFPage_CloseAnnot(annotation)
