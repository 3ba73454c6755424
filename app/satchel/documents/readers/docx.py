"""Word documents, read from their XML because the libraries for them drop equations."""

import posixpath
import re
from collections.abc import Iterator
from itertools import groupby

from lxml import etree

from satchel.documents.blocks import MAX_SPAN, Block, Cell, table_blocks, unwrap
from satchel.documents.formats import CourseFile
from satchel.documents.readers import notation
from satchel.documents.readers.archive import Archive
from satchel.documents.readers.trees import Element, attribute, name
from satchel.documents.refusals import FileFault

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
_LEVELS = 9
_ROMAN = ((50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"))


def read(file: CourseFile) -> Iterator[Block]:
    if file.data.startswith(_COMPOUND_FILE):
        raise FileFault(
            "protected",
            "the file has a password or is an old .doc. Save it from Word as .docx without one.",
        )
    return _WordDocument(Archive(file.data)).blocks()


class _WordDocument:
    def __init__(self, archive: Archive) -> None:
        main = _main_part(archive)

        def part(stem: str) -> Element:
            path = posixpath.join(posixpath.dirname(main), f"{stem}.xml")
            return archive.xml(path) if path in archive else etree.Element(stem)

        self._body = archive.xml(main)
        self._styles = _WordStyles(part("styles"))
        self._numbering = _WordNumbering(part("numbering"))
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
        cells: list[Cell] = [[]] * min(int(_value(row, "trPr/gridBefore") or 0), MAX_SPAN)
        own = list(_outermost(row, "tc"))
        for cell in own:
            width = min(int(_value(cell, "tcPr/gridSpan") or 1), MAX_SPAN) if len(own) > 1 else 1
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
            formula = notation.formula(_equation(run))
            displayed = next(run.iterancestors("{*}oMathPara"), None) is not None
            return f"\n{formula}\n" if displayed else formula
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


def _value(element: Element | None, path: str) -> str | None:
    """The `val` at a path such as "pPr/pStyle": "" if it has none, None if nothing is there."""
    found = None if element is None else element.find("{*}" + path.replace("/", "/{*}"))
    return None if found is None else attribute(found, "val") or ""


class _WordStyles:
    def __init__(self, styles: Element) -> None:
        self._by_id = {attribute(style, "styleId"): style for style in styles.iter("{*}style")}

    def setting(self, element: Element, path: str) -> str | None:
        """The element's own value, or the one that it inherits."""
        values = (_value(source, path) for source in (element, *self._ancestry(element)))
        return next((found for found in values if found is not None), None)

    def names(self, paragraph: Element) -> list[str]:
        """Its style and those that it is based on. Built-in names are English in every locale."""
        names = [_value(style, "name") for style in self._ancestry(paragraph)]
        return [each.lower() for each in names or [_value(paragraph, "pPr/pStyle")] if each]

    def heading_level(self, paragraph: Element) -> int:
        """1 for the title, 2 for Heading 1 and so on; 0 for body text."""
        if (outline := self.setting(paragraph, "pPr/outlineLvl")) is not None:
            return int(outline) + 2 if re.fullmatch("[0-8]", outline) else 0
        for style in self.names(paragraph):
            if heading := re.fullmatch(r"title|heading ?([1-9])", style):
                return int(heading[1] or 0) + 1
        return 0

    def _ancestry(self, element: Element) -> Iterator[Element]:
        key = _value(element, "pPr/pStyle") or _value(element, "rPr/rStyle")
        seen = set()
        while key and key in self._by_id and key not in seen:
            seen.add(key)
            yield self._by_id[key]
            key = _value(self._by_id[key], "basedOn")


class _WordNumbering:
    """Counts list items as Word does, since the file does not store their numbers."""

    def __init__(self, numbering: Element) -> None:
        schemes = {
            attribute(scheme, "abstractNumId"): scheme.findall("{*}lvl")
            for scheme in numbering.iter("{*}abstractNum")
        }
        self._levels = {
            attribute(listing, "numId"): schemes.get(_value(listing, "abstractNumId"), [])
            for listing in numbering.iter("{*}num")
        }
        self._counts: dict[str, list[int]] = {}

    def next_marker(self, listing: str, depth: int) -> str:
        levels = self._levels.get(listing, [])[:_LEVELS]
        if not 0 <= depth < len(levels) or _value(levels[depth], "numFmt") == "bullet":
            return "-"
        counts = self._counts.setdefault(listing, [0] * _LEVELS)
        counts[depth:] = [counts[depth] + 1] + [0] * (_LEVELS - depth - 1)
        marker = _value(levels[depth], "lvlText") or f"%{depth + 1}."
        for index, level in enumerate(levels[: depth + 1]):
            number = int(_value(level, "start") or 1) + max(counts[index], 1) - 1
            marker = marker.replace(f"%{index + 1}", _spell(number, _value(level, "numFmt") or ""))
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


def _equation(element: Element) -> str:
    """Office Math Markup on one line."""

    def parts(wanted: str) -> list[str]:
        return [_equation(child) for child in element.iterfind(f"{{*}}{wanted}")]

    def part(wanted: str) -> str:
        return "".join(parts(wanted))

    def setting(wanted: str, default: str = "") -> str:
        value = attribute(element.find(f"{{*}}{name(element)}Pr/{{*}}{wanted}"), "val")
        return default if value is None else value

    match name(element):
        case "t":
            return element.text or ""
        case "del":
            return ""
        case "sSup" | "sSub" | "sSubSup":
            return notation.scripted(part("e"), part("sub"), part("sup"))
        case "sPre":
            return notation.raised(part("sup")) + notation.lowered(part("sub")) + part("e")
        case "f" if setting("type") == "noBar":
            return notation.matrix([[part("num")], [part("den")]])
        case "f":
            return notation.fraction(part("num"), part("den"))
        case "rad":
            return notation.root(part("e"), part("deg"))
        case "d":
            inside = setting("sepChr", "|").join(parts("e"))
            return setting("begChr", "(") + inside + setting("endChr", ")")
        case "nary":
            return f"{notation.scripted(setting('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "func":
            argument = part("e")
            if "/" in argument:
                argument = f"({argument})"
            return f" {part('fName')}{'' if argument.startswith('(') else ' '}{argument}"
        case "limLow":
            return notation.scripted(part("e"), part("lim"))
        case "limUpp":
            return notation.accented(part("e"), part("lim"))
        case "acc":
            return notation.accented(part("e"), setting("chr", "^"))
        case "bar":
            return notation.accented(part("e"), "¯" if setting("pos") == "top" else "\u0332")
        case "m":
            return notation.matrix([row] for row in parts("mr"))
        case "mr":
            return notation.matrix([parts("e")])
        case "eqArr":
            return notation.matrix([row.replace("&", "")] for row in parts("e"))
    return "".join(map(_equation, element))
