"""The structure that all formats are read into."""

import re
from dataclasses import dataclass
from typing import Literal

# Controls, soft hyphens, zero-width spaces, surrogates and non-characters.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]"
)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")
_NO_BREAK_SPACE = re.compile(r"[\xa0\u202f]")
_LINE_END = re.compile(r"\r{1,2}\n|[\r\v\f\x85\u2028\u2029]")
# Chinese and Japanese put no space between words, so a wrapped line must not gain one.
_UNSPACED = r"[\u3001-\u30ff\u3400-\u9fff\uff01-\uff60]"
_WRAP_WITHOUT_SPACE = re.compile(rf"(?<={_UNSPACED})[ \t]*\n[ \t]*(?={_UNSPACED})")


@dataclass(frozen=True, slots=True)
class Block:
    """A unit that is cut only where it cannot fit in a passage."""

    text: str
    kind: Literal["paragraph", "heading", "item", "row", "code"] = "paragraph"
    level: int = 0  # of a heading
    page: int | None = None
    header: str = ""  # of a row: its table's header


def clean(text: str) -> str:
    """Unify line ends and spaces, and drop what is invisible. Nothing visible is normalised."""
    text = _NO_BREAK_SPACE.sub(" ", _TERMINAL_COLOUR.sub("", text))
    return _INVISIBLE.sub("", _LINE_END.sub("\n", text))


def unwrap(text: str) -> str:
    """Put wrapped text on one line, with single spaces."""
    return " ".join(_WRAP_WITHOUT_SPACE.sub("", text).split())
