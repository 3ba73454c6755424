"""HTML and XHTML, read into blocks. Markdown and EPUB also pass through here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from satchel.documents.blocks import MAX_SPAN, Block, Cell, clean, table_blocks, unwrap
from satchel.documents.formats import CourseFile
from satchel.documents.readers import notation
from satchel.documents.readers.omissions import Omissions
from satchel.documents.readers.trees import Element, name, parse_html, text_of
from satchel.documents.readers.web.appearance import LABEL, Appearance
from satchel.documents.readers.web.chrome import content_of
from satchel.documents.readers.web.css import declared_styles
from satchel.documents.readers.web.panels import open_panels
from satchel.documents.refusals import too_large

_CONTAINERS = re.compile(
    "address|article|aside|blockquote|body|caption|center|d[dlt]|details|div|fieldset|figcaption"
    "|figure|footer|form|header|hr|legend|main|menu|nav|[ou]l|p|section|summary|t[dhr]"
)
_LINE_BREAK = "\0"  # the parser never yields one, and a newline in the source is only a space

Piece = str | Block  # running text, or a finished block


def read(file: CourseFile) -> list[Block]:
    omissions = Omissions()
    blocks = page_blocks(parse_html(file.text(markup=True)), omissions, chrome=True)
    omissions.report(file.warn)
    return blocks


def html_blocks(markup: str, omissions: Omissions | None = None) -> list[Block]:
    """A document that is all content. With no `omissions` to tell, struck text stays, as ~~x~~."""
    return page_blocks(parse_html(markup), omissions)


def page_blocks(
    page: Element, omissions: Omissions | None, sheets: Iterable[str] = (), *, chrome: bool = False
) -> list[Block]:
    """`sheets` are the style sheets that the page links to. `chrome` says that it may have some."""
    appearance = Appearance(declared_styles(page, sheets), omissions)
    open_panels(page)  # first, or their buttons would go with the chrome
    content = content_of(page, omissions) if chrome and omissions else page
    try:
        appearance.settle(content)
        return _blocks(content)
    except RecursionError:
        raise too_large("about 250 nested blocks, such as lists and tables") from None


def _blocks(element: Element) -> list[Block]:
    blocks: list[Block] = []
    run: list[str] = []
    for piece in (*_inside(element), Block("")):
        if isinstance(piece, str):
            run.append(piece)
            continue
        lines = map(unwrap, notation.spaced("".join(run)).split(_LINE_BREAK))
        paragraphs = re.split(r"\n\n+", "\n".join(lines))
        blocks += [*(Block(text.strip()) for text in paragraphs), piece]
        run = []
    return [block for block in blocks if block.text]


def _inside(element: Element) -> Iterator[Piece]:
    """Inline wrappers are opened in a loop: unclosed ones nest deeper than Python recurses."""
    pending: list[str | Element] = [element]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
        elif node is not element and (pieces := _pieces(node)) is not None:
            yield from pieces
        else:
            yield node.text or ""
            for child in reversed(node):
                pending += [child.tail or "", child]


def _pieces(element: Element) -> list[Piece] | None:
    """What an element stands for, or None if that is just its content."""
    match tag := name(element):
        case "br":
            return [_LINE_BREAK]
        case "sup" if element.xpath(".//a[contains(@href, '#')] | parent::a[contains(@href, '#')]"):
            return [f"[{_line(element).strip('[] ')}]"]  # a note mark, not a power
        case "sup":
            return [notation.raised_in_prose(_line(element) + _end_space(element))]
        case "sub":
            return [notation.lowered(_line(element) + _end_space(element))]
        case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
            return [Block(_line(element), "heading", int(tag[1]))]
        case "pre":
            return [Block(_code(element), "code")]
        case "li":
            return [Block(""), *_item(element)]
        case "table":
            return [Block(""), *_table(element)]
        case _ if _CONTAINERS.fullmatch(tag):
            return [Block(""), *_blocks(element)]
    return None


def _line(element: Element) -> str:
    return unwrap(" ".join(block.text for block in _blocks(element)))


def _end_space(element: Element) -> str:
    return " " if text_of(element)[-1:].isspace() else ""


def _code(element: Element) -> str:
    pieces = (p if isinstance(p, str) else p.text or "\n" for p in _inside(element))
    code = clean(notation.spaced("".join(pieces)).replace(_LINE_BREAK, "\n"))
    return "\n".join(line.rstrip() for line in code.split("\n"))


def _item(item: Element) -> Iterator[Block]:
    blocks, label = _blocks(item), item.get(LABEL, "-")
    if blocks and blocks[0].kind == "paragraph":
        yield Block(f"{label} {blocks.pop(0).text}", "item")
    elif blocks and label != "-" and blocks[0].kind == "heading":
        blocks[0] = replace(blocks[0], text=f"{label} {blocks[0].text}")
    elif blocks and label != "-":
        yield Block(label, "item")
    yield from (replace(b, text=f"  {b.text}") if b.kind == "item" else b for b in blocks)


def _table(table: Element) -> Iterator[Block]:
    rows: list[list[Cell]] = []
    covered_until: dict[int, int] = {}  # by column, the row at which a tall cell ends
    for index, row in enumerate(_rows(table)):
        cells: list[Cell] = []
        own = [cell for cell in row if name(cell) in ("td", "th")]
        for cell in own:
            while covered_until.get(len(cells), 0) > index:
                cells.append([])
            width = min(_number(cell, "colspan"), MAX_SPAN) if len(own) > 1 else 1
            for column in range(len(cells), len(cells) + width):
                covered_until[column] = index + _number(cell, "rowspan")
            cells += [_blocks(cell), *[[]] * (width - 1)]
        rows.append(cells if own else [_blocks(row)])
    first = next((row for row in _rows(table) if len(row) > 1), table)
    labelled = first.find("td") is not None and (first.findtext("th") or "").strip()
    return table_blocks(rows, headed=not labelled)  # labels down the side head nothing


def _rows(parent: Element) -> Iterator[Element]:
    """Rows, and whatever else stands among them, such as a caption."""
    for child in parent:
        if name(child) in ("thead", "tbody", "tfoot", "form"):
            yield from _rows(child)
        elif name(child) == "tr" or text_of(child).strip():
            yield child


def _number(element: Element, key: str) -> int:
    value = element.get(key, "")
    return int(value) if re.fullmatch(r"\d{1,9}", value) else 1
