"""What teachers write in single cells: lists, kinds, tolerances, and what Excel made of them."""

import re
from collections.abc import Iterable
from decimal import Decimal

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import Kind
from satchel.tutor.question_files.columns import folded

_KIND_WORDS: dict[Kind, str] = {
    "choice": "choices?|(?:multiple|multi|single) ?(?:choice|select|answers?|response)|mcq?|ma|mr"
    "|checkbox(?:es)?|true ?(?:or )?false|t ?f|boolean",
    "number": "number|numeric(?:al)?|num|calculation",
    "term": "term|word|short(?: ?answer)?|sa|fill(?: in)?(?: the)?(?: blanks?| gaps?)?|fib|gap",
    "match": "match(?:ing)?|pairs",
    "text": "text|free(?: ?text| response)?|open(?: ended)?|essay|long(?: answer)?|paragraph",
}
_TRUTHS = ("true false", "wahr falsch", "vrai faux", "verdadero falso", "vero falso")
_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|ERROR!|#{3,})")
_MONTH = "(?:Jan|Feb|Mar|Mrz|Apr|Ma[iy]|Jun|Jul|Aug|Sep|O[ck]t|Nov|De[cz])"
_EXCEL_DATE = re.compile(rf"\d\d?-{_MONTH}|\d\d\. {_MONTH}|{_MONTH}-\d\d")
_KEPT_AS_TEXT = re.compile(r"""=\"([^"]*)\"|'([-=+@][^']*|[\d./-]+)""")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN_DECIMAL = re.compile(r"[-\u2212]?(?:0([.,])\d+|\d+([.,])(?:\d\d?|\d{4,}))(?![\d.,])")
_THOUSANDS_OR_DECIMAL = re.compile(r"([-\u2212]?[1-9]\d{0,2})([.,])(\d{3}(?:[^\d.,].*)?)")
_AMOUNT = r"\d{0,30}[.,]?\d{1,30}(?:[eE][-+]?\d{1,2})?"
_TOLERANCE = re.compile(rf"(?:±|\+/?-)?\s*({_AMOUNT})\s*(.*)")
_WITH_TOLERANCE = re.compile(rf"([-\u2212]?{_AMOUNT})\s*(?:±|\+/?-)\s*({_AMOUNT}%?)(\s*[^\d\s].*)?")


def turned_into_date(where: str, shown: str) -> str:
    return (
        f"{where} holds the date or time {shown}, which a spreadsheet may have made from a fraction"
        " or ratio such as 1/2. Format the cell as text, and type it again."
    )


def as_typed(cell: str) -> str:
    """Raises `InvalidInput` where a spreadsheet has put something else in its place."""
    if _ERROR.fullmatch(cell):
        raise InvalidInput(f"A cell shows {cell}. Mend its formula, or format it as text.")
    if _EXCEL_DATE.fullmatch(cell):
        raise InvalidInput(turned_into_date("A cell", cell))
    kept = _KEPT_AS_TEXT.fullmatch(cell)
    return kept[1] or kept[2] or "" if kept else cell


def alternatives(cell: str, separator: str = "|") -> list[str]:
    """Neither |x| nor P(A|B) is a list."""
    parts = [each.strip() for each in cell.split(separator)]
    if all(each and each.count("(") == each.count(")") for each in parts):
        return parts
    return [cell] if cell else []


def listed(cell: str) -> list[str]:
    """The entries of a cell that is known to hold several."""
    lists = (alternatives(cell, separator) for separator in ("\n", "|", ";", ", ", ","))
    return next((each for each in lists if len(each) > 1), alternatives(cell))


def narrowed(cell: str) -> str:
    """Of the full-width digits and letters that Chinese and Japanese keyboards type."""
    return cell.translate(_FULL_WIDTH)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Those that the numbers among these cells plainly use."""
    return {found[1] or found[2] for cell in cells if (found := _PLAIN_DECIMAL.match(cell))}


def without_doubt(answer: str, marks: set[str], separator: str) -> str:
    """Settle whether 1,500 or 1.500 is above a thousand, by the file's other numbers."""
    found = _THOUSANDS_OR_DECIMAL.fullmatch(answer)
    if not found or not separator:
        return answer
    whole, mark, rest = found.groups()
    if marks == {","}:
        return f"{whole}.{rest}" if mark == "," else whole + rest
    # Excel separates by semicolons where the comma is the decimal mark.
    if "," in marks or (not marks and (separator, mark) == (";", ",")):
        raise InvalidInput(
            f"The answer {answer!r:.60} may or may not be in the thousands."
            " Write it with no separator, or with a fourth decimal place."
        )
    return answer


def kind_named(cell: str) -> Kind | None:
    word = folded(cell)
    return next((kind for kind, words in _KIND_WORDS.items() if re.fullmatch(words, word)), None)


def true_and_false(answer: str) -> list[str]:
    """The two choices in the answer's language, if it is one of them."""
    return next((p.title().split() for p in _TRUTHS if answer.casefold() in p.split()), [])


def without_tolerance(answer: str) -> tuple[str, str]:
    """Part 9.8 ± 0.1 m into 9.8 m and 0.1."""
    found = _WITH_TOLERANCE.fullmatch(answer)
    return (found[1] + (found[3] or ""), found[2]) if found else (answer, "")


def tolerance_of(cell: str, answer: str) -> float | None:
    """In the answer's unit. A percentage is a share of the answer, unless that is one too."""
    if cell.casefold() in ("", "-", "n/a", "none"):
        return None
    found = _TOLERANCE.fullmatch(narrowed(cell))
    if found and found[2] in ("", re.sub(r"^[^\d]*[\d.,/ ]+", "", answer)):
        return float(_decimal(found[1]))
    value = re.fullmatch(rf"[-+\u2212]?[$£€]?({_AMOUNT})(?:\s*[^\d\s.,/x\u00d7*].*)?", answer)
    if found and found[2] == "%" and value:
        return float(_decimal(found[1]) * _decimal(value[1]) / 100)
    raise InvalidInput(
        f"The tolerance {cell!r:.60} does not fit the answer. Give a number in the answer's unit."
    )


def _decimal(amount: str) -> Decimal:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", amount):
        whole, dotted = amount.replace(",", ""), amount.replace(",", ".")
        raise InvalidInput(f"The number {amount} is ambiguous. Write {whole} or {dotted}.")
    return Decimal(amount.replace(",", "."))
