"""Stretches of styled text, joined into the plain text that a reader would see."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from satchel.documents.readers import notation
from satchel.documents.readers.omissions import STRUCK, Omissions

# PowerPoint stores the x of an equation as a character that no search for x would find.
_ITALIC = re.compile("[\U0001d434-\U0001d467\u210e\U0001d6e2-\U0001d71b]")


class StyledRun(NamedTuple):
    text: str
    font: str = ""
    height: float = 0  # above the line, or below it if negative
    struck: bool = False


def plain_text(runs: Iterable[StyledRun], omissions: Omissions) -> str:
    """Editors split runs at will, so neighbours at one height are joined before being raised."""
    text, after_cut = "", False
    for (struck, height), alike in groupby(runs, lambda run: (run.struck, run.height)):
        stretch = "".join(omissions.legible(run.text, run.font) for run in alike)
        if struck and stretch.strip():
            omissions.add(STRUCK, stretch)
            stretch, after_cut = " " * (" " in (stretch[0], stretch[-1])), True
        elif height and stretch.strip():
            stretch = (notation.raised_in_prose if height > 0 else notation.lowered)(stretch)
        if after_cut and text[-1:] in ("", " "):
            stretch = stretch.lstrip(" ")
        text += stretch
        after_cut &= struck
    return _ITALIC.sub(lambda x: unicodedata.normalize("NFKC", x[0]), notation.spaced(text))
