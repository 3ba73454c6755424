"""Where CommonMark's emphasis misreads a reply: beside CJK punctuation, and in arithmetic."""

import re
from functools import partial
from unicodedata import east_asian_width

from markdown_it import MarkdownIt, rules_inline
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline

_OPERATOR = re.compile(
    r"""(?<=[A-Za-z0-9)\]]) (?: \* | \*\*(?![A-Za-z]+\*\*) ) [A-Za-z0-9(]  # but not rec**ei**ve
      | (?<=[0-9]) \*\*? [-.][0-9]""",
    re.VERBOSE,
)
_SOUTH_EAST_ASIAN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")


def emphasis(parser: MarkdownIt) -> None:
    parser.enable("strikethrough")
    for name in ("emphasis", "strikethrough"):
        parser.inline.ruler.at(name, partial(_amended, getattr(rules_inline, name).tokenize))


def _amended(rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    start, known = state.pos, len(state.delimiters)
    if not rule(state, silent):
        return False
    if state.src[start] == "_":
        return True
    before, after = state.src[start - 1 : start] or " ", state.src[state.pos : state.pos + 1] or " "
    for delimiter in state.delimiters[known:]:
        # CommonMark wants a space on the far side of punctuation, which these scripts never have.
        if _is_unspaced(before) or _is_unspaced(after):
            delimiter.open |= not after.isspace()
            delimiter.close |= not before.isspace()
        elif before == ":" and after.isalnum():  # **Note:**this
            delimiter.close = True
        elif _OPERATOR.match(state.src, start):
            delimiter.open = False
            delimiter.close &= delimiter.length > 1  # **F**orce
    return True


def _is_unspaced(character: str) -> bool:
    return east_asian_width(character) in "WFH" or bool(_SOUTH_EAST_ASIAN.match(character))
