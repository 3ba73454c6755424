# ruff: noqa: RUF001
"""Characters that TeX builds by printing one glyph over another: `ä`, `x̂`, `≠`, `↦`."""

import unicodedata

from satchel.documents.readers.pdf_text.glyphs import Glyph

_MARKS = {
    "`": "\u0300",
    "´": "\u0301",
    "ˆ": "\u0302",
    "^": "\u0302",
    "˜": "\u0303",
    "~": "\u0303",
    "¯": "\u0304",
    "ˉ": "\u0304",
    "˘": "\u0306",
    "˙": "\u0307",
    "¨": "\u0308",
    "˚": "\u030a",
    "˝": "\u030b",
    "ˇ": "\u030c",
    "¸": "\u0327",
    "˛": "\u0328",
    "⁀": "\u0361",
    "\u0337": "\u0337",
    "\u0338": "\u0338",
    "\u20d7": "\u20d7",
    "◯": "\u20dd",
}
_MARKS_BELOW = {".": "\u0323", ",": "\u0326", "¯": "\u0331", "ˉ": "\u0331"}
_CANDIDATES = {*_MARKS, *_MARKS_BELOW, "/"}
_DOTTED = str.maketrans("ıȷ", "ij")
_OVERPRINTED = {"l\u0337": "ł", "L\u0337": "Ł", "c\u20dd": "©", "R\u20dd": "®"}
_JOINED = {
    "∣→": "↦",
    "∣−": "↦",
    "↦→": "⟼",
    "˓→": "↪",
    "←˒": "↩",
    "−→": "⟶",
    "←−": "⟵",
    "←→": "⟷",
    "=⇒": "⟹",
    "⇐=": "⟸",
    "⇐⇒": "⟺",
    "∼=": "≅",
    "|=": "⊨",
}
_SECOND_HALVES = {pair[1] for pair in _JOINED}
_REACH = 120  # glyphs: PDFium may put an accent after the rest of its line


def composed(glyphs: list[Glyph]) -> list[Glyph]:
    marks: dict[int, list[tuple[float, str]]] = {}
    used: set[int] = set()
    for index, glyph in enumerate(glyphs):
        if glyph.text in _CANDIDATES and (found := _base(glyphs, index)):
            marks.setdefault(found[0], []).append((glyph.y, found[1]))
            used.add(index)
    kept: list[Glyph] = []
    for index, glyph in enumerate(glyphs):
        if index in used:
            continue
        if index in marks:
            glyph = glyph._replace(text=_marked(glyph.text, sorted(marks[index])))
        if kept and index - 1 in used:  # PDFium measured the space from the accent
            glyph = glyph.following(kept[-1])
        if kept and glyph.text in _SECOND_HALVES and (whole := _joined(kept[-1], glyph)):
            kept[-1] = whole
        else:
            kept.append(glyph)
    return kept


def _base(glyphs: list[Glyph], index: int) -> tuple[int, str] | None:
    """The nearest glyph that this one is printed over or under, and the mark that it makes."""
    accent = glyphs[index]
    middle = accent.middle
    for distance in range(1, _REACH if accent.text in _MARKS else 2):
        for near in (index - distance, index + distance):
            overlaps = 0 <= near < len(glyphs) and glyphs[near].x < middle < glyphs[near].right
            if overlaps and (mark := _mark(accent, glyphs[near])):
                return near, mark
    return None


def _mark(accent: Glyph, base: Glyph) -> str | None:
    if base.text in _MARKS or not 0 < base.size < 1.5 * accent.size < 2 * base.size:
        return None
    rise = (accent.y - base.y) / base.size
    if accent.text in "/\u0338":
        relation = unicodedata.category(base.text[0]) == "Sm"
        return "\u0338" if abs(rise) < 0.2 and (relation or accent.text != "/") else None
    if not base.text[0].isalnum():
        return None
    if -0.12 < rise < 0.6:
        return _MARKS.get(accent.text)
    lowest = -0.9 if accent.text in _MARKS else -0.45
    return _MARKS_BELOW.get(accent.text) if lowest < rise < 0 else None


def _marked(base: str, marks: list[tuple[float, str]]) -> str:
    text = base.translate(_DOTTED) + "".join(mark for _, mark in marks)
    return _OVERPRINTED.get(text) or unicodedata.normalize("NFC", text)


def _joined(first: Glyph, second: Glyph) -> Glyph | None:
    text, size = _JOINED.get(first.text + second.text), second.size
    overlap = first.x - 0.1 * size < second.x < first.right - 0.08 * size
    if text and overlap and abs(first.y - second.y) < 0.4 * size:
        return second._replace(text=text, x=first.x, after=first.after)
    return None
