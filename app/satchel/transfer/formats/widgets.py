"""The marks in ChatGPT's replies that its own page draws as a formula, a name or a card."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from satchel.transfer.formats.values import as_dict, as_text
from satchel.transfer.reports import Omission, Omissions

_WIDGET = re.compile("\ue200([^\ue200\ue201]*)\ue201")  # a kind and its arguments
_CITATION = re.compile("【\\d+(?::\\d+)?†[^【】]*】")
_GONE = "\ue206"
_SPACE_BEFORE_GONE = re.compile(f"(?<=\\S) {_GONE}+(?![\\w{_GONE}])")
_MARKS = re.compile("[\ue200-\ue206]")
_DOWNLOAD = "](sandbox:"  # a link to a file that a tool made
# Not read as JSON, since a model writes it, and does not always double TeX's backslashes.
_CONTENT = re.compile(r'"(?:content|latex)"\s*:\s*"((?:[^"\\]|\\.)*+)"', re.DOTALL)
_MATHS = re.compile(r"math|latex|equation|formula|learning_block")
_MISREAD_TEX = re.compile(r"[\b\f\r\t]|\n(?:eq?|u|abla|ot)\b")
_OMITTED: dict[str, Omission] = {
    "cite": "citations",
    "filecite": "citations",
    "i": "pictures",
    "image_group": "pictures",
}


def plain_text(text: str, references: Sequence[object], left_out: Omissions) -> str:
    """`references` are the message's own, some of which spell a widget out as Markdown."""
    spelt = {
        as_text(each.get("matched_text")): each.get("alt") for each in map(as_dict, references)
    }

    def written(widget: re.Match[str]) -> str:
        if (name := _name(widget)) != _GONE:
            return name
        omission = _OMITTED.get(widget[1].partition("\ue202")[0], "widgets")
        if omission == "widgets" and (said := _content(widget[1]) or as_text(spelt.get(widget[0]))):
            return said
        left_out[omission] += 1
        return _GONE

    left_out["citations"] += len(_CITATION.findall(text))
    left_out["files"] += text.count(_DOWNLOAD)
    return _replaced(text, written)


def former_text(text: str) -> str:
    """As release 0.1.0 imported it."""
    return _replaced(text, _name)


def _replaced(text: str, written: Callable[[re.Match[str]], str]) -> str:
    marked = _CITATION.sub(_GONE, _WIDGET.sub(written, text))
    return _MARKS.sub("", _SPACE_BEFORE_GONE.sub("", marked))


def _name(widget: re.Match[str]) -> str:
    match widget[1].split("\ue202"):
        case [kind, details] if kind.endswith("entity"):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                return as_text(json.loads(details)[1])
        case ["url" | "video", label, *_]:
            return label
    return _GONE


def _content(widget: str) -> str:
    """What it holds in words, with formulas between dollars."""
    contents = [text for raw in _CONTENT.findall(widget) if (text := _unescaped(raw).strip())]
    kind = _CONTENT.sub("", widget)
    dollars = ("$" if "inline" in kind else "$$") if _MATHS.search(kind) else ""
    return "\n\n".join(
        f"{dollars}{text.strip('$')}{dollars}" if dollars else text for text in contents
    )


def _unescaped(raw: str) -> str:
    with suppress(ValueError):
        text: str = json.loads(f'"{raw}"', strict=False)
        if not _MISREAD_TEX.search(text):
            return text
    return raw
