"""Removing a PDF's running headers, footers and page numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from satchel.documents.pdf_lines import Line, body_size

_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:of|/) ?\d+)?\W*", re.I)
_REPEATS = 3


def without_furniture(pages: list[list[Line]]) -> list[Line]:
    """Furniture stands apart in a margin, and is a page number or recurs at the same height."""
    lines = [line for page in pages for line in page]
    largest = 1.15 * body_size(lines)  # a slide's or chapter's title is not furniture
    recurring: defaultdict[tuple[str, int], list[Line]] = defaultdict(list)
    furniture: set[Line] = set()
    for page in pages:
        for line in _outliers(page):
            if _PAGE_NUMBER.fullmatch(line.text):
                furniture.add(line)
            elif line.size <= largest:
                for sign in _signs(line, page):
                    recurring[sign, round(line.baseline / 6)].append(line)
    for alike in recurring.values():
        if len({line.page for line in alike}) >= max(2, min(_REPEATS, len(pages))):
            furniture.update(alike)
    return [line for line in lines if line not in furniture]


def _outliers(page: list[Line]) -> Iterator[Line]:
    """Up to three lines at the head or foot that a gap parts from the body."""
    downward = sorted(page, key=lambda line: -line.baseline)
    for inward in (downward, downward[::-1]):
        for count, (line, inner) in enumerate(pairwise(inward[:4]), 1):
            if not (line.in_margin or _PAGE_NUMBER.fullmatch(line.text)):
                break
            if abs(line.baseline - inner.baseline) > 1.7 * line.size:
                yield from inward[:count]
                break


def _signs(line: Line, page: list[Line]) -> Iterator[str]:
    """What it would share with its like on other pages: its words, or its count of the pages."""
    yield line.text
    if re.fullmatch(r"[^\W\d]+ \d+", line.text):
        return  # "Lesson 3" is a title, even on page 3
    number = re.search(r"(?i)(?<=page )\d{1,4}|\d{1,4}(?= ?(?:/|of) ?\d)|\b\d{1,4}$", line.text)
    if not number and line.baseline >= max(other.baseline for other in page):
        number = re.match(r"\d{1,4} ", line.text)  # at the foot, that would be a footnote
    if number:
        yield f"page {int(number[0]) - line.page:+}"
