"""PowerPoint. python-pptx finds the shapes; their text is read from the XML, as its own is bare."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.package import Package
from pptx.parts.presentation import PresentationPart

from satchel.documents.blocks import Block, table_blocks
from satchel.documents.formats import CourseFile
from satchel.documents.locations import place
from satchel.documents.readers import counters, symbols
from satchel.documents.readers.archive import office_archive
from satchel.documents.readers.descriptions import picture_blocks
from satchel.documents.readers.office import diagrams, slides
from satchel.documents.readers.office.maths import equation_text
from satchel.documents.readers.office.runs import StyledRun, plain_text
from satchel.documents.readers.office.slides import Slide, SlideShape
from satchel.documents.readers.omissions import (
    COMMENT,
    EMBEDDED,
    FORMULA,
    FORMULA_MARK,
    HIDDEN,
    MEDIA,
    STRUCK,
    Omissions,
)
from satchel.documents.readers.trees import Element, attribute, name, parse_xml
from satchel.documents.refusals import damaged, too_large

_TITLES = {PP_PLACEHOLDER.TITLE, PP_PLACEHOLDER.CENTER_TITLE, PP_PLACEHOLDER.VERTICAL_TITLE}
_MARGINS = {
    PP_PLACEHOLDER.DATE,
    PP_PLACEHOLDER.FOOTER,
    PP_PLACEHOLDER.HEADER,
    PP_PLACEHOLDER.SLIDE_NUMBER,
    PP_PLACEHOLDER.SLIDE_IMAGE,
}
_LEVELS = {"title": slides.COVER, "secHead": slides.DIVIDER}  # by the kind of layout
_BULLETS = {"buNone", "buChar", "buBlip", "buAutoNum"}


def read(file: CourseFile) -> Iterator[Block]:
    archive = office_archive(file.data, "PowerPoint", ".pptx")
    # `Presentation` itself refuses a slide show (.ppsx).
    main = Package.open(archive.for_library()).main_document_part
    if not isinstance(main, PresentationPart):
        raise damaged("it is no presentation")
    if len(main.presentation.slides) > slides.MAX_SLIDES:
        raise too_large(f"{slides.MAX_SLIDES:,} slides")
    omissions = Omissions()
    yield from slides.deck_blocks(_PowerPointDeck(omissions).slides(main.presentation.slides))
    omissions.report(file.warn)


class _PowerPointDeck:
    def __init__(self, omissions: Omissions) -> None:
        self._omissions = omissions

    def slides(self, deck: Iterable[Any]) -> Iterator[Slide]:
        for number, slide in enumerate(deck, 1):
            self._omissions.place = place("slide", number)
            if slide.element.get("show") in ("0", "false"):
                self._omissions.add(slides.HIDDEN_SLIDE)
                continue
            for link in slide.part.rels.values():
                if link.reltype.endswith("/comments"):
                    self._omissions.add(COMMENT, count=len(parse_xml(link.target_part.blob)))
            shapes = _shapes(slide)
            heads = [each for each in shapes if _role(each) in _TITLES][:1]
            level = _LEVELS.get(slide.slide_layout.element.get("type"), slides.ORDINARY)
            is_cover = number == 1 and PP_PLACEHOLDER.SUBTITLE in map(_role, shapes)
            yield Slide(
                number,
                " ".join(block.text for block in self._arranged(heads)),
                slides.COVER if is_cover else level,
                self._arranged(each for each in shapes if each not in heads),
                self._arranged(_shapes(slide.notes_slide)) if slide.has_notes_slide else [],
            )

    def _arranged(self, shapes: Iterable[Any]) -> list[Block]:
        return slides.in_reading_order(
            SlideShape(list(self._shape(each)), *_box(each))
            for each in shapes
            if _role(each) not in _MARGINS
        )

    def _shape(self, shape: Any) -> Iterable[Block]:
        element: Element = shape.element
        about = _attributes(element, "*/{*}cNvPr")
        if about.get("hidden") in ("1", "true"):
            self._omissions.add(HIDDEN, text := diagrams.drawing_text(element), bool(text))
            return []
        match name(element):
            case "grpSp":
                return self._arranged(shape.shapes)
            case "sp":
                return self._text(element.find("{*}txBody"), _list_styles(shape))
            case "graphicFrame":
                return self._graphic(shape)
            case "pic" if not element.xpath(".//a:videoFile | .//a:audioFile"):
                return picture_blocks(about.get("descr", ""), self._omissions)
            case "pic":
                self._omissions.add(MEDIA, about.get("name", ""))
            case "contentPart":  # handwriting
                self._omissions.add(EMBEDDED, about.get("name", ""))
        return []

    def _graphic(self, shape: Any) -> Iterable[Block]:
        element: Element = shape.element
        if shape.has_table:
            rows = [[self._cell(cell) for cell in row.cells] for row in shape.table.rows]
            return table_blocks(rows, headed=shape.table.first_row)
        chart = attribute(element.find(".//{*}graphicData/{*}chart"), "id")
        if key := chart or attribute(element.find(".//{*}relIds"), "dm"):
            part = parse_xml(shape.part.related_part(key).blob)
            self._omissions.add(STRUCK, count=diagrams.struck_runs(part))
            if name(part) == "dataModel":
                return diagrams.smartart_blocks(part)
            if part.find(".//{*}ser") is not None:  # the newest kinds of chart have none
                return diagrams.chart_blocks(part)
        if _attributes(element, ".//{*}oleObj").get("progId", "").startswith("Equation"):
            self._omissions.add(FORMULA)
            return [Block(FORMULA_MARK)]
        self._omissions.add(EMBEDDED, shape.name)
        return []

    def _cell(self, cell: Any) -> list[Block]:
        return [] if cell.is_spanned else list(self._text(cell.text_frame._txBody, []))

    def _text(self, body: Element | None, styles: list[Element]) -> Iterator[Block]:
        """Lines without a bullet stay together, since they may be code or verse."""
        lines = () if body is None else self._lines(body, styles)
        for is_item, alike in groupby(lines, lambda line: line.kind == "item"):
            if is_item:
                yield from alike
            elif text := "\n".join(line.text for line in alike).strip("\n"):
                yield Block(text)

    def _lines(self, body: Element, styles: list[Element]) -> Iterator[Block]:
        counts: dict[int, tuple[object, int]] = {}  # by depth: how it is numbered, and how far
        for paragraph in body.iterfind("{*}p"):
            if not (text := plain_text(map(_run, paragraph), self._omissions).rstrip()):
                yield Block("")
                continue
            depth = min(int(_attributes(paragraph, "{*}pPr").get("lvl", 0)), 8)
            bullet = _bullet(paragraph, depth, styles)
            scheme, start = bullet.get("type"), int(bullet.get("startAt", 1))
            former, count = counts.get(depth, (None, 0))
            count = count + 1 if former == (scheme, start) else 0
            counts = {above: each for above, each in counts.items() if above < depth}
            counts[depth] = (scheme, start), count
            if bullet["kind"] == "buNone":
                yield Block(text)
            else:
                marker = counters.drawing_label(start + count, scheme) if scheme else "-"
                yield Block(f"{'  ' * depth}{marker} {text.lstrip()}", "item")


def _shapes(slide: Any) -> list[Any]:
    """python-pptx passes over a shape that comes in two versions, as any with an equation does."""
    for versions in list(slide.element.iter("{*}AlternateContent")):
        for child in [child for version in versions[:1] for child in version]:
            versions.addprevious(child)
        versions.clear()
    return list(slide.shapes)


def _role(shape: Any) -> PP_PLACEHOLDER | None:
    return shape.placeholder_format.type if shape.is_placeholder else None


def _box(shape: Any) -> list[float]:
    return [getattr(shape, side, 0) or 0 for side in ("left", "top", "width", "height")]


def _attributes(parent: Element, path: str) -> dict[str, str]:
    return {} if (found := parent.find(path)) is None else dict(found.items())


def _list_styles(shape: Any) -> list[Element]:
    """Its own, and then those that it inherits from its layout and from the master."""
    styles: list[Element] = shape.element.findall("{*}txBody/{*}lstStyle")
    if (base := getattr(shape, "_base_placeholder", None)) is not None:
        return styles + _list_styles(base)
    if _role(shape) == PP_PLACEHOLDER.BODY:
        styles += shape.element.getroottree().findall("{*}txStyles/{*}bodyStyle")
    return styles


def _bullet(paragraph: Element, depth: int, styles: list[Element]) -> dict[str, str]:
    inherited = (each for style in styles for each in style.iterfind(f"{{*}}lvl{depth + 1}pPr/*"))
    for setting in (*paragraph.iterfind("{*}pPr/*"), *inherited):
        if name(setting) in _BULLETS:
            return dict(setting.items(), kind=name(setting))
    return {"kind": "buNone"}


def _run(run: Element) -> StyledRun:
    if name(run) == "br":
        return StyledRun("\n")
    if equations := list(run.iter("{*}oMath")):
        return StyledRun("\n".join(map(equation_text, equations)))
    settings = _attributes(run, "{*}rPr")
    latin, sym = (_attributes(run, f"*/{{*}}{key}").get("typeface", "") for key in ("latin", "sym"))
    return StyledRun(
        symbols.PRIVATE_CODE.sub(lambda m: symbols.in_font(m[0], sym), run.findtext("{*}t") or ""),
        latin,
        float(settings.get("baseline", "0").rstrip("%")),
        settings.get("strike", "noStrike") != "noStrike",
    )
