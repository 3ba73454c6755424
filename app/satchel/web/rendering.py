"""A model's or a document's Markdown as HTML that can do nothing but be read."""

import html
import re
from collections.abc import Sequence
from xml.etree import ElementTree

import nh3
import pygments
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

MAX_MARKDOWN_CHARS = 200_000  # longer text is shown as it is
MAX_CODE_CHARS = 20_000  # longer code has no colours
MAX_FORMULA_CHARS = 4000

_PROSE = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong ul"
_TABLES = "table tbody td th thead tr"
_MATHS = (
    "math mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub msubsup msup "
    "mtable mtd mtext mtr munder munderover"
)
_MATHS_ATTRIBUTES = (
    "accent columnalign display displaystyle fence form linethickness mathvariant stretchy width"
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
_BRACKETED = re.compile(
    rf"\\(?:\((.{{1,{MAX_FORMULA_CHARS}}}?)\\\)|\[(.{{1,{MAX_FORMULA_CHARS}}}?)\\\])", re.DOTALL
)
_CHARACTER = re.compile(r"&amp;(#x[0-9A-Fa-f]+;)")


def render(text: str) -> str:
    text = _UNSHOWABLE.sub("\ufffd", text)
    if len(text) > MAX_MARKDOWN_CHARS:
        return f"<pre>{html.escape(text)}</pre>"
    return _CLEANER.clean(_MARKDOWN.render(text))


def _formula(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    latex = tokens[index].content.strip()
    display = "inline" if tokens[index].type == "math_inline" else "block"
    try:
        if len(latex) <= MAX_FORMULA_CHARS:
            # The converter's own writer would unescape whatever markup `\text{…}` holds.
            tree = convert_to_element(latex, display=display)
            return _CHARACTER.sub(r"&\1", ElementTree.tostring(tree, encoding="unicode"))
    except Exception:  # it has no common base for its errors, and half a formula is usual here
        pass
    return f"<code>{html.escape(latex)}</code>"


def _bracketed_formula(state: StateInline, silent: bool) -> bool:
    r"""Models write `\(…\)` and `\[…\]` as often as dollars, and anywhere in a paragraph."""
    if not (found := _BRACKETED.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        token = state.push("math_inline" if found[1] else "math_inline_double", "math", 0)
        token.content = found[1] or found[2]
    state.pos = found.end()
    return True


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
# Spaces and digits beside a dollar sign mean that it is a price.
_MARKDOWN.use(
    dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
)
_MARKDOWN.inline.ruler.before("escape", "bracketed_formula", _bracketed_formula)
_MARKDOWN.add_render_rule("image", _image)
for _kind in ("math_inline", "math_inline_double", "math_block"):
    _MARKDOWN.add_render_rule(_kind, _formula)
