"""The text, lists, tables and frames that all OpenDocument files share.

odfdo gives the elements. Its own text would lose list numbers, superscripts and formulas, and keep
what is struck out.
"""

import re
from collections.abc import Iterator, Mapping

from odfdo import Element

from satchel.documents.blocks import MAX_SPAN, Block, Cell, table_blocks, unwrap
from satchel.documents.formats import MAX_TEXT_BYTES
from satchel.documents.readers import trees
from satchel.documents.readers.archive import Archive
from satchel.documents.readers.descriptions import picture_blocks
from satchel.documents.readers.mathml import mathml_text
from satchel.documents.readers.office.odf_styles import LEVELS, OdfCounter, OdfStyles, count, value
from satchel.documents.readers.office.runs import StyledRun, plain_text
from satchel.documents.readers.omissions import COMMENT, DELETION, EMBEDDED, HIDDEN, Omissions
from satchel.documents.refusals import FileFault, damaged, too_large

_MANIFEST = "META-INF/manifest.xml"
_UNREAD = {
    *("text:table-of-content", "office:forms", "text:number"),
    *("text:ruby-text", "svg:title", "svg:desc", ""),
}
_COMMENTS = {"office:annotation", "officeooo:annotation"}
_CHARACTERS = {"text:tab": "\t", "text:line-break": "\n"}
_SPACES = re.compile(r"[ \t\n]+")  # in the XML; those that count are elements
_MAX_SPACES = 100


