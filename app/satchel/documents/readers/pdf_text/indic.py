"""Indic vowel signs that are drawn before their consonant, though typed after it.

A PDF without ActualText stores them as they are drawn.
"""

import re
import unicodedata

# Of Devanagari, Bengali, Gurmukhi, Gujarati, Odia, Tamil and Malayalam.
_SIGN = "[\u093f\u09bf\u09c7\u09c8\u0a3f\u0abf\u0b47\u0bc6-\u0bc8\u0d46-\u0d48]"
_NUKTA = "[\u093c\u09bc\u0a3c\u0abc\u0b3c]?"
_JOINER = "[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0d4d]"  # Tamil's virama joins nothing
_LETTER = r"[^\W\d]"
_BEFORE_CONSONANT = re.compile(f"({_SIGN})((?:{_LETTER}{_NUKTA}{_JOINER})*{_LETTER}{_NUKTA})")
_STARTS_WORD = re.compile(rf"(?<!\S){_SIGN}{_LETTER}")


def is_in_drawn_order(text: str) -> bool:
    """No typed word starts with a vowel sign."""
    signs = len(re.findall(_SIGN, text))
    return signs > 0 and len(_STARTS_WORD.findall(text)) > 0.05 * signs


def in_typed_order(text: str) -> str:
    return unicodedata.normalize("NFC", _BEFORE_CONSONANT.sub(r"\2\1", text))
