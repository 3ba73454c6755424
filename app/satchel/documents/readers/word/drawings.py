"""The pictures, diagrams and embedded objects in a Word run."""

import re
from collections.abc import Callable, Iterator

from satchel.documents.blocks import Block, unwrap
from satchel.documents.readers.descriptions import NOT_A_DESCRIPTION
from satchel.documents.readers.office import diagrams
from satchel.documents.readers.omissions import (
    EMBEDDED,
    FORMULA,
    FORMULA_MARK,
    PICTURE,
    PICTURE_MARK,
    STRUCK,
    Omission,
    Omissions,
)
from satchel.documents.readers.trees import Element, attribute, name

_DIAGRAM = Omission(
    "diagram or chart", "diagrams or charts", "Put what each shows into a list or table."
)
_EQUATION_EDITORS = re.compile(r"(?i)equation|mathtype|dsmt|\.math")
_ICON = 36  # points
_EMU_PER_POINT = 12_700


class WordDrawing:
    """`linked` gives the part that a relationship's id names, if it is in the file."""

    def __init__(
        self, drawing: Element, linked: Callable[[str], Element | None], omissions: Omissions
    ) -> None:
        self._elements = list(_own(drawing))
        self._linked = linked
        self._omissions = omissions

    def text(self, *, among_words: bool) -> str:
        """What stands in its place in the sentence."""
        if lettering := self._values("textpath", "string"):  # WordArt
            return f" {' '.join(lettering)} "
        description = self._description()
        if programs := self._values("OLEObject", "ProgID") + self._values("objectEmbed", "progId"):
            if not _EQUATION_EDITORS.search(programs[0]):
                self._omissions.add(EMBEDDED, programs[0])
            elif not description:
                self._omissions.add(FORMULA)
                return FORMULA_MARK
        elif not description and self._all("OLEObject", "control"):
            self._omissions.add(EMBEDDED)
        elif not description and self._all("blip", "imagedata", "contentPart"):
            return self._undescribed(among_words)
        return f" {description} " if description else ""

    def blocks(self) -> Iterator[Block]:
        """Its SmartArt and charts."""
        keys = [(key, diagrams.smartart_blocks) for key in self._values("relIds", "dm")]
        for key, blocks_of in [
            *keys,
            *((k, diagrams.chart_blocks) for k in self._values("chart", "id")),
        ]:
            part = self._linked(key)
            # The newest kinds of chart, such as the waterfall, store their values another way.
            self._omissions.add(_DIAGRAM, count=part is None or "chartex" in str(part.tag))
            if part is not None:
                self._omissions.add(STRUCK, count=diagrams.struck_runs(part))
                yield from blocks_of(part)

    def _undescribed(self, among_words: bool) -> str:
        if {"1", "true"} & set(self._values("decorative", "val")):
            return ""
        floating = self._all("anchor") or "position:absolute" in "".join(
            self._values("shape", "style")
        )
        inline = among_words and not floating
        self._omissions.add(PICTURE, count=inline or not self._is_small())
        return PICTURE_MARK if inline else ""

    def _description(self) -> str:
        texts = map(unwrap, self._values("docPr", "descr") + self._values("shape", "alt"))
        return next((text for text in texts if not NOT_A_DESCRIPTION.search(text)), "")

    def _is_small(self) -> bool:
        """An icon, or a rule across the page."""
        extent = self._values("extent", "cx") + self._values("extent", "cy")
        sides = [float(side) / _EMU_PER_POINT for side in extent]
        style = "".join(self._values("shape", "style"))
        sides += map(float, re.findall(r"(?:width|height):(\d*\.?\d+)pt", style))
        return bool(sides) and (max(sides) <= _ICON or min(sides) <= _ICON / 6)

    def _all(self, *tags: str) -> list[Element]:
        return [element for element in self._elements if name(element) in tags]

    def _values(self, tag: str, key: str) -> list[str]:
        return [value for element in self._all(tag) if (value := attribute(element, key))]


def _own(parent: Element) -> Iterator[Element]:
    """Without the text boxes, which are read as paragraphs, or second copies for old readers."""
    for child in parent:
        if name(child) not in ("txbxContent", "Fallback"):
            yield child
            yield from _own(child)
