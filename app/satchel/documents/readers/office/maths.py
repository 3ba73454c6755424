"""The equations of Word and PowerPoint (Office Math Markup), on one line."""

from satchel.documents.readers import notation
from satchel.documents.readers.trees import Element, attribute, name


def equation_text(equation: Element) -> str:
    return notation.formula(_equation(equation))


def _equation(element: Element) -> str:
    def parts(wanted: str) -> list[str]:
        return [_equation(child) for child in element.iterfind(f"{{*}}{wanted}")]

    def part(wanted: str) -> str:
        return "".join(parts(wanted))

    def setting(wanted: str, default: str = "") -> str:
        value = attribute(element.find(f"{{*}}{name(element)}Pr/{{*}}{wanted}"), "val")
        return default if value is None else value

    match name(element):
        case "t":
            return element.text or ""
        case "del":
            return ""
        case "sSup" | "sSub" | "sSubSup":
            return notation.scripted(part("e"), part("sub"), part("sup"))
        case "sPre":
            return notation.raised(part("sup")) + notation.lowered(part("sub")) + part("e")
        case "f" if setting("type") == "noBar":
            return notation.matrix([[part("num")], [part("den")]])
        case "f":
            return notation.fraction(part("num"), part("den"))
        case "rad":
            return notation.root(part("e"), part("deg"))
        case "d":
            inside = setting("sepChr", "|").join(parts("e"))
            return setting("begChr", "(") + inside + setting("endChr", ")")
        case "nary":
            return f"{notation.scripted(setting('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "func":
            argument = part("e")
            if "/" in argument:
                argument = f"({argument})"
            return f" {part('fName')}{'' if argument.startswith('(') else ' '}{argument}"
        case "limLow":
            return notation.scripted(part("e"), part("lim"))
        case "limUpp":
            return notation.accented(part("e"), part("lim"))
        case "acc":
            return notation.accented(part("e"), setting("chr", "^"))
        case "bar":
            return notation.accented(part("e"), "¯" if setting("pos") == "top" else "\u0332")
        case "m":
            return notation.matrix([row] for row in parts("mr"))
        case "mr":
            return notation.matrix([parts("e")])
        case "eqArr":
            return notation.matrix([row.replace("&", "")] for row in parts("e"))
    return "".join(map(_equation, element))
