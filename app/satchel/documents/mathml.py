"""MathML as a line of text."""

from satchel.documents import notation
from satchel.documents.trees import Element, name, text_of

_UNSEEN = {"annotation", "annotation-xml", "mphantom", "none"}


def mathml_text(math: Element) -> str:
    return notation.formula(_line(math)) or math.get("alttext", "")


def _line(element: Element) -> str:
    tag = name(element)
    if tag in _UNSEEN:
        return ""
    parts = [_line(child) for child in element]
    match tag, parts:
        case "mi", [] if len(word := text_of(element).strip()) > 1 and word.isascii():
            return f" {word} "  # sin, log, max
        case "mspace", _:
            return " " + "".join(parts)
        case "mtext", _:
            return text_of(element)
        case _, []:
            return text_of(element).strip()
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
        case "mfrac", [upper, lower] if element.get("linethickness") in ("0", "0pt", "0px", "0em"):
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
