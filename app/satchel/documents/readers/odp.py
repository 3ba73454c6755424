"""OpenDocument presentations, as LibreOffice Impress saves them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from odfdo import Element

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.locations import place
from satchel.documents.readers.office import slides
from satchel.documents.readers.office.odf import OpenDocument, tag_of
from satchel.documents.readers.office.odf_styles import value
from satchel.documents.readers.office.slides import Slide, SlideShape
from satchel.documents.refusals import too_large

_MARGINS = {"header", "footer", "date-time", "page-number", "page"}
_POINTS = {"cm": 28.35, "mm": 2.835, "in": 72, "pt": 1, "pc": 12, "px": 0.75}
_LENGTH = re.compile(rf"(-?\d*\.?\d+)({'|'.join(_POINTS)})")


def read(file: CourseFile) -> Iterator[Block]:
    document = OpenDocument(file.data, "presentation")
    pages = document.body.get_elements("draw:page")
    if len(pages) > slides.MAX_SLIDES:
        raise too_large(f"{slides.MAX_SLIDES:,} slides")
    yield from slides.deck_blocks(_slides(document, pages))
    document.omissions.report(file.warn)


def _slides(document: OpenDocument, pages: Iterable[Element]) -> Iterator[Slide]:
    for number, page in enumerate(pages, 1):
        document.omissions.place = place("slide", number)
        settings = document.styles.settings("drawing-page", value(page, "draw:style-name"))
        if settings.get("presentation:visibility") == "hidden":
            document.omissions.add(slides.HIDDEN_SLIDE)
            continue
        shapes = [each for each in page.children if tag_of(each) != "presentation:notes"]
        heads = [each for each in shapes if _role(each) == "title"][:1]
        is_cover = number == 1 and "subtitle" in map(_role, shapes)
        yield Slide(
            number,
            " ".join(each.text.removeprefix("- ") for each in _arranged(document, heads)),
            slides.COVER if is_cover else slides.ORDINARY,
            _arranged(document, (each for each in shapes if each not in heads)),
            _arranged(document, page.get_elements("presentation:notes/*")),
        )


def _arranged(document: OpenDocument, shapes: Iterable[Element]) -> list[Block]:
    return slides.in_reading_order(
        _shape(document, each)
        for each in shapes
        if _role(each) not in _MARGINS and value(each, "presentation:placeholder") != "true"
    )


def _shape(document: OpenDocument, shape: Element) -> SlideShape:
    if tag_of(shape) != "draw:g":
        blocks = document.blocks(shape)
        plain = (replace(b, kind="paragraph") if b.kind == "heading" else b for b in blocks)
        return SlideShape(list(plain), *_box(shape))
    boxes = [_box(each) for each in shape.get_elements(".//*[@svg:width]")] or [_box(shape)]
    left, top = (min(box[axis] for box in boxes) for axis in (0, 1))
    right, bottom = (max(box[axis] + box[axis + 2] for box in boxes) for axis in (0, 1))
    return SlideShape(_arranged(document, shape.children), left, top, right - left, bottom - top)


def _role(shape: Element) -> str:
    return value(shape, "presentation:class")


def _box(shape: Element) -> list[float]:
    """A shape that is turned has its place in its transformation."""
    moved = _LENGTH.findall(value(shape, "draw:transform"))
    sides = [_LENGTH.findall(value(shape, f"svg:{side}")) for side in ("x", "y", "width", "height")]
    sides[:2] = [side or moved[axis:] for axis, side in enumerate(sides[:2])]
    return [float(side[0][0]) * _POINTS[side[0][1]] if side else 0 for side in sides]
