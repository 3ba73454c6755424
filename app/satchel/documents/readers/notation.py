"""Writing two-dimensional maths on one line, without changing what it means."""

import re
import unicodedata
from collections.abc import Iterable

_SCRIPTABLE = "0123456789+-\u2212"
_RAISED = str.maketrans(_SCRIPTABLE, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_LOWERED = str.maketrans(_SCRIPTABLE, "₀₁₂₃₄₅₆₇₈₉₊₋₋")
_NUMBER_SETS = str.maketrans("CNQRZ", "\u2102\u2115\u211a\u211d\u2124")
_BRACKET_TOPS = dict(zip("⎛⎞⎡⎤⎧⎫", "()[]{}", strict=True))
_ALREADY_RAISED = re.compile(r"[\u2032\u2033'°*†‡®™]+")
_ONE_TERM = re.compile(r"(?:[\d.]+|[^\W\d][\u0300-\u036f\u20d7]?)[⁰¹²³⁴-⁹₀-₉]*|\([^()]*\)|.?")
_ACCENTS = {
    "^": "\u0302",
    "\u02c6": "\u0302",
    "~": "\u0303",
    "\u02dc": "\u0303",
    "¯": "\u0304",
    "\u02c9": "\u0304",
    "‾": "\u0304",
    "―": "\u0304",
    "\u2013": "\u0304",
    "˙": "\u0307",
    "¨": "\u0308",
    "→": "\u20d7",
}
# Marks the end of a script or fraction until it is known whether a letter follows.
_END = "\u2064"
_RELATION = re.compile(r"\s*([=≈≠≤≥≡∝]+)\s*")


def raised(text: str) -> str:
    if _ALREADY_RAISED.fullmatch(text.strip()):
        return text
    return _script(text, "^", _RAISED)


def lowered(text: str) -> str:
    return _script(text, "_", _LOWERED)


def raised_in_prose(text: str) -> str:
    """As `raised`, but ordinal endings and bracketed note marks are not powers."""
    return text if re.fullmatch(r"(st|nd|rd|th|\[.*\])\s*", text) else raised(text)


def _script(text: str, sign: str, digits: dict[int, int]) -> str:
    core, space = text.strip(), text[len(text.rstrip()) :]
    if not core.strip(_SCRIPTABLE):
        return core.translate(digits) + space
    return sign + (core + _END if core.isalpha() else _grouped(core) + _END) + space


def scripted(base: str, below: str = "", above: str = "") -> str:
    base = base.strip()
    if above and base.endswith(_END):  # a power of a fraction or root, not of its last term
        base = _grouped(base)
    base = base.removesuffix(_END)
    return base + lowered(below.strip()).removesuffix(_END * bool(above)) + raised(above.strip())


def accented(base: str, mark: str) -> str:
    combining = _ACCENTS.get(mark, mark)
    if len(combining) == 1 and unicodedata.combining(combining):
        return _grouped(base) + combining
    return scripted(base, above=mark)


def fraction(numerator: str, denominator: str) -> str:
    return f"{_END}{_grouped(numerator)}/{_grouped(denominator)}{_END}"


def root(radicand: str, degree: str = "") -> str:
    return f"{_END}{raised(degree)}√{_grouped(radicand)}{_END}"


def matrix(rows: Iterable[Iterable[str]]) -> str:
    lines = (", ".join(filter(None, map(str.strip, row))) for row in rows)
    return re.sub(r", (?=[=≈≠≤≥≡<>])", " ", "; ".join(lines))  # aligned at its relation


def double_struck(letters: str) -> str:
    """The names of the number sets."""
    return letters.translate(_NUMBER_SETS)


def braced(text: str, *, above: bool) -> str:
    """The brace stays, so that its label does not read as a power."""
    return f"({text}){'⏞' if above else '⏟'}"


def bracket(pieces: str) -> str:
    """The one sign that a tall bracket's stacked pieces make up."""
    if whole := next((sign for top, sign in _BRACKET_TOPS.items() if top in pieces), None):
        return whole
    return pieces[0] if len(set(pieces)) == 1 and pieces[0] in "|\u2223‖∥¯" else pieces


def spaced(text: str) -> str:
    """Part a script or fraction from a letter beside it: `F_net a`, not `F_neta`."""
    return re.sub(rf"(?<=[\w)]){_END}+(?=[\w(√])", " ", text).replace(_END, "")


def formula(text: str) -> str:
    """The finished line, without MathML's invisible operators."""
    text = re.sub("[\u2062\u2063]", "", text).replace("\u2061", _END)
    return " ".join(_RELATION.sub(r" \1 ", spaced(text)).split())


def _grouped(text: str) -> str:
    text = spaced(text).strip()
    return text if _ONE_TERM.fullmatch(text) or re.fullmatch(r"\w_\w+", text) else f"({text})"
