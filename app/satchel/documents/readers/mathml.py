"""MathML on one line."""

import re

from satchel.documents.readers import notation
from satchel.documents.readers.trees import Element, name, text_of

_BRACE = re.compile("[⏞⏟︷︸\ue150-\ue156]+")  # whole, or in MathJax's pieces
_UNSEEN_MATHS = {"annotation", "annotation-xml", "mphantom", "none"}


def mathml_text(math: Element) -> str:
    return notation.formula(_maths(math)) or math.get("alttext", "")


def _maths(element: Element) -> str:
    tag = name(element)
    if tag in _UNSEEN_MATHS:
        return ""
    parts = [_maths(child) for child in element]
    match tag, parts:
        case "mi", [] if len(word := text_of(element).strip()) > 1 and word.isascii():
            return f" {word} "  # sin, log, max
        case "mi", [] if element.get("mathvariant") == "double-struck":
            return notation.double_struck(text_of(element).strip())
        case "maction", [shown, *_]:
            return shown
        case "mspace", _:
            return " " + "".join(parts)
        case "mtext", _:
            return text_of(element)
        case _, []:
            return text_of(element).strip()
        case "munder" | "mover", [base, brace] if _BRACE.fullmatch(brace):
            return notation.braced(base, above=tag == "mover")
        case "msup", [base, above]:
            return notation.scripted(base, above=above)
        case "msub" | "munder", [base, below]:
            return notation.scripted(base, below)
        case "msubsup" | "munderover", [base, below, above]:
            return notation.scripted(base, below, above)
        case "mmultiscripts", _:
            return _multiscripts(element, parts)
        case "mover", [base, mark]:
            return notation.accented(base, mark.strip())
        case "mfrac", [upper, lower] if re.fullmatch("0[.0a-z]*", element.get("linethickness", "")):
            return notation.matrix([[upper], [lower]])
        case "mfrac", [numerator, denominator]:
            return notation.fraction(numerator, denominator)
        case "msqrt", _:
            return notation.root("".join(parts))
        case "mroot", [radicand, degree]:
            return notation.root(radicand, degree)
        case "mfenced", _:
            inside = element.get("separators", ",").strip()[:1].join(parts)
            return element.get("open", "(") + inside + element.get("close", ")")
        case "mtable", _:
            return notation.matrix([row] for row in parts)
        case "mtr" | "mlabeledtr", _:
            return notation.matrix([parts])
    return "".join(parts)


def _multiscripts(element: Element, parts: list[str]) -> str:
    """Scripts on both sides, as in an isotope."""
    tags = [name(child) for child in element]
    divide = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
    after, before = parts[1:divide], parts[divide + 1 :]
    lead = notation.raised("".join(before[1::2])) + notation.lowered("".join(before[::2]))
    return lead + notation.scripted(parts[0], "".join(after[::2]), "".join(after[1::2]))
