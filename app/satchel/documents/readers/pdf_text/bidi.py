"""From the order in which a line is seen, left to right, to the order in which it was typed.

This undoes Unicode's bidirectional algorithm for text without embeddings. Each glyph is given a
letter for its class, so that the stretches which run against the line are found by patterns.
"""

import re
import unicodedata
from collections.abc import Sequence

# Left-to-right and right-to-left letters; digits; and a number's separators, signs and units.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "9", "AN": "9", "CS": ",", "ES": "-", "ET": "$"}
_SPECIAL = dict.fromkeys("([{", "(") | dict.fromkeys(")]}", ")") | {"%": "%"}
_LATIN = r"(?:9+(?:,9+)*)?L(?:[^R()]*(?:[L9][%$]*|\([^R()]*\)))*+"
_IN_HEBREW = re.compile(rf"{_LATIN}|[%$]*9+(?:[,-]9+)*[%$]*")
_IN_ARABIC = re.compile(rf"{_LATIN}|9+(?:,9+)*%*")  # a range or a date is read from the right
_IN_LATIN = re.compile(r"(?:\)[^L()]*\([^L()]*)?R(?:[^L]*R)?")
_LIST_NUMBER = re.compile(r"(?<!9),(?=99?$)")  # its full stop, at the right end of the line
_RIGHT_TO_LEFT = ("R", "AL")
_LINE_FINAL = ".!?:،؛؟"


def share_right_to_left(text: str) -> float:
    """Of its letters."""
    kinds = [unicodedata.bidirectional(each) for each in text if each.isalpha()]
    return sum(kind in _RIGHT_TO_LEFT for kind in kinds) / max(len(kinds), 1)


def runs_right_to_left(seen: str, page_does: bool) -> bool:
    """Whether a line, as seen from the left, belongs to a right-to-left paragraph."""
    share = share_right_to_left(seen)
    if not page_does:
        return share > 0.5
    if seen[0] in _LINE_FINAL or share > 0.5:
        return True
    letters = [each for each in seen if each.isalpha()]
    return share > 0 and (share > 0.25 or share_right_to_left(letters[0] + letters[-1]) > 0)


def typed_order(seen: Sequence[str], right_to_left: bool) -> list[int]:
    """The indexes of the glyphs `seen`, in reading order."""
    kinds = [unicodedata.bidirectional(text[0]) for text in seen]
    classes = "".join(
        _SPECIAL.get(text) or _CLASSES.get(kind, " ")
        for text, kind in zip(seen, kinds, strict=True)
    )
    classes = _LIST_NUMBER.sub("R", classes) if right_to_left else classes
    forward = _IN_ARABIC if "AL" in kinds else _IN_HEBREW
    order = list(range(len(seen)))
    spans = [(0, len(seen))] if right_to_left else [m.span() for m in _IN_LATIN.finditer(classes)]
    for start, end in spans:
        for stretch in forward.finditer(classes, start, end):
            order[slice(*stretch.span())] = reversed(order[slice(*stretch.span())])
        order[start:end] = reversed(order[start:end])
    return order
