"""A model's text as Markdown on the terminal."""

from markdown_it import MarkdownIt
from rich.console import Console
from rich.markdown import Markdown

from satchel.cli.output import printable

# With HTML off, `<tags>` in a reply are shown instead of being dropped.
_PARSER = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])


def render(text: str) -> Markdown:
    # Links are spelled out, so that a model cannot hide where one leads.
    markdown = Markdown("", hyperlinks=False)
    markdown.parsed = _PARSER.parse(printable(text))
    for block in markdown.parsed:
        for span in block.children or ():
            span.content = printable(span.content)  # `&#x202e;` has become a character by now
    return markdown


def last_screen(text: str, console: Console) -> str:
    """The end of a long text, reopening a code block that it starts in."""
    room, kept = console.height - 4, list[str]()
    lines = text.split("\n")
    while lines and (room > 0 or not kept):
        kept.insert(0, lines.pop()[-console.width * max(room, 1) :])
        room -= 1 + len(kept[0]) // console.width
    inside_code = sum(line.lstrip().startswith("```") for line in lines) % 2
    return "\n".join(["```", *kept] if inside_code else kept)
