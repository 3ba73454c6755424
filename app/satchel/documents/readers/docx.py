"""Word documents, read from their XML because the libraries for them drop equations."""

import email
import posixpath
import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from urllib.parse import unquote

from lxml import etree

from satchel.documents.blocks import MAX_SPAN, Block, Cell, table_blocks, unwrap
from satchel.documents.formats import CourseFile
from satchel.documents.readers import notation, symbols
from satchel.documents.readers.archive import MAX_MARKUP_BYTES, Archive
from satchel.documents.readers.office.maths import equation_text
from satchel.documents.readers.omissions import (
    COMMENT,
    DELETION,
    EMBEDDED,
    HIDDEN,
    STRUCK,
    Omission,
    Omissions,
)
from satchel.documents.readers.text import text_blocks
from satchel.documents.readers.trees import Element, attribute, name
from satchel.documents.readers.word.drawings import WordDrawing
from satchel.documents.readers.word.fields import field_text
from satchel.documents.readers.word.lists import LEVELS, WordLists
from satchel.documents.readers.word.styles import WordStyles, is_on, value_at
from satchel.documents.refusals import MIB, FileFault, too_large

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_REMOVED = {"del", "moveFrom", "Fallback"}  # tracked deletions, and second copies for old readers
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_DRAWINGS = {"drawing", "pict", "object", "AlternateContent"}
_GAP = "\ufdd2"  # a non-character, where runs were left out
_SHIFT = 4  # half-points by which text is raised or lowered to pass for a script


def read(file: CourseFile) -> Iterator[Block]:
    if file.data.startswith(_COMPOUND_FILE):
        raise FileFault(
            "protected",
            "the file has a password or is an old .doc. Save it from Word as .docx without one.",
        )
    omissions = Omissions()
    yield from _WordDocument(_WordPackage(file.data), omissions).blocks()
    omissions.report(file.warn)


class _WordPackage(Archive):
    """A document and those that are inserted in it share one limit on their text."""

    def __init__(self, data: bytes, holder: "_WordPackage | None" = None) -> None:
        super().__init__(data)
        self._outermost: _WordPackage = holder._outermost if holder else self
        self._bytes_read = 0

    def read(self, name: str) -> bytes:
        part = super().read(name)
        self._outermost._bytes_read += len(part)
        if self._outermost._bytes_read > MAX_MARKUP_BYTES:
            raise too_large(f"{MAX_MARKUP_BYTES // MIB} MiB of unzipped text")
        return part


