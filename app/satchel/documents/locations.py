"""Where a passage stands, as a citation shows it: "p. 3", "slide 7, Friction" or "at 12:30".

A passage stores only a number. What that counts follows from the ending of its source's name.
"""

import re
from pathlib import Path

from satchel.documents.formats import PageUnit, format_of

_PLACE = re.compile(r"\A(?:(?:p\.|slide|row|cell) \d+|at \d+(?::\d\d){1,2})(?:, |\Z)")
_TOLD_APART = re.compile(r" \([0-9a-f]+\)\Z")  # ends the name of a file that has a namesake


def unit_of(source: str) -> PageUnit:
    kind = format_of(Path(_TOLD_APART.sub("", source)))
    return kind.unit if kind else "page"


def place(unit: PageUnit, number: int) -> str:
    if unit != "second":
        return f"{'p.' if unit == 'page' else unit} {number}"
    minutes, seconds = divmod(number - 1, 60)  # the first second begins at 0:00
    hours, minutes = divmod(minutes, 60)
    return f"at {hours}:{minutes:02}:{seconds:02}" if hours else f"at {minutes}:{seconds:02}"


def location_of(source: str, page: int | None, heading: str) -> str:
    return ", ".join(filter(None, [place(unit_of(source), page) if page else "", heading]))


def heading_in(location: str) -> str:
    return _PLACE.sub("", location)
