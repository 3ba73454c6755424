"""JSON numbers within bounds."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from satchel_models.llama.grammar.rules import NEVER, Path, Syntax

MAX_WHOLE_DIGITS = 20
MAX_FLOAT_DIGITS = 15  # with more, reading it as a float could round it across a bound
_START = re.compile(r"(-?)(?:(0|[1-9][0-9]*)(\.[0-9]*)?)?")


@dataclass(frozen=True, slots=True)
class Bounds:
    lows: list[tuple[Fraction, bool]]  # each with whether it is exclusive
    highs: list[tuple[Fraction, bool]]
    steps: list[Fraction]
    whole: bool

    def nearest(self, sign: int, low: int, high: int, places: int) -> int | None:
        """The least n from `low` to `high` for which sign * n / 10**places is allowed."""
        scale = sign * 10**places
        lows, highs = (self.lows, self.highs) if sign > 0 else (self.highs, self.lows)
        for bound, exclusive in lows:
            low = max(low, math.floor(bound * scale) + 1 if exclusive else math.ceil(bound * scale))
        for bound, exclusive in highs:
            top = math.ceil(bound * scale) - 1 if exclusive else math.floor(bound * scale)
            high = min(high, top)
        low += -low % math.lcm(*((step * scale).numerator for step in self.steps))
        return low if low <= high else None


def number(bounds: Bounds, written: str = "") -> Syntax:
    """What may follow `written`, in decimals without an exponent."""
    endings = [_ending(bounds, written)]
    if not written and (negative := _ending(bounds, "-")) is not None:
        endings.append(f"-{negative}")
    found = [ending for ending in endings if ending is not None]
    return _Number(bounds, written, min(found, key=len)) if found else NEVER


class _Number(Syntax):
    def __init__(self, bounds: Bounds, written: str, ending: str) -> None:
        super().__init__(ending.encode())
        self._bounds, self._written = bounds, written

    def _read(self, byte: int) -> Iterator[Path]:
        if (rest := number(self._bounds, self._written + chr(byte))) is not NEVER:
            yield (rest,)


def _ending(bounds: Bounds, written: str) -> str | None:
    if not (start := _START.fullmatch(written)):
        return None
    minus, whole, fraction = start.groups("")
    digits = whole + fraction[1:]
    for width, places in _shapes(whole, fraction, bounds.whole):
        unit = 10 ** (width + places - len(digits))
        low = int(digits or 0) * unit
        least = max(low, 1) if minus else low  # there is no -0
        found = bounds.nearest(-1 if minus else 1, least, low + unit - 1, places)
        if found is not None:
            spelt = str(found).zfill(width + places)
            return f"{spelt[:width]}.{spelt[width:]}".rstrip(".")[len(whole + fraction) :]
    return None


def _shapes(whole: str, fraction: str, integer: bool) -> list[tuple[int, int]]:
    """How many digits it may yet have before and after the point, with the shortest first."""
    widest = len(whole) if fraction or whole == "0" else MAX_WHOLE_DIGITS
    fewest = max(1, len(fraction) - 1) if fraction else 0
    shapes = [
        (width, places)
        for width in range(max(1, len(whole)), widest + 1)
        for places in range(fewest, 1 if integer else max(1, MAX_FLOAT_DIGITS - width + 1))
    ]
    return sorted(shapes, key=lambda shape: sum(shape) + bool(shape[1]))
