"""Reading a formula back from the stacked boxes of KaTeX's HTML."""

import re
import unicodedata

from satchel.documents.readers import notation
from satchel.documents.readers.trees import Element, name, text_of

# What KaTeX draws and does not type, by the start of its outline.
_OUTLINES = {
    r"M377 20c": "→",
    r"M0 241v40h399891": "→",
    r"M400000 241H110": "←",
    r"M7 435c-4 4": "⇌",
    r"M0 241v40h399993": "",  # the other half of that
    r"M403 1759(?!.*v602)": "[",
    r"M347 1759(?!.*v602)": "]",
    r"M863,9c": "(",
    r"M76,0c": ")",
    r"M145 15.*M367 15": "‖",
    r"M145 15": "|",
    r"M529 0h5|M1181 0h2": "^",
    r"M200 55\.538|M344 55\.266|M786 59C|M786 58C": "~",
}
_BESIDE_OPERATOR = "(preceding-sibling::*[1] | following-sibling::*[1])[contains(@class, 'mbin')]"
_STROKE = "\u0338"
_RULES = {"frac-line", "overline-line", "underline-line", "hline", "hdashline"}
_UNSEEN = {"katex-mathml", "vlist-s", "pstrut", "strut"}


class _UnknownSign(Exception):
    pass


def katex_text(formula: Element) -> str:
    """Empty if a part of it cannot be named."""
    try:
        text = notation.spaced(_box(formula))
    except _UnknownSign:
        return ""
    # `\not` lays its stroke over the sign that follows.
    text = re.sub("\ue020\\s*(.)", rf"\1{_STROKE}", text)
    text = re.sub(f".{_STROKE}", lambda sign: unicodedata.normalize("NFC", sign[0]), text)
    return notation.formula(text.replace("\u200b", "").replace("\u2223", "|"))


def _classes(box: Element) -> set[str]:
    """Newer versions put a prefix on some."""
    classes = box.get("class", "").split()
    return {*classes, *(each.removeprefix("katex-") for each in classes)}


def _box(box: Element) -> str:
    classes = _classes(box)
    if classes & _UNSEEN or re.search(r"color:\s*transparent", box.get("style", "")):
        return ""
    if name(box) == "svg":
        return _outline(box)
    if "sout" in classes:
        raise _UnknownSign
    if "mspace" in classes and "newline" not in classes and not len(box):
        return (
            ""
            if box.xpath(_BESIDE_OPERATOR) or ":-" in box.get("style", "").replace(" ", "")
            else " "
        )
    if "newline" in classes:
        return "; "
    if "llap" in classes and text_of(box).strip() == "/":
        return _STROKE
    if "mtable" in classes:
        return _table(box)
    if "tag" in classes:
        return f" {_row(box)}"
    if layers := _layers(box):
        return _stack(box, classes, layers)
    text = _row(box)
    if classes & {"mop", "mbin"} and text.isalpha():
        return f" {text} "  # sin, log, mod
    return notation.double_struck(text) if "mathbb" in classes else text


def _row(box: Element) -> str:
    text = box.text or ""
    for child in box:
        if "msupsub" not in _classes(child):
            text += _box(child) + (child.tail or "")
            continue
        layers = _layers(child)
        below = "".join(_box(layer) for layer in layers if not _is_raised(layer, layers))
        above = "".join(_box(layer) for layer in layers if _is_raised(layer, layers))
        text = notation.scripted(text, notation.spaced(below), above)
    if "mop" in _classes(box) and len(box):
        return f" {text} "
    return text


def _layers(box: Element) -> list[Element]:
    """The boxes that are stacked in this one, most often from the bottom up."""
    layers: list[Element] = box.xpath("*[contains(@class, 'vlist-t')]/*[1]/*[1]/*")
    return layers


def _is_raised(layer: Element, layers: list[Element]) -> bool:
    if len(layers) > 1:
        return layer is layers[-1]
    return _shift(layer) > 0 if _shift(layer) else not layer.xpath("../../../*[2]")


def _shift(layer: Element) -> float:
    """How far above the baseline it stands, in em. A strut of known height holds it down."""
    top = re.search(r"top:\s*(-?\d*\.?\d+)em", layer.get("style", ""))
    strut = re.search(r"height:\s*(\d*\.?\d+)em", "".join(layer.xpath("*[1]/@style")))
    return -float(top[1]) - float(strut[1]) if top and strut else 0


def _stack(box: Element, classes: set[str], layers: list[Element]) -> str:
    if "sqrt" in classes:
        degree = "".join(_box(child) for child in box if "root" in _classes(child))
        return notation.root(_box(layers[0]), degree)
    braced = [layer for layer in layers if not layer.xpath("*/*[contains(@class, 'brace-')]")]
    if braced != layers:
        return notation.braced("".join(map(_box, braced)), above="mover" in classes)
    ruled = [layer for layer in layers if any(_classes(child) & _RULES for child in layer)]
    parts = [_box(layer) for layer in layers if layer not in ruled]
    match parts:
        case [denominator, numerator] if "mfrac" in classes and ruled:
            return notation.fraction(numerator, denominator)
        case [lower, upper] if "mfrac" in classes:
            return notation.matrix([[upper], [lower]])
        case [base, mark] if "accent" in classes:
            return notation.accented(base, mark.strip())
        case [base] if "overline" in classes:
            return notation.accented(base, "¯")
        case _ if "delimsizing" in classes:
            return notation.bracket("".join(parts))
        case [over, arrow, *under] if "x-arrow" in classes:
            return f" {notation.scripted(arrow, ''.join(under), over)} "
        case [_, _, *_] if classes & {"op-limits", "mover", "munder"}:
            middle = next((i for i, layer in enumerate(layers) if not _is_limit(layer)), 0)
            below, above = "".join(parts[:middle]), "".join(parts[middle + 1 :])
            return f" {notation.scripted(parts[middle], below, above)} "
    return "".join(parts)


def _is_limit(layer: Element) -> bool:
    return any("sizing" in _classes(child) for child in layer)


def _table(table: Element) -> str:
    """It is stored column by column, and the cells of a row stand at one height."""
    rows: dict[float, list[str]] = {}
    for column in table:
        for index, cell in enumerate(_layers(column)):
            rows.setdefault(round(_shift(cell), 2) or -index * 1e-6, []).append(_box(cell))
    return notation.matrix(rows[height] for height in sorted(rows, reverse=True))


def _outline(svg: Element) -> str:
    path = " ".join(" ".join(svg.xpath("path/@d")).split())
    for start, sign in _OUTLINES.items():
        if re.match(start, path):
            return sign
    if not path or svg.xpath("../../../*/*[contains(@class, 'delimsizinginner')]"):
        return ""  # a line through a cancelled term, or the straight part of a tall brace
    raise _UnknownSign
