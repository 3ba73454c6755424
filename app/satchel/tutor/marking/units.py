"""Units of measure, by way of pint, which takes most of a second to load."""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pint

MAX_UNIT_WORDS = 6

CURRENCIES = {
    name: sign
    for sign, *names in map(
        str.split,
        ("$ dollar usd", "£ pound gbp", "€ euro eur", "¥ yen jpy yuan", "₹ rupee inr"),
    )
    for name in (sign, *names)
}

_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), spelling)
    for pattern, spelling in (
        (r"\bper ?cent\b", "%"),
        (r"\bdeg(?:rees?)?\b ?|(?<![a-z])o(?=[cf]$)", "°"),
        (r"°? ?\b(?:celsius|centigrade)\b|° ?c\b", "°C"),
        (r"°? ?\bfahrenheit\b|° ?f\b", "°F"),
        (r"° ?(?=k)", ""),
        (r" ?/ ?| per | an? (?=hour|minute|second|day)", "/"),
        (r"(?<=[a-z)]) ?[*·⋅.] ?(?=[a-z])", " "),
        (r"(?<=[a-z]) ?(?:\^|\*\*)? ?(?:\((-?\d)\)|(-?\d))(?!\d)", r"^\1\2"),
        (r"^kmh$|^kmph$", "km/h"),
        (r"\blight[ -]year", "light_year"),
    )
]
# pint evaluates what it is given, so it gets only names with powers of one digit.
_FACTOR = r"(?:[^\W\d]|[°%]){1,24}(?:\^-?\d)?"
_SAFE = re.compile(rf"/?{_FACTOR}(?:(?:[ /]|/\(){_FACTOR}\)?){{0,{MAX_UNIT_WORDS}}}")
_using = threading.Lock()  # a registry fills its caches as it goes


def spelling(unit: str) -> str:
    """One way to write it, so that most answers need no pint: m/s², m/s2 and m / s^2 agree."""
    unit = " ".join(unit.split()[: 2 * MAX_UNIT_WORDS]).strip(".,;:!?")
    for pattern, respelt in _RESPELLINGS:
        unit = pattern.sub(respelt, unit)
    return unit.strip()


def currency(unit: str) -> str | None:
    return CURRENCIES.get(unit.lower().removesuffix("s"))


def is_unit(unit: str) -> bool:
    return any(_parsed(each) is not None for each in _meanings(unit))


def convert(value: float, unit: str, into: str) -> float | None:
    """None unless both are units of the same quantity."""
    targets = (found for each in _meanings(into) if (found := _parsed(each)) is not None)
    for target in targets:
        for source in map(_parsed, _meanings(unit)):
            if source is not None and source.dimensionality == target.dimensionality:
                with _using:
                    try:
                        return float(_registry().Quantity(value, source).to(target).magnitude)
                    except (TypeError, ArithmeticError, ValueError):  # as for a decibel of zero
                        return None
    return None


def load() -> None:
    with _using:
        _registry()


def _meanings(unit: str) -> Iterator[str]:
    """As it is written, and then as careless capitals or a missing space may have meant it."""
    yield unit
    if unit.upper() in ("C", "F"):
        yield f"°{unit.upper()}"
    if re.fullmatch(r"[A-Za-z]{2}(?:\^-\d)?", unit) and (unit[0] == "N" or "^" in unit):
        yield f"{unit[0]} {unit[1:]}"  # Nm and ms^-1
    if unit.islower() or unit.isupper() or unit.istitle():
        lower = unit.lower()
        yield from (lower, lower.capitalize(), lower[0] + lower[1:].capitalize())


@lru_cache(maxsize=1024)
def _parsed(unit: str) -> pint.Unit | None:
    if not _SAFE.fullmatch(unit):
        return None
    with _using:
        try:
            parsed: pint.Unit = _registry().parse_units(re.sub("^/", "1/", unit))
            _registry().get_dimensionality(parsed)  # it parses some units that it cannot use
        except Exception:  # pint's parser lets through whatever Python's tokenizer raises
            return None
    return parsed


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
