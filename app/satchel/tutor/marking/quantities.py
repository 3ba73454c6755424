"""Marking a number, with its unit and its tolerance."""

import re
from dataclasses import dataclass, replace
from math import isclose, isfinite

from satchel.search.analysis import language_of, words
from satchel.tutor.exercises import Exercise, Option
from satchel.tutor.marking import english, units
from satchel.tutor.marking.judgement import IsTerm, Judgement, Outcome, verdict_for
from satchel.tutor.marking.numerals import Numeral, numerals
from satchel.tutor.marking.remarks import core, gives_up
from satchel.tutor.marking.spelling import plain, plain_key, same_word, tokens
from satchel.tutor.marking.terms import judge_term

MAX_NUMBERS = 12  # in one answer
CLOSE = 0.005  # how far rounding may move a value
CLOSE_TO_LONG = 0.011  # and how far where one side has at least two more digits, as 1/3 to 0.33

_ASKS_FOR_PRECISION = re.compile(r"(?i)decimal|significant|\b(?:round|nearest|exact|dp|sf)")
_ASKS_FOR_UNIT = re.compile(r"(?i)(?:\bin|\bhow many|\bnumber of|\(|_{2,}) ?([^\s\d][^,.?:()]*)")
_ENDS_UNIT = re.compile(
    r"(?i)[,;(=]|\.\s|(?:^|\s)"
    r"(?:and|or|to|because|since|so|is|are|was|of|for|at|if|when|in(?= \w))\b"
)
_UNCERTAINTY = re.compile(r"(?:±|\+/-) ?[\d.,]+(?:e-?\d+)?")
_BOUNDS = {
    "than",
    "least",
    "most",
    "over",
    "under",
    "above",
    "below",
    "between",
    "<",
    ">",
    "≤",
    "≥",
}
_ARITHMETIC = {"+", "*", "/", "^", "√", "÷", "≠", "-", "sqrt", "root", "squared", "cubed", "twice"}
_CHANGES_VALUE = re.compile(r"(?:[eikxyzπ]|pi|squared|cubed|factorial)\b|e[-+^]?\d")
_ERAS = {"ce": "ad", "bce": "bc"}
_RANKS = ("incorrect", "pending", "partial", "correct")


@dataclass(frozen=True, slots=True)
class _Finding:
    verdict: Outcome
    note: str = ""
    key: str = ""


def judge_number(exercise: Exercise, typed: str, is_term: IsTerm) -> Judgement:
    comma = _writes_decimal_commas(exercise)
    targets = [(o, numerals(o.text, decimal_comma=comma)[1]) for o in exercise.options]
    if any(len(found) != 1 or found[0].after[:1] in _ARITHMETIC - {"/"} for _, found in targets):
        return judge_term(exercise, typed, is_term)  # a date, a ratio or a formula
    for option in exercise.options:
        if option.credit == 1 and plain(typed) == plain(option.text):
            return Judgement("correct", option.feedback, _key(option), typed)
    before, said = numerals(_result(_UNCERTAINTY.sub("", core(typed))), decimal_comma=comma)
    if not said or len(said) > MAX_NUMBERS:
        unread = not said and comma and not gives_up(typed)  # perhaps in another language's words
        note = "" if gives_up(typed) else "Give one number, in digits."
        return Judgement("pending" if unread else "incorrect", note, plain_key(typed), typed)
    said = _summed(said)
    findings = [
        _best([_compare(each, target, option, exercise.prompt) for option, (target,) in targets])
        for each in said
    ]
    found = _together(findings, before, said, exercise.prompt)
    return Judgement(found.verdict, found.note, found.key or plain_key(typed), typed)


def with_tolerance(option: Option) -> str:
    if not option.tolerance:
        return option.text
    found = numerals(option.text, decimal_comma=False)[1]
    unit = found[0].after if len(found) == 1 else ""
    return f"{option.text} ± {option.tolerance:.12g} {unit}".rstrip()


def _key(option: Option) -> str:
    """Every value that an option allows is the same answer."""
    return f"= {option.text}"


def _writes_decimal_commas(exercise: Exercise) -> bool:
    written = " ".join([exercise.prompt, *(each.text for each in exercise.options)])
    decimal = any(re.search(r"\d,\d{1,2}\b(?!,)|\b0,\d", each.text) for each in exercise.options)
    return decimal or language_of(words(written)) != "english"


