"""GitHub's tables, except that nothing in a row is lost.

A bar in a formula or in code does not end its cell, and a row with too many cells widens the table.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from satchel.base.markdown.formulas import formula_at

MAX_PADDED_CELLS = 20_000  # in a larger table, short rows stay short

_RULE = re.compile(r":?-+:?")
_ALIGNMENTS = {":-": "left", "::": "center", "-:": "right"}
_PIECE = re.compile(r"(?P<code>(`{1,3}+).{1,1000}?(?<!`)\2(?!`))|(?P<break><br ?/?>)|\\.|.", re.I)
_BAR = re.compile(r"(?<!\\)\|")
_ESCAPED_INFIX = re.compile(r"(?<=[\w)}])( ?)\\\|(?= ?[\w\\])")


def pipe_tables(parser: MarkdownIt) -> None:
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.enable("table")


def _table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    def line(number: int) -> str:
        if number >= end or state.sCount[number] < state.blkIndent or state.is_code_block(number):
            return ""
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()

    head, ruler = line(first), line(first + 1)
    if "|" not in head or "|" not in ruler or ruler.startswith("- "):
        return False
    rules = _trimmed(ruler.split("|"))
    if not (rules and all(map(_RULE.fullmatch, rules))):
        return False
    rows = [_cells(head, len(rules))]
    if len(rows[0]) != len(rules) and not head.startswith("|"):
        return False
    if silent:
        return True
    outer, state.parentType = state.parentType, "table"
    enders = state.md.block.ruler.getRules("blockquote")
    number = first + 2
    while line(number) and not any(ends(state, number, end, True) for ends in enders):
        rows.append(_cells(line(number), len(rules)))
        number += 1
    state.parentType, state.line = outer, number
    _push(state, rows, [_ALIGNMENTS.get(rule[0] + rule[-1], "") for rule in rules])
    return True


def _cells(row: str, columns: int) -> list[str]:
    cells = [""]
    for piece in _pieces(row):
        if piece == "|":
            cells.append("")
        else:
            cells[-1] += piece
    cells = _trimmed(cells)
    # Two stray backticks or dollar signs in a row must not join the cells between them.
    plain = _trimmed([cell.replace(r"\|", "|") for cell in _BAR.split(row)])
    joins = len(cells) < columns == len(plain) and any(" | " in cell for cell in cells)
    return plain if joins else cells


def _pieces(row: str) -> Iterator[str]:
    at = 0
    while found := formula_at(row, at, len(row)) or _PIECE.match(row, at):
        at = found.end()
        if found.re is not _PIECE:
            # `P(A\|B)` is escaped for the table's sake, but `\|v\|` is LaTeX for a norm.
            single = _ESCAPED_INFIX.sub(r"\1|", found[0])
            yield found[0] if r"\|" in single or _BAR.search(found[0]) else single
        elif found["code"]:
            yield found[0].replace(r"\|", "|")
        else:
            yield "\n" if found["break"] else found[0]


def _trimmed(cells: list[str]) -> list[str]:
    """Without what lies outside the first and the last bar."""
    return [cell.strip() for cell in cells[not cells[0] : len(cells) - (not cells[-1])]]


def _push(state: StateBlock, rows: list[list[str]], alignments: list[str]) -> None:
    width = max(map(len, rows))
    padded = width if width * len(rows) <= MAX_PADDED_CELLS else 0
    state.push("table_open", "table", 1)
    for section, tag, own in (("thead", "th", rows[:1]), ("tbody", "td", rows[1:])):
        state.push(f"{section}_open", section, 1)
        for row in own:
            state.push("tr_open", "tr", 1)
            cells = row + [""] * (padded - len(row))
            for cell, side in zip_longest(cells, alignments[: len(cells)], fillvalue=""):
                opening = state.push(f"{tag}_open", tag, 1)
                if side:  # the page's policy allows no `style`, and rich reads nothing else
                    opening.attrs = {"align": side, "style": f"text-align:{side}"}
                inline = state.push("inline", "", 0)
                inline.content, inline.children = cell, []
                state.push(f"{tag}_close", tag, -1)
            state.push("tr_close", "tr", -1)
        state.push(f"{section}_close", section, -1)
    state.push("table_close", "table", -1)
