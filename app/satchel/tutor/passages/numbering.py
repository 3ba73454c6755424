"""The pages and chapters that a question names by number. Pure."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from satchel.documents.locations import unit_of
from satchel.tutor.passages.queries import ChunkSpot

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_SPELT = (
    "one two three four five six seven eight nine ten eleven twelve",
    _ORDINALS,
    "i ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx",
    "一 二 三 四 五 六 七 八 九 十",
)
_NUMBERS = {word: str(number) for row in _SPELT for number, word in enumerate(row.split(), 1)}
_NUMBER = rf"\d{{1,4}}(?:\.\d{{1,3}}){{0,3}}|{'|'.join(_NUMBERS)}"
_PAGE = r"pages?|pp?\.|pg|slides?|p[aá]ginas?|seiten?|страниц\w|页"
_DIVISION = (
    r"chapters?|ch\b|sections?|parts?|units?|lessons?|lectures?|modules?"
    r"|cap[ií]tulo|secci[oó]n|chapitre|kapitel|глав\w|章|节"
)
_MENTIONS = (  # "p53" and "CH4" are none, and nor is "the part I missed"
    re.compile(
        rf"\b(?P<kind>{_PAGE}|{_DIVISION})(?:\.? +|\.?(?=\d))(?!i \w)(?P<number>{_NUMBER})\b"
        rf"(?: ?(?P<link>[-\u2013]|to|through|and) ?(?P<end>\d{{1,4}})\b)?"
    ),
    re.compile(  # "The second part of the law" is no part of a book.
        rf"\b(?P<number>{_ORDINALS.replace(' ', '|')}|last) (?!part|unit)"
        rf"(?P<kind>{_PAGE}|{_DIVISION})\b"
    ),
    re.compile(rf"第 ?(?P<number>{_NUMBER}) ?(?P<kind>[页章节])"),
)
_NUMBERED = re.compile(
    rf"(?:(?P<kind>{_DIVISION})[. _-]*|第)?0*(?P<number>{_NUMBER})(?![a-z\d]|\.\d)"
)


def mention_in(text: str) -> re.Match[str] | None:
    """Such as "page 3", "pp. 2-4", "the first chapter" or "section 2.1", in lower case."""
    return next(filter(None, (each.search(text) for each in _MENTIONS)), None)


def spots_at(mention: re.Match[str], spots: Sequence[ChunkSpot]) -> list[ChunkSpot] | None:
    """None where the material is not numbered so, as "chapter 2" in a reading list."""
    number = _NUMBERS.get(mention["number"], mention["number"])
    end = mention.groupdict().get("end")
    wanted = {number, end}
    if end and number.isdecimal() and mention["link"] != "and":
        wanted = set(map(str, range(int(number), int(end) + 1)))
    if re.fullmatch(_PAGE, mention["kind"]):
        spots = _paged(spots, "slide" if mention["kind"].startswith("slide") else "page")
        if not (pages := [spot.page for spot in spots if spot.page]):
            return None
        wanted = {str(max(pages))} if number == "last" else wanted
        return [spot for spot in spots if str(spot.page) in wanted]

    kind = mention["kind"][:2]
    titles = {title for spot in spots for title in _titles(spot)}
    numbered = [(title, found) for title in titles if (found := _number_of(title))]
    matching = {
        title: said
        for title, (said, own) in numbered
        if own in wanted or (kind != "se" and own.partition(".")[0] in wanted and "." in own)
    }
    chosen = {title for title, said in matching.items() if said == kind} or {
        title for title, said in matching.items() if not said
    }
    return [spot for spot in spots if not chosen.isdisjoint(_titles(spot))] or None


def _paged(spots: Sequence[ChunkSpot], unit: str) -> list[ChunkSpot]:
    """Slides stand in for pages and pages for slides, but rows, cells and seconds for neither."""
    units = {source: unit_of(source) for source in {spot.source for spot in spots if spot.page}}
    wanted = {unit} if unit in units.values() else {"page", "slide"}
    return [spot for spot in spots if units.get(spot.source) in wanted]


def _titles(spot: ChunkSpot) -> list[str]:
    return [PurePosixPath(spot.source).name, *spot.headings]


def _number_of(title: str) -> tuple[str, str] | None:
    """The start of its word for a division, if any, and the number: ("ch", "2") or ("", "2.1")."""
    found = _NUMBERED.match(title.casefold())
    if not found or (found["number"].isascii() and found["number"].isalpha() and not found["kind"]):
        return None
    return (found["kind"] or "")[:2], _NUMBERS.get(found["number"], found["number"])
