"""Finding the numbers in a text, as people write them. Nothing is ever evaluated."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from math import inf

from satchel.tutor.marking.english import NUMBERS, PARTS, SCALES
from satchel.tutor.marking.spelling import plain

_EXPONENT = r"[-+]?\d{1,3}(?!\d)"
_POWER = rf"10 ?(?:\^|\*\*) ?[({{]?(?P<NAME>{_EXPONENT})[)}}]?"
_NUMERAL = re.compile(
    rf"""(?ix)
    (?<![a-z\d_^.])(?<!\^-)(?<!\^\(-)(?<!\^\()   # not in a name or a unit's power
    (?<![a-z]-)(?<![a-z]\*\*)(?<![a-z]\*\*-)
    (?P<sign>(?<![\d)])[-+]\ ?|minus\ |negative\ )?(?P<currency>[$£€¥₹])?\ ?(?P<late_sign>-)??
    (?:
        {_POWER.replace("NAME", "power").replace(" ", "[ ]")}
      | (?:(?P<whole>\d{{1,9}})\ )?(?P<over>\d{{1,15}})\ ?/\ ?(?P<under>\d{{1,15}})(?![.,]?\d)
      | (?P<digits>\d{{1,3}}(?:[\ ']\d{{3}}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)
        (?:e(?P<e>{_EXPONENT})|\ ?[x*·]\ ?{_POWER.replace("NAME", "times").replace(" ", "[ ]")})?
    )
    (?:st\b|nd\b|rd\b|th\b|\ (?P<scale>{"|".join(SCALES)})\b)?"""
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{2,3})*?([.,])\d{3}")
_WORD = "|".join([*NUMBERS, *SCALES, *(f"{each}s?" for each in PARTS)])
_SPELT = re.compile(rf"(?i)\b(?:{_WORD})(?:[ -](?:and (?:a )?|point )?(?:{_WORD}))*\b")


@dataclass(frozen=True, slots=True)
class Numeral:
    value: float
    step: float  # what its last digit counts, or 0 for a fraction, which is exact
    rounded: bool  # whether it has decimals or a power of ten, as measured values do
    other: float | None = None  # what it is if its point or comma is meant the other way
    currency: str = ""
    after: str = ""  # the text up to the next number, which starts with any unit


def numerals(text: str, *, decimal_comma: bool) -> tuple[str, list[Numeral]]:
    """The text before the first number, and the numbers. `decimal_comma` settles "1,500"."""
    text = plain(text)
    if not any(map(str.isdigit, text)):
        text = _SPELT.sub(_in_digits, text)
    matches = list(_NUMERAL.finditer(text))
    ends = [each.start() for each in matches] + [len(text)]
    found = []
    for match, end in zip(matches, ends[1:], strict=True):
        after = text[match.end() : end].strip()
        read = _read(match, decimal_comma)
        found += [replace(each, currency=match["currency"] or "", after=after) for each in read]
    return text[: ends[0]], found


def _read(match: re.Match[str], decimal_comma: bool) -> list[Numeral]:
    sign = -1 if match["late_sign"] or (match["sign"] or "+").strip() != "+" else 1
    scale = SCALES.get((match["scale"] or "").lower(), 1)
    if match["over"]:
        part = int(match["over"]) / int(match["under"]) if int(match["under"]) else inf
        return [Numeral(sign * scale * (int(match["whole"] or 0) + part), 0, rounded=False)]
    exponent = match["power"] or match["e"] or match["times"]
    factor = scale * Decimal(10) ** int(exponent or 0)
    readings = _readings(match["digits"] or "1", decimal_comma)
    if not readings:  # a list, as "1,2,3" is
        return [Numeral(float(each), 1, False) for each in re.findall(r"\d+", match["digits"])]
    value, *others = (float(sign * Decimal(each) * factor) for each in readings)
    places = len(readings[0].partition(".")[2])
    step = 0 if match["power"] else float(factor.scaleb(-places))
    return [Numeral(value, step, bool(places or exponent), others[0] if others else None)]


def _readings(digits: str, decimal_comma: bool) -> list[str]:
    """With a decimal point and nothing else, the likelier first."""
    grouped_by_spaces = re.search("[ ']", digits)
    digits = re.sub("[ ']", "", digits)
    marks = re.findall("[.,]", digits)
    as_decimal, as_whole = digits.replace(",", "."), re.sub("[.,]", "", digits)
    if len(set(marks)) == 2:
        whole, _, decimals = digits.rpartition(marks[-1])
        fits = marks[-1] not in whole and _GROUPED.fullmatch(whole)
        return [f"{re.sub('[.,]', '', whole)}.{decimals}"] if fits else []
    if grouped_by_spaces or not _GROUPED.fullmatch(digits):
        return [as_decimal] if len(marks) < 2 else []
    if len(marks) > 1:
        return [as_whole]
    return (
        [as_whole, as_decimal] if marks == [","] and not decimal_comma else [as_decimal, as_whole]
    )


def _in_digits(match: re.Match[str]) -> str:
    """Words that make no one number, as "five six" does not, become several."""
    whole, _, decimals = match[0].lower().replace("-", " ").partition(" point ")
    said = whole.split()
    if decimals:
        *digits, last = decimals.split()
        places = "".join(str(NUMBERS.get(each, f" {each}")) for each in (*digits, last))
        return f"{_whole(said)}.{places}"
    parts = PARTS.get(said[-1]) or PARTS.get(said[-1].removesuffix("s"))
    if not parts:
        if said[0] == "half" and said[-1] in SCALES:
            return f"1/2 {said[-1]}"
        return _whole(said)
    before, _, count = f" {' '.join(said[:-1])}".rpartition(" and")
    share = Fraction(int(_whole(count.split()).split()[0]), parts)
    return f"{_whole(before.split()) if before else ''} {share.numerator}/{share.denominator}"


def _whole(said: list[str]) -> str:
    """In digits. No words at all, as before "half", are one."""
    found: list[int] = []
    total, group, room = 0, 0, inf  # room: the largest number that may follow in this one
    counted = [word for word in said[:40] if word in NUMBERS or word in SCALES]
    for word in counted:
        if (scale := SCALES.get(word, 0)) > 100:
            total, group, room = total + (group or 1) * scale, 0, 99
        elif scale:
            group, room = (group or 1) * scale, 99
        else:
            number = NUMBERS[word]
            if number > room and not found and not total and 10 < group < 21 and number >= 10:
                group *= 100  # a year, as in "nineteen forty-five"
            elif number > room:
                found.append(total + group)
                total = group = 0
            group, room = group + number, 9 if number >= 20 else -1
    return ", ".join(map(str, [*found, total + group])) if counted else "1"
