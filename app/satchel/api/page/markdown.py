"""A model's or a document's Markdown as HTML that can do nothing but be read."""

import html
import re
from collections.abc import Sequence

import nh3
import pygments
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from satchel.api.page.formulas import formulas

MAX_MARKDOWN_CHARS = 200_000  # longer text is shown as it is
MAX_CODE_CHARS = 20_000  # longer code has no colours

_PROSE = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong ul"
_TABLES = "table tbody td th thead tr"
_MATHS = (
    "math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub "
    "msubsup msup mtable mtd mtext mtr munder munderover"
)
_MATHS_ATTRIBUTES = (
    "accent columnalign display displaystyle fence form linethickness mathvariant notation "
    "stretchy width"
)
_CLEANER = nh3.Cleaner(
    tags={*_PROSE.split(), *_TABLES.split(), *_MATHS.split()},
    attributes={
        "*": set(),
        "a": {"href"},
        "ol": {"start"},
        "span": {"class"},
        **{tag: set(_MATHS_ATTRIBUTES.split()) for tag in _MATHS.split()},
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


def _highlight(code: str, language: str, _attributes: str) -> str:
    try:
        lexer = get_lexer_by_name(language if len(code) <= MAX_CODE_CHARS else "")
    except ClassNotFound:
        return ""  # the parser then escapes it
    return pygments.highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="code-"))


_MARKDOWN = MarkdownIt(options_update={"html": False, "breaks": True, "highlight": _highlight})
_MARKDOWN.enable(["strikethrough", "table"])
_MARKDOWN.use(formulas)
_MARKDOWN.add_render_rule("image", _image)
_FORMULAS = MarkdownIt("zero").use(formulas)
