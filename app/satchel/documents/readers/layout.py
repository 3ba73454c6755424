"""From the lines of printed pages to blocks: running headers, headings and paragraphs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import median_low
from typing import NamedTuple

from satchel.documents.blocks import Block, unwrap
from satchel.documents.passages import sentence_ends

_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:of|/) ?\d+)?\W*", re.I)
_REPEATS = 3
_LONGEST_HEADING = 3  # lines
_ITEM = re.compile(r"[•◦▪●■\uf0b7]|(?:[-*\u2013]|\(?\d{1,2}[.)]|\(?[a-z]\)) ")
_FINISHED = re.compile(r"[.!?:。\uff01\uff1f؟\u06d4।॥][\"”\u2019»)]?$")
_WORD = re.compile(r"[^\W\d]+(?:-[^\W\d]+)*")
# Thai, Lao, Myanmar and Khmer put no space between words, so a wrapped line must not gain one.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
_UNSPACED_WRAP = re.compile(f"(?<={_UNSPACED})\n(?={_UNSPACED})")
_BROKEN_WORD = re.compile(r"\b([^\W\d]+)[-\xad\u2010]\n([^\W\d]+)")


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    page: int
    left: float = 0
    right: float = 0
    baseline: float = 0  # upward from the foot of the page
    size: float = 0
    in_margin: bool = False
    tabular: bool = False
    level: int = 0  # of a heading
    right_to_left: bool = False


class Bookmark(NamedTuple):
    title: str
    level: int
    page: int


def page_blocks(pages: list[list[Line]], outline: list[Bookmark]) -> Iterator[Block]:
    """Headings come from the outline if there is one, else from the size of their type."""
    lines = _without_furniture(pages)
    return _paragraphs(_by_outline(lines, outline) if outline else _by_size(lines))


def _heading_size(lines: Iterable[Line]) -> float:
    """Type that is larger than this stands out from the body's."""
    characters: Counter[float] = Counter()
    for line in lines:
        characters[line.size] += len(line.text)
    return 1.15 * max(characters, key=characters.__getitem__, default=0)


def _without_furniture(pages: list[list[Line]]) -> list[Line]:
    """A header or footer stands apart in a margin, and is a page number or recurs in its place."""
    lines = [line for page in pages for line in page]
    largest = _heading_size(lines)  # a slide's or chapter's title is not furniture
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


def _by_outline(lines: list[Line], outline: list[Bookmark]) -> list[Line]:
    pages: defaultdict[int, list[Line]] = defaultdict(list)
    for line in lines:
        pages[line.page].append(line)
    searched: defaultdict[int, int] = defaultdict(int)
    for title, level, number in outline:
        page, start = pages[number], searched[number]
        if found := _printed(title, page, start):
            start = found.start
            page[found] = [_heading(page[found], level)]
        else:
            page.insert(start, Line(title, number, level=level))
        searched[number] = start + 1
    return [line for number in sorted(pages) for line in pages[number]]


def _printed(title: str, page: list[Line], first: int) -> slice | None:
    """The lines that spell the title. Outlines often leave out the section's number."""
    wanted = _letters(title)
    for start in range(first, len(page)):
        for end in range(start + 1, start + _LONGEST_HEADING + 1):
            if not (wanted and _letters(page[start].text)):
                break
            if _letters("".join(line.text for line in page[start:end])) == wanted:
                return slice(start, end)
    return None


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.casefold()))


def _by_size(lines: list[Line]) -> list[Line]:
    runs: list[list[Line]] = []
    for line in lines:
        last = runs[-1][-1] if runs else None
        if last and last.size == line.size and 0 < last.baseline - line.baseline < 1.6 * line.size:
            runs[-1].append(line)
        else:
            runs.append([line])
    smallest = _heading_size(lines)

    def is_heading(run: list[Line]) -> bool:
        worded = len(_letters(run[0].text)) > 1 and not run[-1].text.endswith((".", ","))
        return run[0].size > smallest and len(run) <= _LONGEST_HEADING and worded

    sizes = sorted({run[0].size for run in runs if is_heading(run)}, reverse=True)
    marked: list[Line] = []
    for run in runs:
        marked += [_heading(run, sizes.index(run[0].size) + 1)] if is_heading(run) else run
    return marked


def _heading(lines: list[Line], level: int) -> Line:
    return replace(lines[0], text=unwrap("\n".join(line.text for line in lines)), level=level)


def _paragraphs(lines: list[Line]) -> Iterator[Block]:
    """Lines joined across hyphens, columns and pages."""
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
            text = _UNSPACED_WRAP.sub("", text)
            text = unwrap(_BROKEN_WORD.sub(lambda word: _mend(word[1], word[2], vocabulary), text))
            yield Block(text, "item" if _ITEM.match(text) else "paragraph", page=page)


def _groups(lines: list[Line]) -> list[list[Line]]:
    drops = [(a.baseline - b.baseline) / b.size for a, b in pairwise(lines) if b.size]
    leading = median_low([drop for drop in drops if 0.8 < drop < 3] or [1.2])
    groups = [[line] for line in lines[:1]]
    stops = _unpunctuated_stops(lines)
    for last, line in pairwise(lines):
        if (stops and last in stops) or _starts_paragraph(last, line, leading):
            groups.append([])
        groups[-1].append(line)
    return groups


def _unpunctuated_stops(lines: list[Line]) -> set[Line]:
    """Thai has no full stop, so a paragraph ends where a line falls short of its column."""
    unspaced = [line for line in lines if re.match(_UNSPACED, line.text[-1:])]
    edges: defaultdict[int, float] = defaultdict(float)
    for line in unspaced:
        column = round(line.left / 100)
        edges[column] = max(edges[column], line.right)
    return {line for line in unspaced if line.right < edges[round(line.left / 100)] - 6 * line.size}


def _starts_paragraph(last: Line, line: Line, leading: float) -> bool:
    if last.level or line.level or last.tabular or line.tabular:
        return True
    if abs(last.size - line.size) > 0.1 * line.size:
        return True
    finished = bool(_FINISHED.search(last.text))
    drop = last.baseline - line.baseline
    if line.page != last.page or drop < 0:  # a new page or column
        return finished or line.text[:1].isupper() or bool(_ITEM.match(line.text))
    indent, overhang = line.left - last.left, line.right - last.right
    if last.right_to_left:
        indent, overhang = -overhang, -indent
    ends_short = overhang > 3 * line.size
    if _ITEM.match(line.text) and (finished or ends_short or _ITEM.match(last.text)):
        return True
    indented = indent > 0.7 * line.size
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
