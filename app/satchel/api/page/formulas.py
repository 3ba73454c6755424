"""LaTeX in Markdown, in the ways that models write it, as MathML."""

import html
import re
from collections.abc import Sequence
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

MAX_FORMULA_CHARS = 4000
MAX_FORMULA_LINES = 60

_CLOSERS = {"$$": "$$", r"\[": r"\]"}
_ANY = f".{{1,{MAX_FORMULA_CHARS}}}?"
_INLINE = re.compile(
    rf"\\\((?P<inline>{_ANY})\\\)|\\\[(?P<block>{_ANY})\\\]"
    # Prices have spaces beside their dollar signs too, so this kind must look like maths.
    r"|\$ (?P<spaced>[A-Za-z]|(?=[^$\n]*[\\=^_])[^$\n]+) \$(?! ?\d)",
    re.DOTALL,
)
_ALIGNED = re.compile(r"(\\(?:begin|end))\{aligned\}")  # the converter knows it only as `split`
_CHARACTER = re.compile(r"&amp;(#x[0-9A-Fa-f]+;)")


def formulas(markdown: MarkdownIt) -> None:
    # Spaces and digits beside a dollar sign mean that it is a price.
    dollarmath_plugin(
        markdown, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True
    )
    markdown.inline.ruler.before("escape", "formula", _inline)
    markdown.block.ruler.at("math_block", _block, {"alt": ["paragraph"]})
    for kind in ("math_inline", "math_inline_double", "math_block"):
        markdown.add_render_rule(kind, _mathml)


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Takes its lines before Markdown can read a leading `+`, `-` or `=` as a list or a heading."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()

    closer = _CLOSERS.get(line(first)[:2])
    if not closer or state.is_code_block(first):
        return False
    latex = ""
    for last in range(first, min(end, first + MAX_FORMULA_LINES)):
        if not line(last):
            return False
        part, closed, rest = line(last)[2 if last == first else 0 :].partition(closer)
        latex += f"{part}\n"
        if closed:
            break
    if not closed or rest:
        return False
    if not silent:
        state.push("math_block", "math", 0).content = latex
        state.line = last + 1
    return True


def _inline(state: StateInline, silent: bool) -> bool:
    found = _INLINE.match(state.src, state.pos, state.posMax)
    if not (found and found.lastgroup):
        return False
    if not silent:
        kind = "math_inline_double" if found.lastgroup == "block" else "math_inline"
        state.push(kind, "math", 0).content = found[found.lastgroup]
    state.pos = found.end()
    return True


def _mathml(_renderer: object, tokens: Sequence[Token], index: int, *_: object) -> str:
    latex = tokens[index].content.strip()
    display = "inline" if tokens[index].type == "math_inline" else "block"
    try:
        if len(latex) <= MAX_FORMULA_CHARS:
            # The converter's own writer would unescape whatever markup `\text{…}` holds.
            tree = convert_to_element(_ALIGNED.sub(r"\1{split}", latex), display=display)
            return _CHARACTER.sub(r"&\1", ElementTree.tostring(tree, encoding="unicode"))
    except Exception:  # it has no common base for its errors, and half a formula is usual here
        pass
    return f"<code>{html.escape(latex)}</code>"
