"""Markdown, rendered to HTML with its maths held out of the renderer's reach."""

import html
import re

from markdown_it import MarkdownIt
from markdown_it.common.html_blocks import block_names
from markdown_it.rules_core import StateCore

from satchel.documents.blocks import Block
from satchel.documents.formats import CourseFile
from satchel.documents.readers.html import html_blocks, mathml_text
from satchel.documents.readers.trees import parse_html

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+) *\n(?=[\w-]+ *[:=])(.*?)\n\1 *(?:\n|\Z)", re.DOTALL)
_TITLE = re.compile(r"^title *[:=] *[\"']?(.+?)[\"']?$", re.MULTILINE)
_SPECIAL = re.compile(
    r"""
    (?P<code> ^[ ]{0,12}(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+) .*? (?:\n[ ]*(?P=fence)|\Z)
            | (?P<ticks>`{1,3}+) [^\n]{1,1000}? (?P=ticks) | \\[$\\] )
    | (?P<mathml> <(?P<tag>(?:\w+:)?math)[\s>] (?:(?!<(?P=tag)[\s>]).)*? </(?P=tag)>
                (?P<gap> \s*\n[ ]*\n[ ]* (?=[a-z,.;]) )? )
    | (?P<image> !\[ (?P<alt>[^\[\]]{0,5000}) \]\( [^()"\n]{1,500} (?:"[^"]{0,5000}")? \) )
    | (?P<tex> \$\$ [^$`]{1,5000} \$\$
             | \$ (?!\s) [^$`\n]{1,1000} (?<![\s\\]) \$ (?!\d)
             | \\\( [^\n]{1,1000}? \\\)
             | \\\[ (?=[^\]]{0,200}(?:[=^_]|\\[a-z])) [^`]{1,2000}? \\\]
             | \\begin\{(?P<environment>[a-z]+\*?)\} [^`]{1,5000}? \\end\{(?P=environment)\} )
    | (?P<attributes> \{:[^{}\n]*\} | [ ]\{\#[\w-]+\}$ )
    | (?P<markup> </?(?P<name>[A-Za-z][\w-]*+) (?P<rest>[^<>]{0,5000}) > )
    | (?P<footnote> ^\[\^[\w-]+\]: )
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_HELD = re.compile("\ufdd0([0-9]+)\ufdd1")  # non-characters, which `clean` took out of the input
_INLINE_TAGS = (
    "a abbr audio b big br cite code del dfn em font i img ins kbd mark pre q rp rt ruby s samp "
    "script small source span strong style sub sup svg path tt u var video wbr"
)
_TAGS = {*block_names, *_INLINE_TAGS.split()}


def read(file: CourseFile) -> list[Block]:
    return markdown_blocks(file.text())


def markdown_blocks(text: str) -> list[Block]:
    title = None
    if front := _FRONT_MATTER.match(text):
        title, text = _TITLE.search(front[2]), text[front.end() :]
    blocks = html_blocks(_render(text))
    if title and not any(block.level == 1 for block in blocks):
        blocks.insert(0, Block(title[1].strip(), "heading", 1))
    return blocks


def _render(text: str) -> str:
    held: list[str] = []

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
                return f"![{hold(match['alt'])}]()"
            case "tex" | "footnote":
                return hold(match[0])
            case "attributes":
                return ""
            case "markup" if not _is_html(match["name"], match["rest"]):
                return hold("<") + _SPECIAL.sub(prepare, match[0][1:])
            case "markup" if "markdown=" in match["rest"] and match["name"] in block_names:
                return match[0] + "\n\n"  # or its content would be taken for raw HTML
        return match[0]

    renderer = MarkdownIt("commonmark", {"maxNesting": 32}).enable("table")
    renderer.core.ruler.push("products", _keep_products)
    rendered: str = renderer.render(_SPECIAL.sub(prepare, text))
    return _HELD.sub(lambda mark: held[int(mark[1])], rendered)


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
