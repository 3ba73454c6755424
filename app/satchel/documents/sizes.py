"""The size of a text in tokens, estimated so that every device cuts in the same places."""

import re

SMALL = 120
TARGET = 250
LARGEST = 450

_SYMBOLS = re.compile(r"[!-@\[-`{-~]")
_ALPHABETS = re.compile(r"[\x80-\u08ff\u1e00-\u206f]")  # accents, Greek, Cyrillic, Hebrew, Arabic


def size(text: str) -> float:
    """A quarter per ASCII letter, half per digit, symbol or other letter, one per ideograph."""
    plain = len(text.encode("ascii", "ignore"))
    alphabetic = len(_ALPHABETS.findall(text))
    dense = len(text) - plain - alphabetic
    return (plain + len(_SYMBOLS.findall(text))) / 4 + alphabetic / 2 + dense
