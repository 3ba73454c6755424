"""The HTML of Moodle and Anki as plain text."""

import html
import re

from satchel.base.errors import InvalidInput
from satchel.documents.blocks import clean
from satchel.documents.refusals import FileFault

_MEDIA = re.compile(
    r"(?i)<(?:img|audio|video|embed|iframe|object|source)\b[^<>]{0,2000}?\b(?:src|data)\s*="
    r"|<svg\b|!\[[^\[\]]{0,500}\]\(|\[sound:"
)
_STYLING = "a|b|code|div|em|font|h[1-6]|i|li|p|pre|span|strong|su[bp]|table|u"
# A lone tag, as in "What does <p> mean?", is what the question is about.
_MARKUP = re.compile(rf"(?i)[^\s>]\s?</(?:{_STYLING})>|\S<br ?/?>|<img\s[^<>]{{0,2000}}src")
_ENTITY = re.compile(r"&(?:[A-Za-z][A-Za-z0-9]{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")


def refuse_media(markup: str) -> None:
    if _MEDIA.search(markup):
        raise InvalidInput(
            "The question has a picture or recording, which would be lost. Put it into words."
        )


def from_html(markup: str) -> str:
    from satchel.documents.readers.html import html_blocks  # lxml loads slowly

    if "<" not in markup:
        return " ".join(_without_entities(markup).split())
    try:
        return clean("\n".join(block.text for block in html_blocks(markup))).strip()
    except (FileFault, RecursionError):
        raise InvalidInput("The question's HTML is nested too deeply. Simplify it.") from None


def from_mixed(text: str) -> str:
    """Of text that may hold HTML without saying so. Its line breaks count."""
    if _MARKUP.search(text):
        return from_html(text.replace("\n", "<br>"))
    return _without_entities(text).strip()


def _without_entities(text: str) -> str:
    return clean(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