def _result(typed: str) -> str:
    """What follows the working in "F = 2 * 3 = 6 N". "x = 2 or x = 3" is no working."""
    working, _, result = typed.replace("≈", "=").rpartition("=")
    hedged = re.search(r"(?i)\b(?:or|not)\b|[!<>]$|\b([a-z]) ?=.*[,;\n] ?\1 ?$", working)
    return result if any(map(str.isdigit, result)) and not hedged else typed


def _summed(said: list[Numeral]) -> list[Numeral]:
    """As one number, if they are as in "1 h 30 min"."""
    if len(said) != 2:
        return said
    large, small = (units.spelling(each.after.removesuffix(" and")) for each in said)
    if not (large.isalpha() and small.isalpha()) or large == small:
        return said
    ratio = units.convert(1, large, small)
    if ratio is None or not 0 < said[1].value < ratio:
        return said
    return [replace(said[1], value=said[0].value * ratio + said[1].value, other=None)]


def _together(findings: list[_Finding], before: str, said: list[Numeral], prompt: str) -> _Finding:
    """The mark for all the numbers and the words around them."""
    best = _best(findings)
    if best.verdict == "incorrect":
        return best if len(said) == 1 else _Finding("incorrect")
    around = {*tokens(before)} - {"-"}
    around |= {word for each in said for word in words(each.after)} & english.NEGATIONS
    for each in said:
        rest = (
            each.after.removeprefix(_unit_words(each)) if each.after[:1].isalpha() else each.after
        )
        around |= {*tokens(rest)} if rest[:1] not in "°%" else {*words(rest)}
    if {*tokens(before)[-3:]} & (english.NEGATIONS | _BOUNDS) or around & _ARITHMETIC:
        return _Finding("incorrect", "Give the result as one number.")
    if all(each.verdict == best.verdict for each in findings):
        doubtful = around & (english.NEGATIONS | _BOUNDS) or ("or" in around and len(said) == 1)
        return _Finding("pending") if doubtful else best
    if "or" in around or not around - {"and", "to", ",", "(", ")", ";"}:
        return _Finding("incorrect", "Give one number, not several.")
    return _Finding("pending")


def _best(findings: list[_Finding]) -> _Finding:
    return max(findings, key=lambda each: (_RANKS.index(each.verdict), bool(each.note)))


def _compare(said: Numeral, target: Numeral, option: Option, prompt: str) -> _Finding:
    unit, wanted = _unit(said), _unit(target)
    if unit and not wanted:
        wanted = _asked_unit(prompt, unit)
    scaled, doubt = _in_unit(said, unit, wanted, target, prompt)
    if scaled is None:
        note = "The unit does not fit." if _agrees(said, target, option, prompt) else ""
        return _Finding("incorrect", note, f"{said.value:.12g} {unit}")
    key = f"{scaled.value:.12g}"
    if _agrees(scaled, target, option, prompt):
        verdict = verdict_for(option.credit)
        if doubt and verdict != "incorrect":
            return replace(doubt, key=f"{key} {unit}")
        reading = f"That is read as {said.value:.12g}." if said.other and not said.rounded else ""
        return _Finding(verdict, option.feedback or reading, _key(option))
    if option.credit > 0 and said.other is not None:
        other = _compare(replace(said, value=said.other, other=None), target, option, prompt)
        if other.verdict != "incorrect":
            note = f"That could be {said.value:.12g} or {said.other:.12g}."
            return _Finding("pending", note, f"{key} or {other.key}")
    wrong_unit = unit != wanted and option.credit > 0 and _agrees(said, target, option, prompt)
    return _Finding("incorrect", "Check the unit." if wrong_unit else "", key)


