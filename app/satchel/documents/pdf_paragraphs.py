"""Joining a PDF's lines into paragraphs, across hyphens, columns and pages."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median_low

from satchel.documents.blocks import Block, unwrap
from satchel.documents.pdf_lines import Line
from satchel.documents.sentences import sentence_ends

_ITEM = re.compile(r"[•◦▪●■\uf0b7]|(?:[-*\u2013]|\(?\d{1,2}[.)]|\(?[a-z]\)) ")
_FINISHED = re.compile(r"[.!?:。\uff01\uff1f][\"”\u2019)]?$")
_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*")
_BROKEN_WORD = re.compile(r"\b([^\W\d]+)[-\xad\u2010]\n([^\W\d]+)")


def paragraphs(lines: list[Line]) -> Iterator[Block]:
    whole_words = _BROKEN_WORD.sub(" ", "\n".join(line.text for line in lines))
    vocabulary = set(_WORD.findall(whole_words.lower()))
    for group in _groups(lines):
        first = group[0]
        if first.level:
            yield Block(first.text, "heading", first.level, first.page)
            continue
        if first.tabular:
            yield Block(first.text, "row", page=first.page)
            continue
        for page, text in _by_page(group):
            text = unwrap(_BROKEN_WORD.sub(lambda word: _mend(word[1], word[2], vocabulary), text))
            yield Block(text, "item" if _ITEM.match(text) else "paragraph", page=page)


def _groups(lines: list[Line]) -> list[list[Line]]:
    drops = [(a.baseline - b.baseline) / b.size for a, b in pairwise(lines) if b.size]
    leading = median_low([drop for drop in drops if 0.8 < drop < 3] or [1.2])
    groups = [[line] for line in lines[:1]]
    for last, line in pairwise(lines):
        if _starts_paragraph(last, line, leading):
            groups.append([])
        groups[-1].append(line)
    return groups


def _starts_paragraph(last: Line, line: Line, leading: float) -> bool:
    if last.level or line.level or last.tabular or line.tabular:
        return True
    if abs(last.size - line.size) > 0.1 * line.size:
        return True
    finished = bool(_FINISHED.search(last.text))
    drop = last.baseline - line.baseline
    if line.page != last.page or drop < 0:  # a new page or column
        return finished or line.text[:1].isupper() or bool(_ITEM.match(line.text))
    ends_short = last.right < line.right - 3 * line.size
    if _ITEM.match(line.text) and (finished or ends_short or _ITEM.match(last.text)):
        return True
    indented = line.left > last.left + 0.7 * line.size
    return drop > 1.25 * leading * line.size or (finished and (indented or ends_short))


def _by_page(group: list[Line]) -> Iterator[tuple[int, str]]:
    """A sentence that runs over a page's end stays whole, on the page where it began."""
    page, text = group[0].page, ""
    for number, lines in groupby(group, lambda line: line.page):
        rest = "\n".join(line.text for line in lines)
        if text:
            fallback = len(rest) if _FINISHED.search(rest) else 0
            end = next(sentence_ends(rest), fallback)
            yield page, f"{text}\n{rest[:end]}"
            rest = rest[end:]
        page, text = number, rest
    yield page, text


def _mend(head: str, tail: str, vocabulary: set[str]) -> str:
    """Drop the hyphen, unless the document's own words show that it belongs to a compound."""
    first, second = head.lower(), tail.lower()
    if first + second in vocabulary:
        return head + tail
    two_words = all(len(half) > 3 and half in vocabulary for half in (first, second))
    capital = tail[0].isupper() and not head.isupper()
    compound = f"{first}-{second}" in vocabulary or two_words or capital
    return f"{head}-{tail}" if compound else head + tail
