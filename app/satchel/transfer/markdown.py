"""Sessions as Markdown for reading: the active thread of each, with its pins.

A message sits in a quotation or a code block, so nothing in it can pass for the document's own
structure, run in a viewer, or fetch an image.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from markdown_it import MarkdownIt
from markdown_it.token import Token
from sqlalchemy import Connection

from satchel.base.text import without_controls
from satchel.chat.queries import SessionView
from satchel.chat.records import Message, SessionHeader
from satchel.chat.sessions import PIN
from satchel.chat.tool_calls import text_with_calls
from satchel.transfer.reports import ExportReport
from satchel.tutor.lesson import subject_of

_MARKUP = re.compile(r"[\\`*_\[\]<>#&~|$]")
_PROSE = {"blockquote", "paragraph", "inline", "text", "softbreak"}
_ACTIVE = {"html_block", "html_inline", "image"}
_DEEPEST = 16  # the parser does not look inside much deeper nesting


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # so that a link which another viewer would follow is seen as one


_PARSER = _Parser().enable(["strikethrough", "table"])


def pieces(
    conn: Connection, chosen: Sequence[SessionHeader], report: ExportReport
) -> Iterator[str]:
    for info in chosen:
        session = SessionView(conn, info.id)
        thread, topic = session.thread(session.leaf_id), subject_of(session).topic
        elsewhere = len(session.tree()) - len(thread)
        report.sessions += 1
        report.messages += len(thread)
        about = _line(
            f"Session {info.id}",
            _time(info.started_at),
            topic and f"topic {topic}",
            f"{elsewhere} more on other branches" if elsewhere else None,
        )
        yield f"# {_line(info.title)}\n\n{about}\n\n"
        for name, text in session.fields(PIN).items():
            yield f"## {_line('Pinned', name)}\n\n{_block(str(text), formatted=False)}\n\n"
        yield from map(_message, thread)


def _message(message: Message) -> str:
    status = message.status if message.status != "complete" else None
    writers = " → ".join(dict.fromkeys(message.backends))
    label = _line(message.role.capitalize(), writers, _time(message.created_at), status)
    text = text_with_calls(message) or ("(calls a tool)" if message.tool_calls else "(no text)")
    is_prose = message.role == "assistant" and not message.tool_calls
    return f"## {label}\n\n{_block(text, formatted=is_prose)}\n\n"


def _block(text: str, *, formatted: bool) -> str:
    """A reply keeps its harmless formatting. Other text is shown exactly as it was typed."""
    text = without_controls(text.replace("\r\n", "\n")).strip("\n")
    quoted = "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))
    definitions: dict[str, object] = {}  # a link definition would reach into other messages
    blocks = _PARSER.parse(quoted, definitions)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    as_typed = all(map(_is_prose, tokens)) and not re.search(r"[\\&]|^[> \t]", text, re.MULTILINE)
    if not definitions and (as_typed or (formatted and all(map(_is_harmless, tokens)))):
        return quoted
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _is_prose(token: Token) -> bool:
    return token.type.removesuffix("_open").removesuffix("_close") in _PROSE


def _is_harmless(token: Token) -> bool:
    link = str(token.attrs.get("href", "https:")).lower()
    followable = link.startswith(("https:", "http:", "mailto:"))
    return followable and token.type not in _ACTIVE and token.level < _DEEPEST


def _line(*parts: str | None) -> str:
    flat = " ".join(" · ".join(filter(None, parts)).split())
    return _MARKUP.sub(r"\\\g<0>", without_controls(flat))


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