class OpenDocument:
    def __init__(self, data: bytes, kind: str) -> None:
        """`kind` is "text", "presentation" or "spreadsheet"."""
        self._archive = Archive(data)
        if _MANIFEST in self._archive and b"encryption-data" in self._archive.read(_MANIFEST):
            raise FileFault("protected", "the file has a password. Save a copy without one.")
        if "mimetype" not in self._archive or kind.encode() not in self._archive.read("mimetype"):
            raise damaged(f"it is no OpenDocument {kind}")
        # odfdo's own `Document` would unzip every picture, and refuses a sheet that packs well.
        parts = ["styles.xml"] * ("styles.xml" in self._archive) + ["content.xml"]
        roots = [Element.from_tag(self._archive.xml(name)) for name in parts]
        [self.body] = roots[-1].get_elements(f"office:body/office:{kind}")
        self.styles = OdfStyles(roots)
        self.omissions = Omissions()
        self._outline = OdfCounter(self.omissions)
        self._counters: dict[str, OdfCounter] = {}  # by a list's id, and by its style
        self._notes = self._characters = 0

    def blocks(self, element: Element) -> Iterator[Block]:
        match tag := tag_of(element):
            case "text:p" | "text:h":
                yield from self._paragraph(element)
            case "text:list":
                yield from self._list(element, 1, None, "")
            case "table:table":
                yield from table_blocks(self._rows(element))
            case "draw:frame":
                yield from self._frame(element)
            case "text:section" if value(element, "text:display") == "none":
                self.omissions.add(HIDDEN, value(element, "text:name"))
            case "text:tracked-changes":  # what was deleted is kept here, out of the text
                for deleted in element.get_elements("*/text:deletion/text:p/.."):
                    self.omissions.add(DELETION, deleted.get_elements("text:p")[0].text_recursive)
            case _ if tag in _COMMENTS:
                self.omissions.add(COMMENT)
            case _ if tag not in _UNREAD:
                yield from self.blocks_in(element)

    def blocks_in(self, parent: Element) -> Iterator[Block]:
        for child in parent.children:
            yield from self.blocks(child)

    def _paragraph(self, paragraph: Element, label: str = "", depth: int = 0) -> Iterator[Block]:
        settings = self.styles.settings("paragraph", value(paragraph, "text:style-name"))
        asides: list[Block] = []
        text = plain_text(self._runs(paragraph, settings, asides), self.omissions).rstrip()
        self._spend(len(text))
        level = int(settings.get("heading", -1))
        if tag_of(paragraph) == "text:h":
            level = count(paragraph, "text:outline-level")
            if not label and value(paragraph, "text:is-list-header") != "true":
                restart = value(paragraph, "text:start-value")
                label = self._outline.next_label(self.styles.outline, level, restart)
        if text and level >= 0:
            yield Block(unwrap(f"{label.strip('-')} {text}"), "heading", level + 1)
        elif text and label:
            yield Block(f"{'  ' * depth}{label} {text.lstrip()}", "item")
        elif text:
            yield Block(text)
        yield from asides

    def _runs(
        self, parent: Element, settings: Mapping[str, str], asides: list[Block]
    ) -> Iterator[StyledRun]:
        """The notes and frames that it anchors go to `asides`."""
        if settings.get("text:display") == "none":
            self.omissions.add(HIDDEN, text := parent.text_recursive.strip(), bool(text))
            return
        yield from _styled(parent.text, settings)
        for child in parent.children:
            match tag := tag_of(child):
                case "text:s":
                    yield from _styled(
                        " " * min(count(child, "text:c"), _MAX_SPACES), settings, True
                    )
                case "text:note":
                    self._notes += 1
                    mark, body = f"[{self._notes}]", child.get_elements("text:note-body/*")
                    yield StyledRun(mark)
                    lines = [block.text for each in body for block in self.blocks(each)]
                    asides.append(Block(" ".join([mark, *lines])))
                case "draw:frame" if (formula := self._formula(child)) is not None:
                    yield StyledRun(formula)
                case _ if tag in _CHARACTERS:
                    yield StyledRun(_CHARACTERS[tag])
                case _ if tag.startswith("draw:") or tag in _COMMENTS:
                    asides += self.blocks(child)
                case _ if tag not in _UNREAD:
                    own = self.styles.settings("text", value(child, "text:style-name"))
                    yield from self._runs(child, {**settings, **own}, asides)
            yield from _styled(child.tail or "", settings)

    def _list(
        self, listing: Element, level: int, counter: OdfCounter | None, style: str
    ) -> Iterator[Block]:
        style = value(listing, "text:style-name") or style or self._implied_style(listing)
        if counter is None:
            goes_on = value(listing, "text:continue-numbering") == "true"
            former = value(listing, "text:continue-list") or (f"style {style}" if goes_on else None)
            counter = self._counters.get(former or "") or OdfCounter(self.omissions)
            self._counters[f"style {style}"] = counter
            self._counters[value(listing, "xml:id") or " "] = counter
        for item in listing.children:
            unlabelled = tag_of(item) != "text:list-item"
            for child in item.children:
                if tag_of(child) == "text:list":
                    yield from self._list(child, min(level + 1, LEVELS), counter, style)
                elif tag_of(child) in ("text:p", "text:h") and not unlabelled:
                    rules = self.styles.list_style(value(item, "text:style-override") or style)
                    label = counter.next_label(rules, level, value(item, "text:start-value"))
                    yield from self._paragraph(child, label, level - 1)
                    unlabelled = True
                else:
                    yield from self.blocks(child)

    def _implied_style(self, listing: Element) -> str:
        first = listing.get_element("*/text:p")
        key = "" if first is None else value(first, "text:style-name")
        return self.styles.settings("paragraph", key).get("list", "")

    def _rows(self, table: Element) -> Iterator[list[Cell]]:
        for row in rows_of(table):
            cells: list[Cell] = []
            for cell in row.children:
                content = [] if is_covered(cell) else list(self.blocks_in(cell))
                cells += [content] * min(count(cell, "table:number-columns-repeated"), MAX_SPAN)
            if sum(not is_covered(cell) for cell in row.children) == 1 and cells[0]:
                cells = cells[:1] if not any(cells[1:]) else cells  # one cell across the table
            for _ in range(min(count(row, "table:number-rows-repeated"), MAX_SPAN)):
                self._spend(len(cells) + sum(len(block.text) for cell in cells for block in cell))
                yield cells

    def _frame(self, frame: Element) -> Iterator[Block]:
        """A frame's first child is its content, and any picture after that is a preview."""
        if (formula := self._formula(frame)) is not None:
            yield Block(plain_text([StyledRun(formula)], self.omissions))
        elif (part := self._object(frame)) is not None and part.find(".//{*}chart") is not None:
            for each in Element.from_tag(part).get_elements("//chart:title | //table:table"):
                yield from self.blocks(each)
        elif (content := frame.get_element("draw:text-box | table:table")) is not None:
            yield from self.blocks(content)
        elif frame.get_element("draw:object | draw:object-ole | draw:plugin") is not None:
            self.omissions.add(EMBEDDED, value(frame, "draw:name"))
        elif (picture := frame.get_element("draw:image")) is not None:
            about = (each.text for each in frame.get_elements("svg:title | svg:desc"))
            yield from picture_blocks(" ".join(about), self.omissions)
            yield from self.blocks_in(picture)

    def _formula(self, frame: Element) -> str | None:
        if (inline := frame.get_element("draw:object/math:math")) is not None:
            return mathml_text(trees.parse_xml(inline.serialize(with_ns=True).encode()))
        part = self._object(frame)
        return mathml_text(part) if part is not None and trees.name(part) == "math" else None

    def _object(self, frame: Element) -> trees.Element | None:
        if (link := frame.get_element("draw:object")) is None:
            return None
        path = f"{value(link, 'xlink:href').removeprefix('./').rstrip('/')}/content.xml"
        return self._archive.xml(path) if path in self._archive else None

    def _spend(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_TEXT_BYTES:
            raise too_large(f"{MAX_TEXT_BYTES:,} characters")


def tag_of(element: Element) -> str:
    """Empty for another program's extension, which the format says to pass over."""
    try:
        return element.tag
    except ValueError:
        return ""


def rows_of(table: Element) -> Iterator[Element]:
    for child in table.children:
        if tag_of(child) == "table:table-row":
            yield child
        elif tag_of(child) in (
            "table:table-header-rows",
            "table:table-rows",
            "table:table-row-group",
        ):
            yield from rows_of(child)


def is_covered(cell: Element) -> bool:
    return tag_of(cell) == "table:covered-table-cell"


def _styled(text: str, settings: Mapping[str, str], verbatim: bool = False) -> Iterator[StyledRun]:
    position = settings.get("style:text-position", "0").split()[0].rstrip("%")
    if text:
        yield StyledRun(
            text if verbatim else _SPACES.sub(" ", text),
            settings.get("font", ""),
            float({"super": "1", "sub": "-1"}.get(position, position)),
            settings.get("style:text-line-through-style", "none") != "none",
        )
