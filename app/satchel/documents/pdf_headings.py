"""Finding a PDF's headings: by its outline if it has one, else by the size of their type."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from satchel.documents.blocks import unwrap
from satchel.documents.pdf_lines import Line, body_size

_LONGEST = 3  # lines


class Bookmark(NamedTuple):
    title: str
    level: int
    page: int


def mark_headings(lines: list[Line], outline: list[Bookmark]) -> list[Line]:
    return _by_outline(lines, outline) if outline else _by_size(lines)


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
        for end in range(start + 1, start + _LONGEST + 1):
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
    smallest = 1.15 * body_size(lines)

    def is_heading(run: list[Line]) -> bool:
        worded = len(_letters(run[0].text)) > 1 and not run[-1].text.endswith((".", ","))
        return run[0].size > smallest and len(run) <= _LONGEST and worded

    sizes = sorted({run[0].size for run in runs if is_heading(run)}, reverse=True)
    marked: list[Line] = []
    for run in runs:
        marked += [_heading(run, sizes.index(run[0].size) + 1)] if is_heading(run) else run
    return marked


def _heading(lines: list[Line], level: int) -> Line:
    return replace(lines[0], text=unwrap("\n".join(line.text for line in lines)), level=level)
