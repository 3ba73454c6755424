"""Finds LaTeX, in the ways that models write it, before Markdown can take it apart.

Each formula becomes a `formula` token, whose content is its source and whose `meta` has its `tex`
and whether to `display` it. One that has not been closed has no `tex`.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

MAX_FORMULA_LINES = 100

_ENVIRONMENT = (
    r"(?:equation|(?:fl)?align(?:ed)?(?:at)?|gather(?:ed)?|multline|eqnarray|split|displaymath"
    r"|[dr]?cases|array|[pbBvV]?matrix|CD)\*?"
)
# No body runs past another opener of its kind, so that a text full of them is read in one pass.
_FORMULA = re.compile(
    rf"""(?<!\$) \$\$ (?P<dollars> (?: \\. | [^\\$`] | \$(?!\$) )++ ) \$\$
       | \\\[ (?P<brackets> (?: \\[^][] | [^\\`] )++ ) \\\]
       | (?P<environment> \\begin\{{(?P<name>{_ENVIRONMENT})\}}
             (?: (?!\\(?:begin|end)\{{(?P=name)\}}) [^`] )*+ \\end\{{(?P=name)\}} )
       | \\\( (?P<parentheses> (?: \\[^()] | [^\\`] )++ ) \\\)
       | (?<!\$\$) \$ (?P<dollar> (?: \\text\w*\{{[^{{}}]*\}} | \\. | [^\\$`] )++ ) \$""",
    re.VERBOSE | re.DOTALL,
)
_DISPLAYED = ("dollars", "brackets", "environment")
_UNFINISHED = re.compile(
    rf"""(?: \\begin\{{{_ENVIRONMENT}\}} | (?: \$\$(?!\d) | \\[(\[] ) (?=[^$`]{{0,200}}[\\^=]) )
         (?: \\[^(\[] | [^\\$`] ){{0,4000}}+ [\\$]? \Z
       | \$ (?!\d) (?=.{{0,40}}[\\^]) (?: \\[^(\[] | [^\\$`\n] ){{0,200}}+ \\? \Z""",
    re.VERBOSE,
)
_BOUNDARY = re.compile(rf"`[^`]*`|\\(?:begin|end)\{{{_ENVIRONMENT}\}}|\\.|\$+")

_COMMAND = re.compile(r"\\[A-Za-z]")
_SYMBOL = re.compile(r"[-+*/=<>^_\\]")
_FUNCTION = r"(?:(?:arc)?(?:sin|cos|tan)h?|sec|csc|cot|log|ln|exp|lim|max|min|mod|det|d[rstuvxyz])"
_WORD = rf"\b(?!{_FUNCTION}\b)(?![A-Z]+\b)[^\W\d_]{{2,}}\b"
_PROSE = re.compile(
    rf"{_WORD}[,.;:]?\s+\w|\w[,.;:]?\s+{_WORD}|^(?:[a-z]{{3,}}|or|to)$|[\u3000-\u9fff\uff00-\uffef]"
)
_DANGLING = re.compile(r"(?:[-+*/=<>,;:(\u2013]|^[^|]*\|)$|^\|[^|]*$")
_REFERENCE = re.compile(r"\d+|[^\W\d_]{3,}[\w ]*")  # \[1\] is how Markdown writes [1]


def formulas(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("escape", "formula", _inline)
    parser.block.ruler.before("lheading", "formula_paragraph", _paragraph)


def formula_at(text: str, start: int, end: int) -> re.Match[str] | None:
    found = _FORMULA.match(text, start, end)
    if not found or not (tex := found[found.lastgroup or 0].strip()):
        return None
    match found.lastgroup:
        case "dollar":
            is_maths = _is_no_price(found)
        case "dollars":
            is_maths = bool(_SYMBOL.search(tex) or not _PROSE.search(tex))
        case "brackets":
            is_maths = not _REFERENCE.fullmatch(found["brackets"])
        case _:
            is_maths = True
    return found if is_maths else None


def _is_no_price(found: re.Match[str]) -> bool:
    """Two dollar signs may as well be those of two prices, or of two variables in a shell."""
    body, tex = found["dollar"], found["dollar"].strip()
    before = found.string[max(found.start() - 2, 0) : found.start()]
    after = found.string[found.end() : found.end() + 2]
    if _COMMAND.search(tex) or body[0] in "^_":  # 2$\times$3, H$_2$O
        return body == tex or not after[:1].isalnum() or not after[:1].isascii()
    if before[-1:].isdigit() or after[:1].isdigit():
        return False
    leads_on = after[:1].isascii() and after[:1].isalpha()
    if body == tex:
        is_sentence = tex[0].isdigit() and _PROSE.search(tex) and not _SYMBOL.search(tex)
        return not (is_sentence or (leads_on and _DANGLING.search(tex)))
    if leads_on or "\n" in body or _PROSE.search(tex) or _DANGLING.search(tex):
        return False
    beside_a_number = before.strip()[-1:].isdigit() or after.strip()[:1].isdigit()
    return not beside_a_number or bool(_SYMBOL.search(tex) and re.search("[A-Za-z]", tex))


def _inline(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\":
        return False
    place = (state.src, state.pos, state.posMax)
    found = formula_at(*place) or _UNFINISHED.match(*place)
    if not found:
        return False
    if not silent:
        token = state.push("formula", "", 0)
        token.content = found[0]
        if kind := found.lastgroup:
            token.meta = {"tex": found[kind].strip(), "display": kind in _DISPLAYED}
    state.pos = found.end()
    return True


def _paragraph(state: StateBlock, first: int, end: int, _silent: bool) -> bool:
    """One with a formula of several lines, whose leading `-` or `=` starts no list or heading."""
    outer, state.parentType = state.parentType, "paragraph"
    stop = _end_of_paragraph(state, first, end)
    state.parentType = outer
    if stop is None:
        return False
    state.push("paragraph_open", "p", 1)
    inline = state.push("inline", "", 0)
    inline.content = state.getLines(first, stop, state.blkIndent, False).strip()
    inline.children = []
    state.push("paragraph_close", "p", -1)
    state.line = stop
    return True


def _end_of_paragraph(state: StateBlock, first: int, end: int) -> int | None:
    """None where Markdown's own rules will do."""
    rules = state.md.block.ruler.getRules("paragraph")
    closer, opened, roomy, has_gap = "", first, False, False
    stop = None
    for number in range(first, end):
        line = state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()
        if number > first and (not closer or state.sCount[number] < state.blkIndent):
            is_underline = line and not line.strip("=-")
            if (not line and not closer) or any(rule(state, number, end, True) for rule in rules):
                return stop and (stop if closer else number)
            if is_underline and not closer:
                return stop and number
        if closer and not line:
            has_gap = True
        if closer and ((has_gap and not roomy) or number - opened > MAX_FORMULA_LINES):
            return stop
        for mark in _BOUNDARY.findall(line):
            if mark == closer:
                closer, has_gap = "", False
                stop = number + 1 if number > opened else stop
            elif not closer and (closer := _closer_of(mark)):
                # Only one that is opened by a line of its own may hold empty lines.
                opened, roomy = number, line == mark
    if closer:  # it is still being written
        return stop if has_gap else end
    return stop and end


def _closer_of(mark: str) -> str:
    if mark.startswith(r"\begin{"):
        return mark.replace("begin", "end")
    return {"$$": "$$", r"\[": r"\]", r"\(": r"\)"}.get(mark, "")
