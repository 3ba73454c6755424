"""A reply's Markdown, drawn for a terminal."""

import re
from collections.abc import Sequence

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table
from rich.text import Text

from satchel import Message, Reply
from satchel.base.markdown.dialect import reply_parser
from satchel.base.text import shared_start
from satchel.cli import authorship
from satchel.cli.authorship import TUTOR, Seam, mark
from satchel.cli.output import printable

_REST_OF_WORD = re.compile(r"\S{0,20}(?!\S)")
_PARSER = reply_parser()


class _FoldedTable(TableElement):
    """Rich would cut a long word or formula in a cell short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class _ReplyMarkdown(Markdown):
    elements = Markdown.elements | {"table_open": _FoldedTable}


def render_reply(text: str, reply: Reply | Message) -> Markdown | Text:
    """A stored question is no Markdown: its `2*3*4` must not turn into italics."""
    return (
        Text(printable(text)) if reply.backend == TUTOR else render(text, authorship.seams(reply))
    )


def render(text: str, seams: Sequence[Seam] = ()) -> Markdown:
    # Links are spelled out, so that a model cannot hide where one leads.
    markdown = _ReplyMarkdown("", hyperlinks=False)
    markdown.parsed = _PARSER.parse(printable(text))
    for at, backend in reversed(seams):
        _insert(markdown.parsed, _PARSER.parse(printable(text[:at])), mark(backend))
    for block in markdown.parsed:
        for span in block.children or ():
            span.content = printable(span.content)  # `&#x202e;` has become a character by now
            if span.type == "formula":  # as it was written, since a terminal cannot typeset it
                span.type = "text"
            elif span.type == "softbreak":  # or two equations would run into one
                span.type = "hardbreak"
    return markdown


def render_end(text: str, seams: Sequence[Seam], console: Console) -> Markdown:
    """As much of the end as the screen holds."""
    shown = _last_screen(text, console)
    hidden = len(text) - len(shown)
    return render(shown, [(at - hidden, backend) for at, backend in seams if at > hidden])


def _insert(whole: list[Token], start: list[Token], label: str) -> None:
    """Where `start` stops reading like `whole`, or in the next prose if that is within code.

    Both are parsed by now, so the label cannot change how the text is read.
    """
    texts = ["".join(span.content for span in _spans(each)) for each in (whole, start)]
    place = len(shared_start(*texts).rstrip())
    for span in _spans(whole):
        if span.type == "formula" and place <= len(span.content):
            span.content += label
            return
        if span.type == "text" and span.content and place <= len(span.content):
            word = _REST_OF_WORD.match(span.content, max(place, 0))
            end = word.end() if word else max(place, 0)
            span.content = span.content[:end] + label + span.content[end:]
            return
        place -= len(span.content)


def _spans(blocks: list[Token]) -> list[Token]:
    return [span for block in blocks for span in block.children or [block]]


def _last_screen(text: str, console: Console) -> str:
    """The end of a long text, reopening a code block that it starts in."""
    room, kept = console.height - 4, list[str]()
    lines = text.split("\n")
    while lines and (room > 0 or not kept):
        kept.insert(0, lines.pop()[-console.width * max(room, 1) :])
        room -= 1 + len(kept[0]) // console.width
    inside_code = sum(line.lstrip().startswith("```") for line in lines) % 2
    return "\n".join(["```", *kept] if inside_code else kept)