class _WordDocument:
    def __init__(self, archive: _WordPackage, omissions: Omissions) -> None:
        self._archive, self._omissions = archive, omissions
        main = _links(archive, "").get("officeDocument", "word/document.xml")
        self._body = archive.xml(main)
        self._links = {self._body: _links(archive, main)}  # by the root of the part that has them

        def part(stem: str) -> Element:
            usual = posixpath.join(posixpath.dirname(main), f"{stem}.xml")
            path = self._links[self._body].get(stem, usual)
            root = archive.xml(path) if path in archive else etree.Element(stem)
            self._links[root] = _links(archive, path)
            return root

        self._styles = WordStyles(part("styles"))
        self._lists = WordLists(part("numbering"), omissions)
        self._notes = {
            (f"{name(note)}Reference", attribute(note, "id")): note
            for note in (*part("footnotes"), *part("endnotes"))
        }
        self._notes_cited = 0
        # Finding each run's font is slow, and most documents name no symbol font.
        fonts = {
            font
            for root in self._links
            for choice in root.iter("{*}rFonts")
            for font in choice.values()
        }
        self._has_symbol_font = any(map(symbols.is_symbolic, fonts))

    def blocks(self, parent: Element | None = None) -> Iterator[Block]:
        for element in _outermost(self._body if parent is None else parent, "p", "tbl", "altChunk"):
            if name(element) == "p":
                yield from self._paragraph(element)
            elif name(element) == "tbl":
                yield from table_blocks(map(self._cells, _outermost(element, "tr")))
            else:
                yield from self._inserted_file(element)

    def _cells(self, row: Element) -> list[Cell]:
        cells: list[Cell] = [[]] * min(int(value_at(row, "trPr/gridBefore") or 0), MAX_SPAN)
        own = list(_outermost(row, "tc"))
        for cell in own:
            width = min(int(value_at(cell, "tcPr/gridSpan") or 1), MAX_SPAN) if len(own) > 1 else 1
            cells += [list(self.blocks(cell)), *[[]] * (width - 1)]
        return cells

    def _inserted_file(self, chunk: Element) -> list[Block]:
        """A whole file that Word merges in when it opens the document. Exporters write these."""
        from satchel.documents.readers.html import html_blocks

        path = self._target(chunk, attribute(chunk, "id") or "")
        data = self._archive.read(path) if path else b""
        if data.startswith(b"PK"):
            return list(_WordDocument(_WordPackage(data, self._archive), self._omissions).blocks())
        if path.endswith(".txt"):
            return list(text_blocks(CourseFile(data).text()))
        if (page := _web_page(path, data)) is not None:
            return html_blocks(page.text(markup=True), self._omissions)
        self._omissions.add(EMBEDDED, posixpath.basename(path))
        return []

    def _paragraph(self, paragraph: Element) -> Iterator[Block]:
        if any(style.startswith("toc") for style in self._styles.names(paragraph)):
            return
        if level := self._styles.heading_level(paragraph):
            self._omissions.place = _typed(paragraph).strip() or self._omissions.place
        marker, depth = self._marker(paragraph)
        asides: list[Block] = []
        if text := self._text(paragraph, asides):
            if level:
                yield Block(unwrap(f"{marker.strip('-')} {text}"), "heading", level)
            elif marker:
                yield Block(f"{'  ' * depth}{marker} {text}", "item")
            else:
                yield Block(text)
        yield from asides

    def _marker(self, paragraph: Element) -> tuple[str, int]:
        """An item keeps its number when its text is empty or struck out, but not when deleted."""
        key = self._styles.setting(paragraph, "pPr/numPr/numId") or "0"
        gone = value_at(paragraph, "pPr/rPr/del") is not None or is_on(paragraph, "pPr/rPr/vanish")
        if key == "0" or (
            gone
            and not any(
                self._manner(paragraph, run) != HIDDEN for run in _outermost(paragraph, "r")
            )
        ):
            return "", 0
        stated = self._styles.setting(paragraph, "pPr/numPr/ilvl")
        depth = int(stated or self._lists.depth_of(key, value_at(paragraph, "pPr/pStyle")))
        return self._lists.next_marker(key, depth), min(depth, LEVELS - 1)

    def _text(self, paragraph: Element, asides: list[Block]) -> str:
        """Word splits runs at will, so neighbours alike are joined to be raised or left out."""
        for deletion in paragraph.iterfind("{*}del"):
            deleted = "".join(each.text or "" for each in deletion.iter("{*}delText", "{*}t"))
            self._omissions.add(DELETION, deleted, bool(deleted.strip()))
        text = ""
        runs = _outermost(paragraph, "r", "oMath", "fldSimple")
        for manner, alike in groupby(runs, partial(self._manner, paragraph)):
            if isinstance(manner, Omission):
                unread = "".join(map(_typed, alike))
                self._omissions.add(manner, unread, bool(unread.strip()))
                text += _GAP + " " * (unread != unread.strip())
                continue
            stretch = "".join(self._run(run, paragraph, asides) for run in alike)
            if manner == "superscript":
                stretch = notation.raised_in_prose(stretch)
            elif manner == "subscript":
                stretch = notation.lowered(stretch)
            text += stretch
        text = re.sub(f"(?<= ){_GAP}[ {_GAP}]*", "", text).replace(_GAP, "")
        return notation.spaced(text).strip()

    def _manner(self, paragraph: Element, run: Element) -> Omission | str | None:
        """Why the run is left out, or else its height."""
        if name(run) == "oMath":
            return None
        effects = self._styles.effects(run, paragraph)
        if "vanish" in effects:
            return HIDDEN
        if "strike" in effects or "dstrike" in effects:
            return STRUCK
        if any(name(child).endswith("noteReference") for child in run):
            return None
        return effects["vertAlign"] or _shifted(run)

    def _run(self, run: Element, paragraph: Element, asides: list[Block]) -> str:
        """Its text. The notes, text boxes and diagrams that it anchors go to `asides`."""
        if name(run) == "oMath":
            return self._equation(run, paragraph)
        if name(run) == "fldSimple":
            return field_text(run, self._omissions)
        text = ""
        for child in run:
            tag = name(child)
            if tag in ("t", "sym"):
                text += self._characters(child, run, paragraph)
            elif tag == "ruby":
                text += "".join(t.text or "" for t in child.iterfind("{*}rubyBase//{*}t"))
            elif tag == "fldChar":
                text += field_text(child, self._omissions)
            elif tag == "commentReference":
                self._omissions.add(COMMENT)
            elif (note := self._notes.pop((tag, attribute(child, "id")), None)) is not None:
                self._notes_cited += 1
                text += (mark := f"[{self._notes_cited}]")
                asides.append(Block(" ".join([mark, *(each.text for each in self.blocks(note))])))
            elif tag == "AlternateContent" and child.find("{*}Fallback/{*}t") is not None:
                text += child.findtext("{*}Fallback/{*}t") or ""  # an emoji
            elif tag in _DRAWINGS:
                drawing = WordDrawing(child, partial(self._linked, child), self._omissions)
                words = (each for each in _outermost(paragraph, "r") if each.findtext("{*}t"))
                text += drawing.text(among_words=any(_typed(each).strip() for each in words))
                asides += (*drawing.blocks(), *self.blocks(child))
            else:
                text += _CHARACTERS.get(tag, "")
        return text

    def _characters(self, element: Element, run: Element, paragraph: Element) -> str:
        legible = self._omissions.legible
        if name(element) == "sym":
            code = int(attribute(element, "char") or "20", 16)
            return legible(chr(code), attribute(element, "font") or "")
        text = element.text or ""
        if not self._has_symbol_font:
            return text if text.isascii() else legible(text)
        plain, other = (self._styles.font(run, paragraph, slot) for slot in ("ascii", "hAnsi"))
        if symbols.PRIVATE_CODE.search(text) and not symbols.is_symbolic(other):
            other = plain
        stretches = groupby(text, str.isascii)
        return "".join(legible("".join(part), plain if low else other) for low, part in stretches)

    def _equation(self, equation: Element, paragraph: Element) -> str:
        for manner, alike in groupby(list(equation.iter("{*}r")), partial(self._manner, paragraph)):
            runs = list(alike)
            if isinstance(manner, Omission):
                self._omissions.add(manner, "".join(map(_typed, runs)))
            for run in runs:
                typed = (child for child in run if name(child) in ("t", "sym"))
                text = "".join(self._characters(child, run, paragraph) for child in typed)
                run.clear()
                etree.SubElement(run, "t").text = "" if isinstance(manner, Omission) else text
        formula = equation_text(equation)
        displayed = next(equation.iterancestors("{*}oMathPara"), None) is not None
        return f"\n{formula}\n" if displayed else formula

    def _target(self, element: Element, key: str) -> str:
        path = self._links[element.getroottree().getroot()].get(key, "")
        return path if path in self._archive else ""

    def _linked(self, element: Element, key: str) -> Element | None:
        return self._archive.xml(path) if (path := self._target(element, key)) else None


