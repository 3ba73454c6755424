"""The parser of replies."""

from markdown_it import MarkdownIt

from satchel.base.markdown.emphasis import emphasis
from satchel.base.markdown.formulas import formulas
from satchel.base.markdown.pipe_tables import pipe_tables


def reply_parser() -> MarkdownIt:
    # With HTML off, `<tags>` in a reply are shown instead of being dropped.
    parser = MarkdownIt(options_update={"html": False, "breaks": True})
    return parser.use(formulas).use(pipe_tables).use(emphasis)
