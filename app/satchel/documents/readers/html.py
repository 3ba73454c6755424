"""HTML and XHTML with their MathML. Markdown and EPUB also pass through here."""

import re
from collections.abc import Iterator
from dataclasses import replace

from satchel.documents.blocks import MAX_SPAN, Block, Cell, clean, table_blocks, unwrap
from satchel.documents.formats import CourseFile
from satchel.documents.readers import notation
from satchel.documents.readers.trees import Element, name, parse_html, text_of

_CONTAINERS = re.compile(
    "address|article|aside|blockquote|body|caption|center|d[dlt]|details|div|fieldset|figcaption"
    "|figure|footer|form|header|hr|legend|li|main|nav|p|section|summary|t[dhr]"
)
_LINE_BREAK = "\0"  # the parser never yields one, and a newline in the source is only a space
_NEVER_TEXT = {"head", "script", "style", "template", "svg", "iframe", "select", "rp", "rt"}
_CHROME_TAGS = {"nav", "noscript", "button", "dialog", "search"}
_CHROME_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "dialog"}
_CHROME_NAMES = re.compile(
    r"(?:(?:site|page|main|top|mw)[-_])?"
    r"(?:nav|navbar|navbox|navigation|menu|breadcrumbs?|footer|toc|editsection|headerlink"
    r"|noprint|catlinks|skip-link|jump-link|ads?|advertisement|share|social)"
    r"|(?:cookie|consent)[-_]?(?:banner|bar|notice|consent|popup)"
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none")
_UNSEEN_MATHS = {"annotation", "annotation-xml", "mphantom", "none"}

Piece = str | Block  # running text, or a finished block


def read(file: CourseFile) -> list[Block]:
    return _blocks(_content_of(parse_html(file.text(markup=True))))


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
        case _ if _is_unseen(element):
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
    return [] if _is_unseen(element) else _blocks(element)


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
        if _is_unseen(child):
            continue
        if name(child) in ("thead", "tbody", "tfoot", "form"):
            yield from _rows(child)
        else:
            yield child


def _number(element: Element, key: str) -> int:
    value = element.get(key, "")
    return int(value) if re.fullmatch(r"\d{1,9}", value) else 1


def _is_unseen(element: Element) -> bool:
    if name(element) in _NEVER_TEXT or "pagebreak" in element.get("epub:type", ""):
        return True
    if element.get("aria-hidden") == "true" or element.get("role") == "doc-pagebreak":
        return not element.xpath(".//math")
    hidden = element.get("hidden") == "" or _HIDING_STYLE.search(element.get("style", ""))
    # Sites hide MathML and show a picture of it.
    return bool(hidden or element.get("hidden") == "hidden") and not element.xpath(".//math")


def _content_of(page: Element) -> Element:
    """The page's main part, with the navigation and banners (the chrome) inside it emptied."""
    mains = [main for main in page.xpath("//main | //*[@role='main']") if text_of(main).strip()]
    content: Element = max(mains, key=_length, default=page)
    whole = _length(content)
    for element in list(content.iterdescendants()):
        # A class name is only a hint: a wrapper called "menu" may hold the whole lesson.
        if _is_chrome(element) or (_is_named_chrome(element) and _length(element) < whole / 2):
            element.clear(keep_tail=True)
    if content is not page and content.find(".//h1") is None:
        for title in page.xpath("//h1[not(ancestor::nav or ancestor::a or a)]")[-1:]:
            title.tail, content.text = content.text, None
            content.insert(0, title)
    return content


def _is_chrome(element: Element) -> bool:
    tag = name(element)
    if tag == "ul" and next(element.iterancestors("header", "footer"), None) is not None:
        return _mostly_links(element)
    if tag in ("header", "footer", "aside"):
        within = next(element.iterancestors("main", "article", "section", "blockquote"), None)
        return (
            within is None and (tag != "aside" or _mostly_links(element)) and not _titled(element)
        )
    return tag in _CHROME_TAGS or element.get("role") in _CHROME_ROLES


def _is_named_chrome(element: Element) -> bool:
    classes = element.get("class", "").lower().split()
    identifier = element.get("id", "").lower()
    if "sidebar" in (*classes, identifier):
        return _mostly_links(element)
    # The id of a heading or section is often made from its title, which may well be "Navigation".
    if name(element) in ("div", "ul", "table") and "section" not in classes:
        classes.append(identifier)
    return any(map(_CHROME_NAMES.fullmatch, classes))


def _titled(element: Element) -> bool:
    return bool(element.xpath(".//h1[not(a or ancestor::a)]"))


def _mostly_links(element: Element) -> bool:
    return sum(map(_length, element.iter("a"))) > _length(element) / 2


def _length(element: Element) -> int:
    texts = element.xpath(".//text()[not(parent::script or parent::style)]")
    return sum(len(text.strip()) for text in texts)


def mathml_text(math: Element) -> str:
    return notation.formula(_maths(math)) or math.get("alttext", "")


def _maths(element: Element) -> str:
    tag = name(element)
    if tag in _UNSEEN_MATHS:
        return ""
    parts = [_maths(child) for child in element]
    match tag, parts:
        case "mi", [] if len(word := text_of(element).strip()) > 1 and word.isascii():
            return f" {word} "  # sin, log, max
        case "mspace", _:
            return " " + "".join(parts)
        case "mtext", _:
            return text_of(element)
        case _, []:
            return text_of(element).strip()
        case "msup", [base, above]:
            return notation.scripted(base, above=above)
        case "msub" | "munder", [base, below]:
            return notation.scripted(base, below)
        case "msubsup" | "munderover", [base, below, above]:
            return notation.scripted(base, below, above)
        case "mmultiscripts", _:
            return _multiscripts(element, parts)
        case "mover", [base, mark]:
            return notation.accented(base, mark.strip())
        case "mfrac", [upper, lower] if element.get("linethickness") in ("0", "0pt", "0px", "0em"):
            return notation.matrix([[upper], [lower]])
        case "mfrac", [numerator, denominator]:
            return notation.fraction(numerator, denominator)
        case "msqrt", _:
            return notation.root("".join(parts))
        case "mroot", [radicand, degree]:
            return notation.root(radicand, degree)
        case "mfenced", _:
            inside = element.get("separators", ",").strip()[:1].join(parts)
            return element.get("open", "(") + inside + element.get("close", ")")
        case "mtable", _:
            return notation.matrix([row] for row in parts)
        case "mtr" | "mlabeledtr", _:
            return notation.matrix([parts])
    return "".join(parts)


def _multiscripts(element: Element, parts: list[str]) -> str:
    """Scripts on both sides, as in an isotope."""
    tags = [name(child) for child in element]
    divide = tags.index("mprescripts") if "mprescripts" in tags else len(tags)
    after, before = parts[1:divide], parts[divide + 1 :]
    lead = notation.raised("".join(before[1::2])) + notation.lowered("".join(before[::2]))
    return lead + notation.scripted(parts[0], "".join(after[::2]), "".join(after[1::2]))
