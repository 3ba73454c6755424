"""A model's or a document's Markdown as HTML that can do nothing but be read.

Formulas stay as their source, which `static/formulas.js` typesets.
"""

import html
import re
from collections.abc import Sequence
from itertools import pairwise

import nh3
import pygments
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from satchel.api.page.directions import set_directions
from satchel.base.markdown.dialect import reply_parser
from satchel.base.markdown.formulas import formulas

MAX_MARKDOWN_CHARS = 200_000  # longer text is shown as it is
MAX_CODE_CHARS = 20_000  # longer code has no colours
MAX_FORMULA_CHARS = 4000  # a longer formula is shown as its source

_PROSE = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong ul"
_TABLES = "table tbody td th thead tr"
_CLEANER = nh3.Cleaner(
    tags={*_PROSE.split(), *_TABLES.split()},
    attributes={
        "*": {"dir"},
        "a": {"href"},
        "ol": {"start"},
        "span": {"class", "data-tex"},
        "td": {"align"},
        "th": {"align"},
    },
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)
_UNSHOWABLE = re.compile(r"[\ud800-\udfff\u202a-\u202e]")  # half an emoji; overrides of direction


def render(text: str) -> str:
    text = _UNSHOWABLE.sub("\ufffd", text)
    if len(text) > MAX_MARKDOWN_CHARS:
        return f"<pre>{html.escape(text)}</pre>"
    return _CLEANER.clean(_MARKDOWN.render(text))


def render_formulas(text: str) -> str:
    """All else stays as it was written: in a question, `____` and `2*3*4` are not emphasis."""
    text = _UNSHOWABLE.sub("\ufffd", text)
    if len(text) > MAX_MARKDOWN_CHARS:
        return html.escape(text)
    return _CLEANER.clean(_FORMULAS.renderInline(text))


def _image(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    """A link instead, since loading a picture would tell its host what the address holds."""
    source, label = str(tokens[index].attrs["src"]), tokens[index].content or "image"
    return f'<a href="{html.escape(source)}">{html.escape(label)}</a>'


def _formula(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    token = tokens[index]
    return _formula_html(token.content, **token.meta)


def _formula_html(source: str, tex: str = "", display: bool = False) -> str:
    kind = "formula display" if display else "formula"
    data = f' data-tex="{html.escape(tex)}"' if 0 < len(tex) <= MAX_FORMULA_CHARS else ""
    return f'<span class="{kind}" dir="ltr"{data}>{html.escape(source)}</span>'


def _set_off_formulas(state: StateCore) -> None:
    """A displayed formula has lines of its own, so a break beside it would leave an empty one."""
    for block in state.tokens:
        if block.type == "fence" and block.info.strip() == "math":
            tex = block.content.strip()
            block.type, block.content = "formula", f"$${tex}$$"
            block.meta = {"tex": tex, "display": True}
        for pair in pairwise(block.children or ()):
            for span, beside in (pair, pair[::-1]):
                span.hidden |= span.tag == "br" and beside.meta.get("display", False)


def _break(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    return "\n" if tokens[index].hidden else "<br>\n"


def _highlight(code: str, language: str, _attributes: str) -> str:
    try:
        lexer = get_lexer_by_name(language if len(code) <= MAX_CODE_CHARS else "")
    except ClassNotFound:
        return ""  # the parser then escapes it
    return pygments.highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="code-"))


_MARKDOWN = reply_parser()
_MARKDOWN.options["highlight"] = _highlight
_MARKDOWN.core.ruler.push("set_off_formulas", _set_off_formulas)
_MARKDOWN.core.ruler.push("directions", set_directions)
_MARKDOWN.add_render_rule("formula", _formula)
_MARKDOWN.add_render_rule("image", _image)
_MARKDOWN.add_render_rule("softbreak", _break)
_MARKDOWN.add_render_rule("hardbreak", _break)
_FORMULAS = MarkdownIt("zero").use(formulas)
_FORMULAS.add_render_rule("formula", _formula)
