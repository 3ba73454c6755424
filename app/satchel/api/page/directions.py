"""Gives each block of a text the direction of its own words.

A browser's `dir="auto"` goes by the first letter, and an Arabic sentence may start with "Python".
"""

import re
from collections.abc import Iterable, Iterator
from unicodedata import bidirectional

from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U0001e900-\U0001e95f]")
_LETTER = re.compile(r"[^\W\d_]")
_EXPRESSION = re.compile(
    r"((?:\+\+|--|(?<!\w)-)?[A-Za-z0-9]+(?:(?:\.| ?[-+*/=<>^\xd7\xf7\u2212]+ ?)[A-Za-z0-9]+)*"
    r"(?:\+\+|--|#)?)"
)


def set_directions(state: StateCore) -> None:
    if not _RIGHT_TO_LEFT.search(state.src):
        return
    whole = _direction(_words(state.tokens), None) or "ltr"
    around = ["ltr"]
    for n, token in enumerate(state.tokens):
        if token.nesting > 0:
            # A row follows its table, and the hidden paragraph of a list's item follows the item.
            follows = token.hidden or token.tag in ("thead", "tbody", "tr")
            own = None if follows else _direction(_words(_inside(state.tokens, n)), whole)
            around.append(own or (around[-1] if token.level else whole))
            if around[-1] != around[-2]:
                token.attrs["dir"] = around[-1]
        elif token.nesting < 0:
            around.pop()
        elif token.children:
            token.children = list(_directed_lines(token.children, around[-1], whole))


def _inside(tokens: list[Token], opening: int) -> Iterator[Token]:
    for n in range(opening + 1, len(tokens)):
        if tokens[n].level == tokens[opening].level:
            return
        yield tokens[n]


def _words(tokens: Iterable[Token]) -> list[str]:
    """The direction of each. Code and formulas have no say."""
    spans = (span for token in tokens for span in token.children or [token])
    words = (word for span in spans if span.type == "text" for word in span.content.split())
    letters = (found[0] for word in words if (found := _LETTER.search(word)))
    return ["rtl" if bidirectional(letter) in ("R", "AL") else "ltr" for letter in letters]


def _direction(words: list[str], whole: str | None) -> str | None:
    """That of the `whole` text for what starts like it, or else that of most words."""
    if not words:
        return None
    return whole if words[0] == whole else max(dict.fromkeys(words), key=words.count)


def _directed_lines(spans: list[Token], block: str, whole: str) -> Iterator[Token]:
    """A translation often stands on the next line of the same paragraph."""
    lines: list[list[Token]] = [[]]
    for span in spans:
        lines[-1].append(span)
        if span.tag == "br" and span.level == 0:
            lines.append([])
    for line in lines:
        own = (len(lines) > 1 and _direction(_words(line), whole)) or block
        kept = [part for span in line for part in _expressions(span)] if own == "rtl" else line
        yield from kept if own == block else _span(kept, {"class": "line", "dir": own})


def _expressions(span: Token) -> Iterator[Token]:
    """Among Arabic words, a plain `i++` would show as `++i`, and `3 + x = 7` as `x = 7 + 3`."""
    if span.type != "text":
        yield span
        return
    for n, part in enumerate(_EXPRESSION.split(span.content)):
        text = [Token("text", "", 0, content=part)]
        is_expression = n % 2 and not part.isalnum() and _LETTER.search(part)
        yield from _span(text, {"class": "expression"}) if is_expression else text


def _span(inner: list[Token], attributes: dict[str, str | int | float]) -> list[Token]:
    return [Token("span_open", "span", 1, attributes), *inner, Token("span_close", "span", -1)]