def _links(archive: Archive, part: str) -> dict[str, str]:
    """The parts that `part` refers to, by each link's id and by the last word of its type."""
    folder, own = posixpath.split(part)
    listing = posixpath.join(folder, "_rels", f"{own}.rels")
    links = {}
    for link in archive.xml(listing) if listing in archive else ():
        path = posixpath.normpath(posixpath.join(folder, unquote(link.get("Target", ""))))
        links[link.get("Id", "")] = links[link.get("Type", "").rpartition("/")[2]] = path.lstrip(
            "/"
        ).lower()
    return links


def _web_page(path: str, data: bytes) -> CourseFile | None:
    if path.endswith((".mht", ".mhtml")):
        for part in email.message_from_bytes(data.lstrip()).walk():
            content = part.get_payload(decode=True)
            if part.get_content_type() == "text/html" and isinstance(content, bytes):
                return CourseFile(content, encoding=part.get_content_charset())
    elif re.search(r"\.x?ht(?:ml?)?$", path) or re.match(rb"(?i)\W*(?:doctype )?html", data):
        return CourseFile(data)
    return None


def _outermost(parent: Element, *tags: str) -> Iterator[Element]:
    """Looks through the links, content controls and revisions that wrap content."""
    for child in parent:
        if name(child) in tags and not (name(child) == "fldSimple" and len(child)):
            yield child
        elif name(child) not in _REMOVED:
            yield from _outermost(child, *tags)


def _shifted(run: Element) -> str:
    """Digits moved off the line by hand are a script. Converters shift whole words for layout."""
    shift, before = value_at(run, "rPr/position"), run.getprevious()
    if not shift or before is None or value_at(before, "rPr/position") not in (None, "0"):
        return ""
    attached = re.fullmatch(r"[\w)]\|[-+\u2212]?\d{1,3}", f"{_typed(before)[-1:]}|{_typed(run)}")
    if not attached or not re.fullmatch(r"-?\d+", shift) or abs(int(shift)) < _SHIFT:
        return ""
    return "superscript" if int(shift) > 0 else "subscript"


def _typed(element: Element) -> str:
    return "".join(each.text or "" for each in element.iter("{*}t"))
