"""Word documents, read from their XML because the libraries for them drop equations."""

import posixpath
from collections.abc import Iterator
from itertools import groupby

from lxml import etree

from satchel.documents import notation
from satchel.documents.archive import Archive
from satchel.documents.blocks import Block, unwrap
from satchel.documents.docx_styles import Numbering, Styles, value
from satchel.documents.omml import omml_text
from satchel.documents.refusals import Refusal
from satchel.documents.tables import MAX_SPAN, Cell, table_blocks
from satchel.documents.trees import Element, attribute, name

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_REMOVED = {"del", "moveFrom", "Fallback"}  # tracked deletions, and second copies for old readers
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_SYMBOL_FONT = dict(
    zip(
        "abgdezhqiklmnxprstufcywDGQLPSFYW\xa3\xa5\xae\xb0\xb1\xb3\xb4\xb6\xb9\xbb\xd6\xf2",
        "αβγδεζηθικλμνξπρστυφχψωΔΓΘΛΠΣΦΨΩ≤∞→°±≥\xd7∂≠≈√∫",
        strict=True,
    )
)


def docx_blocks(data: bytes) -> Iterator[Block]:
    if data.startswith(_COMPOUND_FILE):
        raise Refusal(
            "protected",
            "the file has a password or is an old .doc. Save it from Word as .docx without one.",
        )
    return _Document(Archive(data)).blocks()


class _Document:
    def __init__(self, archive: Archive) -> None:
        main = _main_part(archive)

        def part(stem: str) -> Element:
            path = posixpath.join(posixpath.dirname(main), f"{stem}.xml")
            return archive.xml(path) if path in archive else etree.Element(stem)

        self._body = archive.xml(main)
        self._styles = Styles(part("styles"))
        self._numbering = Numbering(part("numbering"))
        self._notes = {
            (f"{name(note)}Reference", attribute(note, "id")): note
            for note in (*part("footnotes"), *part("endnotes"))
        }
        self._notes_cited = 0

    def blocks(self, parent: Element | None = None) -> Iterator[Block]:
        for element in _outermost(self._body if parent is None else parent, "p", "tbl"):
            if name(element) == "p":
                yield from self._paragraph(element)
            else:
                yield from table_blocks(map(self._cells, _outermost(element, "tr")))

    def _cells(self, row: Element) -> list[Cell]:
        cells: list[Cell] = [[]] * min(int(value(row, "trPr/gridBefore") or 0), MAX_SPAN)
        own = list(_outermost(row, "tc"))
        for cell in own:
            width = min(int(value(cell, "tcPr/gridSpan") or 1), MAX_SPAN) if len(own) > 1 else 1
            cells += [list(self.blocks(cell)), *[[]] * (width - 1)]
        return cells

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        if any(style.startswith("toc") for style in self._styles.names(paragraph)):
            return
        asides: list[Block] = []
        if text := self._text(paragraph, asides):
            listing = self._styles.setting(paragraph, "pPr/numPr/numId") or "0"
            depth = min(int(self._styles.setting(paragraph, "pPr/numPr/ilvl") or 0), 8)
            marker = "" if listing == "0" else self._numbering.next_marker(listing, depth)
            if level := self._styles.heading_level(paragraph):
                yield Block(unwrap(f"{marker.strip('-')} {text}"), "heading", level)
            elif marker:
                yield Block(f"{'  ' * depth}{marker} {text}", "item")
            else:
                yield Block(text)
        yield from asides

    def _text(self, paragraph: Element, asides: list[Block]) -> str:
        """Word splits runs at will, so neighbours at one height are joined before being raised."""
        text = ""
        for height, runs in groupby(_outermost(paragraph, "r", "oMath"), self._height):
            stretch = "".join(self._run(run, asides) for run in runs)
            if height == "superscript":
                stretch = notation.raised_in_prose(stretch)
            elif height == "subscript":
                stretch = notation.lowered(stretch)
            text += stretch
        return notation.spaced(text).strip()

    def _height(self, run: Element) -> str | None:
        cites = any(name(child).endswith("noteReference") for child in run)
        return None if cites else self._styles.setting(run, "rPr/vertAlign")

    def _run(self, run: Element, asides: list[Block]) -> str:
        """Its text. The notes and text boxes that it anchors go to `asides`."""
        if name(run) == "oMath":
            displayed = next(run.iterancestors("{*}oMathPara"), None) is not None
            return f"\n{omml_text(run)}\n" if displayed else omml_text(run)
        if self._styles.setting(run, "rPr/vanish") in ("", "1", "true", "on"):
            return ""
        text = ""
        for child in run:
            tag = name(child)
            if tag == "t":
                text += child.text or ""
            elif tag == "sym":
                text += _symbol(child)
            elif tag == "ruby":
                text += "".join(t.text or "" for t in child.iterfind("{*}rubyBase//{*}t"))
            elif (note := self._notes.pop((tag, attribute(child, "id")), None)) is not None:
                self._notes_cited += 1
                text += (mark := f"[{self._notes_cited}]")
                asides.append(Block(" ".join([mark, *(each.text for each in self.blocks(note))])))
            else:
                text += _CHARACTERS.get(tag, "")
                asides += self.blocks(child)
        return text


def _main_part(archive: Archive) -> str:
    for link in archive.xml("_rels/.rels") if "_rels/.rels" in archive else ():
        if link.get("Type", "").endswith("/officeDocument"):
            return link.get("Target", "").lstrip("/")
    return "word/document.xml"


def _outermost(parent: Element, *tags: str) -> Iterator[Element]:
    """Looks through the links, content controls and revisions that wrap content."""
    for child in parent:
        if name(child) in tags:
            yield child
        elif name(child) not in _REMOVED:
            yield from _outermost(child, *tags)


def _symbol(symbol: Element) -> str:
    character = chr(int(attribute(symbol, "char") or "20", 16) & 0xFF)
    if attribute(symbol, "font") != "Symbol":
        return " "  # a dingbat
    return _SYMBOL_FONT.get(character, " " if character.isalpha() else character)
