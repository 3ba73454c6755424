"""Reading a formula back from MathJax's HTML or SVG, whose boxes are named after MathML's."""

import re
import unicodedata
from collections.abc import Iterator

from lxml import etree

from satchel.documents.readers import notation
from satchel.documents.readers.mathml import mathml_text
from satchel.documents.readers.trees import Element, name

_TOKENS = {"mi", "mn", "mo", "ms", "mtext", "mspace"}
_SCRIPTED = {"msub", "msup", "msubsup", "munder", "mover", "munderover"}
_KINDS = {
    *_TOKENS,
    *_SCRIPTED,
    *("math", "mrow", "texatom", "mstyle", "mpadded", "mphantom", "menclose", "merror", "maction"),
    *("mfrac", "msqrt", "mroot", "mtable", "mtr", "mlabeledtr", "mtd", "mmultiscripts"),
}
_HEIGHTS = {"sup": 1, "over": 1, "sub": -1, "under": -1, "base": 0, "op": 0}
_GLYPH_CLASS = re.compile(r"\bmjx-c([0-9A-F]{2,5})\b")
_RAISED_BY = re.compile(r"translate\([^, ]+[, ]+(-?\d*\.?\d+)")
_LOWERED_BY = re.compile(r"(?<![\w-])top:\s*(-?\d*\.?\d+)em")


class _UnknownLayout(Exception):
    pass


def mathjax_text(formula: Element) -> str:
    """Empty if a part of it cannot be named."""
    try:
        return mathml_text(_node("math", [_rebuilt(part) for part in _parts(formula)]))
    except _UnknownLayout:
        return ""


def _name(box: Element) -> str:
    """Each version and output has its own place for it."""
    if name(box) in ("span", "div"):
        return box.get("class", "").partition(" ")[0].removeprefix("mjx-")
    return box.get("data-mml-node", name(box)).lower().removeprefix("mjx-")


def _parts(box: Element) -> Iterator[Element]:
    """The MathML children, which may stand inside boxes that only place them."""
    for child in box:
        placing = child.xpath("self::mjx-munder/parent::mjx-box/parent::mjx-munderover")
        if _name(child) in _KINDS and not placing:
            yield child
        elif _name(child) not in ("surd", "defs"):
            yield from _parts(child)


def _rebuilt(box: Element) -> Element:
    kind, parts = _name(box), list(_parts(box))
    if kind in _TOKENS:
        token = _node(kind, [])
        token.text = _characters(box)
        return token
    if kind == "mmultiscripts" or (kind == "mtable" and "mtd" in map(_name, parts)):
        raise _UnknownLayout
    if kind in _SCRIPTED:
        return _scripted(box, kind, parts)
    if kind in ("msqrt", "mroot") and name(box) == "g":
        signs = [part for part in parts if _name(part) == "mo" and part.getparent() is box]
        parts = [part for part in parts if part not in signs]
        parts.sort(key=lambda part: part.getparent() is box)  # only the radicand is wrapped
    elif kind == "mroot" and any(_name(child) == "root" for child in box):
        parts.reverse()
    node = _node(kind, [_rebuilt(part) for part in parts])
    if kind == "mfrac" and not _is_ruled(box):
        node.set("linethickness", "0")
    return node


def _is_ruled(fraction: Element) -> bool:
    """A binomial is a fraction without its line."""
    if name(fraction) == "g":
        return fraction.find("rect") is not None
    if name(fraction) == "span":
        return bool(
            fraction.xpath("*/*[@class='mjx-line'] | */*/*[contains(@style, 'border-top')]")
        )
    return not fraction.xpath("*[@atop]")


def _scripted(box: Element, kind: str, parts: list[Element]) -> Element:
    """The order of the parts varies, so each is known by where it stands."""
    if len(parts) < 2:
        raise _UnknownLayout
    heights = {part: _height(part, box) for part in parts}
    base = next((part for part in parts if heights[part] == 0), parts[0])
    if name(box) == "g":
        base = parts[0]
    scripts = [part for part in parts if part is not base]
    if len(scripts) == 2:  # the upper one comes first where nothing says otherwise
        scripts = sorted(scripts, key=lambda part: -heights[part])[::-1]
    elif kind in ("msubsup", "munderover"):  # version 2 has no narrower names
        raised = heights[scripts[0]] > heights[base]
        kind = ("msub", "msup")[raised] if kind == "msubsup" else ("munder", "mover")[raised]
    return _node(kind, [_rebuilt(part) for part in (base, *scripts)])


def _height(part: Element, holder: Element) -> float:
    for box in (part, *part.iterancestors()):
        if box is holder:
            break
        if _name(box) in _HEIGHTS:
            return _HEIGHTS[_name(box)]
        if raised := _RAISED_BY.search(box.get("transform", "")):
            return float(raised[1])
        if lowered := _LOWERED_BY.search(box.get("style", "")):
            return -float(lowered[1])
    return 0


def _characters(token: Element) -> str:
    text = "".join(map(_plain, _glyphs(token))).replace("\xa0", " ")
    if token.xpath(".//*[contains(@class, 'TEX-A') or contains(@class, 'TeX-ams')]"):
        text = notation.double_struck(text)
    return notation.bracket(text.replace("\u2223", "|")) if _name(token) == "mo" else text


def _glyphs(box: Element) -> str:
    code = box.get("data-c") or "".join(_GLYPH_CLASS.findall(box.get("class", ""))[:1])
    if re.fullmatch("[0-9A-Fa-f]{2,5}", code):
        if unicodedata.category(glyph := chr(int(code, 16))) in ("Cc", "Cs", "Cn"):
            raise _UnknownLayout
        return glyph
    return (box.text or "") + "".join(_glyphs(child) + (child.tail or "") for child in box)


def _plain(glyph: str) -> str:
    """MathJax draws an italic x as the character U+1D465, which no search for x would find."""
    styled = re.match(
        "MATHEMATICAL (?:ITALIC|BOLD|SANS|MONO)|PLANCK CONSTANT$", unicodedata.name(glyph, "")
    )
    return unicodedata.normalize("NFKC", glyph) if styled else glyph


def _node(kind: str, children: list[Element]) -> Element:
    node = etree.Element(kind)
    node.extend(children)
    return node
