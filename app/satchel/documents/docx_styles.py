"""What Word's styles and numbering say about a paragraph or a run."""

import re
from collections.abc import Iterator

from satchel.documents.trees import Element, attribute

_LEVELS = 9
_ROMAN = ((50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))


def value(element: Element | None, path: str) -> str | None:
    """The `val` at a path such as "pPr/pStyle": "" if it has none, None if nothing is there."""
    found = None if element is None else element.find("{*}" + path.replace("/", "/{*}"))
    return None if found is None else attribute(found, "val") or ""


class Styles:
    def __init__(self, styles: Element) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in styles.iter("{*}style")}

    def setting(self, element: Element, path: str) -> str | None:
        """The element's own value, or the one that it inherits."""
        values = (value(source, path) for source in (element, *self._ancestry(element)))
        return next((found for found in values if found is not None), None)

    def names(self, paragraph: Element) -> list[str]:
        """Its style and those that it is based on. Built-in names are English in every locale."""
        names = [value(style, "name") for style in self._ancestry(paragraph)]
        return [name.lower() for name in names or [value(paragraph, "pPr/pStyle")] if name]

    def heading_level(self, paragraph: Element) -> int:
        """1 for the title, 2 for Heading 1 and so on; 0 for body text."""
        if (outline := self.setting(paragraph, "pPr/outlineLvl")) is not None:
            return int(outline) + 2 if re.fullmatch("[0-8]", outline) else 0
        for name in self.names(paragraph):
            if heading := re.fullmatch(r"title|heading ?([1-9])", name):
                return int(heading[1] or 0) + 1
        return 0

    def _ancestry(self, element: Element) -> Iterator[Element]:
        key = value(element, "pPr/pStyle") or value(element, "rPr/rStyle")
        seen = set()
        while key and key in self._by_id and key not in seen:
            seen.add(key)
            yield self._by_id[key]
            key = value(self._by_id[key], "basedOn")


class Numbering:
    """Counts list items as Word does, since the file does not store their numbers."""

    def __init__(self, numbering: Element) -> None:
        schemes = {
            attribute(scheme, "abstractNumId"): scheme.findall("{*}lvl")
            for scheme in numbering.iter("{*}abstractNum")
        }
        self._levels = {
            attribute(listing, "numId"): schemes.get(value(listing, "abstractNumId"), [])
            for listing in numbering.iter("{*}num")
        }
        self._counts: dict[str, list[int]] = {}

    def next_marker(self, listing: str, depth: int) -> str:
        levels = self._levels.get(listing, [])[:_LEVELS]
        if not 0 <= depth < len(levels) or value(levels[depth], "numFmt") == "bullet":
            return "-"
        counts = self._counts.setdefault(listing, [0] * _LEVELS)
        counts[depth:] = [counts[depth] + 1] + [0] * (_LEVELS - depth - 1)
        marker = value(levels[depth], "lvlText") or f"%{depth + 1}."
        for index, level in enumerate(levels[: depth + 1]):
            number = int(value(level, "start") or 1) + max(counts[index], 1) - 1
            marker = marker.replace(f"%{index + 1}", _spell(number, value(level, "numFmt") or ""))
        return marker


def _spell(number: int, style: str) -> str:
    text = str(number)
    if style.endswith("Letter") and 0 < number <= 26:
        text = chr(ord("a") + number - 1)
    elif style.endswith("Roman") and 0 < number < 90:
        text = ""
        for amount, numeral in _ROMAN:
            times, number = divmod(number, amount)
            text += numeral * times
    return text.upper() if style.startswith("upper") else text
