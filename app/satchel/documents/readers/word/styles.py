"""The formatting that a Word paragraph or run has, directly or through its styles."""

import re
from collections.abc import Iterator
from functools import cache

from satchel.documents.readers.trees import Element, attribute, name

_ON = ("", "1", "true", "on")
_SWITCHES = ("vanish", "strike", "dstrike")
_WANTED = [f"{{*}}{each}" for each in (*_SWITCHES, "rStyle", "vertAlign")]


def value_at(element: Element | None, path: str) -> str | None:
    """The `val` at a path such as "pPr/pStyle": "" if it has none, None if nothing is there."""
    for step in path.split("/"):
        element = None if element is None else next(element.iterchildren(f"{{*}}{step}"), None)
    return None if element is None else attribute(element, "val") or ""


def is_on(element: Element | None, path: str) -> bool:
    return value_at(element, path) in _ON


def _settings(run: Element) -> dict[str, str]:
    own = (
        each
        for properties in run.iterchildren("{*}rPr")
        for each in properties.iterchildren(*_WANTED)
    )
    return {name(each): attribute(each, "val") or "" for each in own}


class WordStyles:
    def __init__(self, styles: Element) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in styles.iter("{*}style")}
        self._defaults = styles.findall("{*}docDefaults/{*}rPrDefault")
        usual = (
            key
            for key, style in self._by_id.items()
            if attribute(style, "type") == "paragraph" and attribute(style, "default") in _ON
        )
        self._usual = next(usual, None)
        self._inherited = cache(self._look_up)
        self._inherited_effects = cache(self._combine)

    def setting(self, element: Element, path: str) -> str | None:
        """The element's own value, or the one that its style gives."""
        own = value_at(element, path)
        return self._inherited(self._key(element), path) if own is None else own

    def effects(self, run: Element, paragraph: Element) -> dict[str, str]:
        """The run's `vertAlign`, and those of `vanish`, `strike` and `dstrike` that are on."""
        own = _settings(run)
        key = own.get("rStyle"), self._key(paragraph)
        settings = self._inherited_effects(*key) | own
        return {
            k: v for k, v in settings.items() if k == "vertAlign" or (k in _SWITCHES and v in _ON)
        }

    def font(self, run: Element, paragraph: Element, slot: str) -> str:
        """Word has a font for `ascii` characters, and one for the rest of Latin, `hAnsi`."""
        styles = (*self._ancestry(self._key(run)), *self._ancestry(self._key(paragraph)))
        for source in (run, *styles, *self._defaults):
            fonts = source.find("{*}rPr/{*}rFonts")
            if font := attribute(fonts, f"{slot}Theme") or attribute(fonts, slot):
                return font
        return ""

    def names(self, paragraph: Element) -> list[str]:
        """Its style and those that it is based on. Built-in names are English in every locale."""
        key = value_at(paragraph, "pPr/pStyle")
        names = [value_at(style, "name") for style in self._ancestry(key)]
        return [each.lower() for each in names or [key] if each]

    def heading_level(self, paragraph: Element) -> int:
        """1 for the title, 2 for Heading 1 and so on; 0 for body text."""
        if (outline := self.setting(paragraph, "pPr/outlineLvl")) is not None:
            return int(outline) + 2 if re.fullmatch("[0-8]", outline) else 0
        for style in self.names(paragraph):
            if heading := re.fullmatch(r"title|heading ?([1-9])", style):
                return int(heading[1] or 0) + 1
        return 0

    def _key(self, element: Element) -> str | None:
        if str(element.tag).endswith("}p"):
            return value_at(element, "pPr/pStyle") or self._usual
        return value_at(element, "rPr/rStyle")

    def _look_up(self, key: str | None, path: str) -> str | None:
        values = (value_at(style, path) for style in self._ancestry(key))
        return next((found for found in values if found is not None), None)

    def _combine(self, *keys: str | None) -> dict[str, str]:
        """A switch that both the run's style and the paragraph's turn on is off."""
        on = (s for s in _SWITCHES if sum(self._look_up(k, f"rPr/{s}") in _ON for k in keys) == 1)
        return dict.fromkeys(on, "") | {"vertAlign": self._look_up(keys[0], "rPr/vertAlign") or ""}

    def _ancestry(self, key: str | None) -> Iterator[Element]:
        seen = set()
        while key and key in self._by_id and key not in seen:
            seen.add(key)
            yield self._by_id[key]
            key = value_at(self._by_id[key], "basedOn")
