"""Markdown, rendered to HTML with its maths held out of the renderer's reach."""

import html
import re
from functools import cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.common.html_blocks import block_names
from markdown_it.rules_block import StateBlock, paragraph, table
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.readers.html import html_blocks
from satchel.documents.readers.mathml import mathml_text
from satchel.documents.readers.omissions import Omissions
from satchel.documents.readers.trees import parse_html

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+) *\n(?=[\w-]+ *[:=])(.*?)\n\1 *(?:\n|\Z)", re.DOTALL)
_SETTING = re.compile(r"""[\w."' -]{1,60}[:=].*|[\s#\[\]{}-].*|""")  # a line of YAML or TOML
_TITLE = re.compile(r"^title *[:=] *[\"']?(.+?)[\"']?$", re.MULTILINE)
_SPECIAL = re.compile(
    r"""
    (?P<code> ^[ ]{0,12}(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+) .*? (?:\n[ ]*(?P=fence)|\Z)
            | (?P<ticks>`{1,3}+) [^\n]{1,1000}? (?P=ticks) | \\[$\\] )
    | (?P<mathml> <(?P<tag>(?:\w+:)?math)[\s>] (?:(?!<(?P=tag)[\s>]).)*? </(?P=tag)>
                (?P<gap> \s*\n[ ]*\n[ ]* (?=[a-z,.;]) )? )
    | (?P<image> !\[ (?P<alt>[^\[\]]{0,5000}) \]\( (?P<source>[^()"\n]{1,500})
               (?:"[^"]{0,5000}")? \) )
    | (?P<tex> \$\$ [^$`]{1,5000} \$\$
             | \$ (?!\s) [^$`\n]{1,1000} (?<![\s\\]) \$ (?!\d)
             | \\\( [^\n]{1,1000}? \\\)
             | \\\[ (?=[^\]]{0,200}(?:[=^_]|\\[a-z])) [^`]{1,2000}? \\\]
             | \\begin\{(?P<environment>[a-z]+\*?)\} [^`]{1,5000}? \\end\{(?P=environment)\} )
    | (?P<attributes> \{: (?=[ }]|[.\#][A-Za-z_]|[\w-]+=|toc) [^{}\n]*\} | [ ]\{\#[\w-]+\}$ )
    | (?P<markup> </?(?P<name>[A-Za-z][\w-]*+) (?P<rest>[^<>]{0,5000}) > )
    | (?P<comment> <!-- )
    | (?P<footnote> ^\[\^[\w-]+\]: )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_HELD = re.compile("\ufdd0([0-9]+)\ufdd1")  # non-characters, which `clean` took out of the input
_INLINE_TAGS = (
    "a abbr audio b big br cite code del dfn em font i img ins kbd mark pre q rp rt ruby s samp "
    "script small source span strike strong style sub sup svg path tt u var video wbr"
)
_TAGS = {*block_names, *_INLINE_TAGS.split()}
# Left open, one of these would take the rest of the text with it.
_SWALLOWING = re.compile("audio|del|head|iframe|r[pt]|s|script|strike|style|svg|title|video")
_CLOSER = re.compile(r"</(\w+)|(-->)")
_MAX_NESTING = 32


def read(file: CourseFile) -> list[Block]:
    omissions = Omissions()
    blocks = markdown_blocks(file.text(), omissions)
    omissions.report(file.warn)
    return blocks


def markdown_blocks(text: str, omissions: Omissions | None = None) -> list[Block]:
    title = None
    front = _FRONT_MATTER.match(text)
    if front and all(map(_SETTING.fullmatch, front[2].split("\n"))):
        title, text = _TITLE.search(front[2]), text[front.end() :]
    blocks = html_blocks(_render(text), omissions)
    if title and not any(block.level == 1 for block in blocks):
        blocks.insert(0, Block(title[1].strip(), "heading", 1))
    return blocks


def _render(text: str) -> str:
    held: list[str] = []
    last_closed = {(end[1] or end[2]).lower(): end.start() for end in _CLOSER.finditer(text)}

    def left_open(match: re.Match[str]) -> bool:
        tag = (match["name"] or "-->").lower()
        swallows = tag == "-->" or (_SWALLOWING.fullmatch(tag) and not match[0].endswith("/>"))
        return bool(swallows) and last_closed.get(tag, -1) < match.start()

    def hold(literal: str) -> str:
        held.append(html.escape(literal))
        return f"\ufdd0{len(held) - 1}\ufdd1"

    def prepare(match: re.Match[str]) -> str:
        match match.lastgroup:
            case "mathml":  # converters leave blank lines in the middle of its sentence
                space = " " if match["gap"] and text[match.end()].isalpha() else ""
                formula = match[0].removesuffix(match["gap"] or "")
                return hold(mathml_text(parse_html(formula))) + space
            case "image":  # CommonMark rejects a file name with spaces
                return f"![{match['alt'] and hold(match['alt'])}]({quote(match['source'], '%/:?')})"
            case "tex" | "footnote":
                return hold(match[0])
            case "attributes":
                return ""
            case "comment" | "markup" if left_open(match):
                return hold(match[0])
            case "markup" if not _is_html(match["name"], match["rest"]):
                return hold("<") + _SPECIAL.sub(prepare, match[0][1:])
            case "markup" if "markdown=" in match["rest"] and match["name"] in block_names:
                return match[0] + "\n\n"  # or its content would be taken for raw HTML
        return match[0]

    rendered: str = _renderer().render(_SPECIAL.sub(prepare, text))
    rendered = rendered.replace(' alt="" />', " />")  # in HTML, that would mean decoration
    return _HELD.sub(lambda mark: held[int(mark[1])], rendered)


@cache
def _renderer() -> MarkdownIt:
    renderer = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING})
    renderer.block.ruler.at("table", _whole_table, {"alt": ["paragraph", "reference"]})
    renderer.block.ruler.before("table", "deep", _too_deep)
    renderer.block.ruler.before("reference", "glossary", _glossary_line)
    renderer.core.ruler.push("products", _keep_products)
    return renderer.enable(["table", "strikethrough"])


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser drops what is nested beyond its limit, so just short of it all is plain text."""
    return state.level >= _MAX_NESTING - 2 and paragraph(state, start, end, silent)


def _glossary_line(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`[Answer]: 42` has the form of a link's definition, which is not shown, but no address."""
    entry = re.match(r"\[[^\]]+\]:\s*([^\s#/<]+)(?:\s|$)", getLine(state, start))
    if not entry or re.search(r"[.:][A-Za-z]", entry[1]):
        return False
    return paragraph(state, start, end, silent)


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser drops the cells that a row has beyond its header's. They join its last one."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    row = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            row.append(token)
        elif token.type == "tr_close":
            line = getLine(state, (row[0].map or [start])[0]).strip().removeprefix("|")
            if any(map(str.strip, (cells := escapedSplit(line))[len(row) :])):
                row[-1].content = "|".join(cells[len(row) - 1 :]).removesuffix("|").strip()
            row = []
    return True


def _is_html(tag: str, rest: str) -> bool:
    """`List<String>` and `a<b and c>d` are text."""
    attributes = rest.strip("/ \n")
    known = tag.lower() in _TAGS or '="' in attributes
    return known and (attributes in ("", "open", "hidden") or "=" in attributes)


def _keep_products(state: StateCore) -> None:
    """CommonMark reads `2*3*4` as emphasis, which would leave 234."""
    for block in state.tokens:
        before, opened_in_word = "", []
        for token in block.children or ():
            if token.tag in ("em", "strong"):
                if token.nesting > 0:
                    term = r"[A-Za-z0-9)]" if token.tag == "em" else r"[0-9]"
                    opened_in_word.append(bool(re.fullmatch(term, before[-1:])))
                if opened_in_word[-1] if token.nesting > 0 else opened_in_word.pop():
                    token.type, token.content = "text", token.markup
            before = token.content if token.type == "text" else ""