def _in_unit(
    said: Numeral, unit: str, wanted: str, target: Numeral, prompt: str
) -> tuple[Numeral | None, _Finding | None]:
    """The number in the wanted unit, if it can be, and what limits its mark if it is right."""
    if "%" in (unit, wanted) and "" in (unit, wanted):
        factor = 0.01 if unit else 100
        # A bare number may be the percentage or the share: whichever is nearer is meant.
        share = abs(said.value * factor - target.value) < abs(said.value - target.value)
        return _scaled(said, factor * said.value, factor * said.step) if share else said, None
    if not wanted:
        return None if _CHANGES_VALUE.match(unit) else said, None
    if _spelt_alike(unit, wanted):
        return said, None
    if not unit:
        needless = _goes_without_saying(wanted, prompt)
        return said, None if needless else _Finding("partial", "The unit is missing.")
    if units.currency(unit) and units.currency(wanted):
        return None, None
    for name in _beginnings(unit):
        if _spelt_alike(name, wanted):
            return said, None
        value = units.convert(said.value, name, wanted)
        if value is not None:
            step = abs((units.convert(said.value + said.step, name, wanted) or 0) - value)
            # A whole number of degrees or miles has been rounded on its way from another unit.
            uneven = f"{value:.8e}"[:10] != f"{said.value:.8e}"[:10]
            return replace(_scaled(said, value, step), rounded=said.rounded or uneven), None
    if _spelt_alike(unit, wanted.split()[0]) and not units.is_unit(wanted):
        return said, None  # "6 N" for "6 N upwards"
    if units.is_unit(unit) or {unit.lower(), wanted.lower()} <= {*_ERAS, *_ERAS.values()}:
        return None, None
    return said, _Finding("pending", "The unit was not understood.")


def _scaled(said: Numeral, value: float, step: float) -> Numeral:
    return replace(said, value=value, step=step)


def _unit_words(number: Numeral) -> str:
    return _ENDS_UNIT.split(number.after, maxsplit=1)[0].strip(" )")


def _unit(number: Numeral) -> str:
    return number.currency or units.spelling(_unit_words(number))


def _beginnings(unit: str) -> list[str]:
    """Longest first, since other words may follow a unit."""
    parts = unit.split()
    return [" ".join(parts[:count]) for count in range(len(parts), 0, -1)]


def _spelt_alike(unit: str, wanted: str) -> bool:
    if unit == wanted or (unit == "°" and wanted.startswith("°")):
        return True
    if units.currency(unit) and units.currency(unit) == units.currency(wanted):
        return True
    one, other = (
        _ERAS.get(each, each) for each in (u.lower().replace(" ", "") for u in (unit, wanted))
    )
    # Capitals tell milli from mega and pico from peta.
    return same_word(one, other) and (unit[0] == wanted[0] or one[0] not in "mp" or len(one) > 3)


def _goes_without_saying(unit: str, prompt: str) -> bool:
    """Whether a bare number is a whole answer."""
    if (
        units.currency(unit)
        or unit.lower() in ("°", "ad", "ce")
        or _asked_unit(prompt, unit, same=True)
    ):
        return True
    return len(unit) > 2 and unit.replace(" ", "").isalpha() and not units.is_unit(unit.split()[0])


def _asked_unit(prompt: str, like: str, *, same: bool = False) -> str:
    """The unit in "How far, in km?", if it measures what `like` does."""
    for phrase in _ASKS_FOR_UNIT.findall(plain(prompt))[-4:]:
        for name in _beginnings(units.spelling(phrase))[-3:]:
            if name.split()[0] in english.FUNCTION_WORDS - {"m", "s"}:
                break
            if _spelt_alike(name, like):
                return name
            one = units.convert(1, like, name)
            if one is not None and (not same or isclose(one, 1)):
                return name
    return ""


def _agrees(said: Numeral, target: Numeral, option: Option, prompt: str) -> bool:
    if not (isfinite(said.value) and isfinite(target.value)):
        return False
    gap, size = abs(said.value - target.value), abs(target.value)
    noise = 1e-13 * max(size, option.tolerance or 0, said.step)
    if gap <= (option.tolerance or 0) + noise:
        return True
    money = units.currency(_unit(target))
    if option.tolerance is not None or money or _ASKS_FOR_PRECISION.search(prompt):
        return False
    fine, coarse = sorted(
        (said, target), key=lambda each: (float(f"{each.step:.6g}"), each.rounded)
    )
    long = not fine.step or (fine.rounded and fine.step * 50 < coarse.step)
    limit = CLOSE_TO_LONG if long else CLOSE
    return coarse.rounded and gap <= min(coarse.step / 2 + noise, limit * size)
