"""Counting list items as Word does, since the file does not store their numbers."""

from dataclasses import dataclass

from satchel.documents.readers import counters
from satchel.documents.readers.omissions import NUMBERING, Omissions
from satchel.documents.readers.trees import Element, attribute
from satchel.documents.readers.word.styles import is_on, value_at

LEVELS = 9
# A custom format is given by its first labels.
_CUSTOM = {
    "\u03b1": "lower-greek",
    "\u0391": "upper-greek",
    "\u0430": "russianLower",
    "001": "decimal",
}


@dataclass(slots=True)
class _WordList:
    scheme: str | None  # lists that share one go on with each other's numbers
    levels: dict[int, Element]
    starts: dict[int, int]
    restarts: set[int]  # the levels that will start afresh at their first item


class WordLists:
    def __init__(self, numbering: Element, omissions: Omissions) -> None:
        self._omissions = omissions
        schemes = {attribute(s, "abstractNumId"): s for s in numbering.iter("{*}abstractNum")}
        by_style = {value_at(scheme, "styleLink"): scheme for scheme in schemes.values()}
        self._lists: dict[str | None, _WordList] = {}
        for listing in numbering.iter("{*}num"):
            if (scheme := schemes.get(value_at(listing, "abstractNumId"))) is not None:
                linked = by_style.get(value_at(scheme, "numStyleLink") or "", scheme)
                self._lists[attribute(listing, "numId")] = _word_list(listing, linked)
        self._counts: dict[str | None, dict[int, int]] = {}

    def depth_of(self, key: str, style: str | None) -> int:
        """The level that is tied to a paragraph style, as Heading 2 often is."""
        levels = self._lists[key].levels if key in self._lists and style else {}
        return next((n for n, level in levels.items() if value_at(level, "pStyle") == style), 0)

    def next_marker(self, key: str, depth: int) -> str:
        if (listing := self._lists.get(key)) is None or depth not in listing.levels:
            return "-"
        counts, level = self._advance(listing, depth), listing.levels[depth]
        if _format(level) == "bullet":
            return "-"
        if (marker := value_at(level, "lvlText")) is None:
            marker = f"%{depth + 1}."
        for index, number in counts.items():
            if f"%{index + 1}" in marker:
                style = "decimal" if is_on(level, "isLgl") else _format(listing.levels.get(index))
                marker = marker.replace(f"%{index + 1}", self._label(number, style))
        return self._omissions.legible(marker).strip()

    def _advance(self, listing: _WordList, depth: int) -> dict[int, int]:
        counts = self._counts.setdefault(listing.scheme, {})
        if depth in listing.restarts:
            listing.restarts.remove(depth)
            counts.pop(depth, None)
        counts[depth] = counts.get(depth, listing.starts[depth] - 1) + 1
        for index, level in listing.levels.items():
            if index < depth:
                counts.setdefault(index, listing.starts[index])
            elif index > depth and depth < int(value_at(level, "lvlRestart") or index):
                counts.pop(index, None)
        return counts

    def _label(self, number: int, style: str) -> str:
        if style in ("none", "bullet"):
            return ""
        self._omissions.add(NUMBERING, style, number > 0 and not counters.is_known(style, number))
        return counters.label(number, style)


def _word_list(listing: Element, scheme: Element) -> _WordList:
    own = enumerate(scheme.findall("{*}lvl")[:LEVELS])
    levels = {int(attribute(level, "ilvl") or index): level for index, level in own}
    restarts = {}
    for override in listing.iterfind("{*}lvlOverride"):
        index = int(attribute(override, "ilvl") or 0)
        if (level := override.find("{*}lvl")) is not None:
            levels[index] = level
        if start := value_at(override, "startOverride"):
            restarts[index] = int(start)
    starts = {index: int(value_at(level, "start") or 1) for index, level in levels.items()}
    return _WordList(attribute(scheme, "abstractNumId"), levels, starts | restarts, set(restarts))


def _format(level: Element | None) -> str:
    found = None if level is None else level.find(".//{*}numFmt")
    style = attribute(found, "val") or "decimal"
    return _CUSTOM.get((attribute(found, "format") or "").partition(",")[0], style)
