"""HTML and XHTML, which Markdown and EPUB also pass through."""

import re
from collections.abc import Iterator
from dataclasses import replace

from satchel.documents import notation
from satchel.documents.blocks import Block, clean, unwrap
from satchel.documents.chrome import content_of, is_unseen
from satchel.documents.mathml import mathml_text
from satchel.documents.tables import MAX_SPAN, Cell, table_blocks
from satchel.documents.trees import Element, name, parse_html, text_of

_CONTAINERS = re.compile(
    "address|article|aside|blockquote|body|caption|center|d[dlt]|details|div|fieldset|figcaption"
    "|figure|footer|form|header|hr|legend|li|main|nav|p|section|summary|t[dhr]"
)
_LINE_BREAK = "\0"  # the parser never yields one, and a newline in the source is only a space

Piece = str | Block  # running text, or a finished block


def page_blocks(markup: str) -> list[Block]:
    """A web page, without its chrome."""
    return _blocks(content_of(parse_html(markup)))


def html_blocks(markup: str) -> list[Block]:
    """A document that is all content."""
    return _blocks(parse_html(markup))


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
        case "script" if element.get("type", "").startswith("math/tex"):
            return [f"${text_of(element)}$"]
        case _ if is_unseen(element):
            return []
        case "br":
            return [_LINE_BREAK]
        case "img":
            return [f" {alt} "] if (alt := element.get("alt")) else []
        case "math":
            text = mathml_text(element)
            return [f" {text} " if element.get("display") == "block" else text]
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
        case "ul" | "ol":
            return [Block(""), *_items(element)]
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


def _items(listing: Element) -> Iterator[Block]:
    number = _number(listing, "start")
    yield Block(unwrap(listing.text or ""))
    for child in listing:
        if name(child) != "li":
            yield from _items(child) if name(child) in ("ul", "ol") else _seen_blocks(child)
        elif blocks := _seen_blocks(child):
            marker = f"{number}." if name(listing) == "ol" else "-"
            number += 1
            if blocks[0].kind == "paragraph":
                yield Block(f"{marker} {blocks.pop(0).text}", "item")
            yield from (replace(b, text=f"  {b.text}") if b.kind == "item" else b for b in blocks)
        yield Block(unwrap(child.tail or ""))


def _seen_blocks(element: Element) -> list[Block]:
    return [] if is_unseen(element) else _blocks(element)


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
            cells += [_seen_blocks(cell), *[[]] * (width - 1)]
        rows.append(cells if own else [_blocks(row)])
    first = next((row for row in _rows(table) if len(row) > 1), table)
    labelled = first.find("td") is not None and (first.findtext("th") or "").strip()
    return table_blocks(rows, headed=not labelled)  # labels down the side head nothing


def _rows(parent: Element) -> Iterator[Element]:
    """Rows, and whatever else stands among them, such as a caption."""
    for child in parent:
        if is_unseen(child):
            continue
        if name(child) in ("thead", "tbody", "tfoot", "form"):
            yield from _rows(child)
        else:
            yield child


def _number(element: Element, key: str) -> int:
    value = element.get(key, "")
    return int(value) if re.fullmatch(r"\d{1,9}", value) else 1
