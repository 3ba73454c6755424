"""Telling a reading from gibberish.

The model's confidence is not enough. It passes over letters that it does not know, and is sure of
the spaces and digits that remain.
"""

import re
from collections.abc import Sequence

GAP = "[…]"  # stands for words that were passed over

_SURE = 0.8
_DENSITY = 1.5  # characters in a square of ink. Print has 2 to 5, and other scripts give under 1
_WIDE = re.compile(r"[\u3000-\u9fff\uff01-\uff60]")
_PASSED_OVER = re.compile(r" {2,}")
# Of these alphabets it knows too few letters: Vietnamese, and Greek beyond that of formulas.
_HALF_KNOWN = re.compile(r"[ơưƠƯ]|[đĐ].*[àèìòùêô]|[\u0391-\u03a9\u03b1-\u03c9]{4}")
_BEYOND_ASCII = re.compile(r"[À-ÖØ-öø-\u03ff]")


def legible_text(reading: str, confidence: float, ink: float) -> str:
    """The text, or nothing if it is not to be trusted. `ink` is the inked width, in heights."""
    characters = len("".join(reading.split())) + len(_WIDE.findall(reading))
    if confidence < _SURE or characters < _DENSITY * (ink - 0.5):
        return ""
    return _PASSED_OVER.sub(f" {GAP} ", reading).strip() if characters else ""


def without_half_known(texts: Sequence[str]) -> list[str]:
    """A page's texts, emptied where letters are missing. Not every such line shows it."""
    telling = sum(len(text) for text in texts if _HALF_KNOWN.search(text))
    sign = _BEYOND_ASCII if telling > sum(map(len, texts)) / 6 else _HALF_KNOWN
    return ["" if sign.search(text) else text for text in texts]
