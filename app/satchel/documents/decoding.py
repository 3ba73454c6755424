"""Bytes to text, however they were saved. A close call is refused rather than guessed."""

import codecs
import re

from satchel.documents.blocks import clean
from satchel.documents.refusals import Refusal

_MARKS = (  # UTF-32 first: its little-endian mark starts with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARATION = re.compile(rb"<(?:meta|\?xml)[^<>]*(?:charset|encoding) *= *[\"']?([\w-]+)", re.I)
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_MULTIBYTE = re.compile(r"[^\x00-\x7f\ufffd]")


def decode(data: bytes, encoding: str | None = None, *, markup: bool = False) -> str:
    """A byte-order mark decides, then `encoding`, then valid UTF-8, then what markup declares."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), encoding)
    text = _decode_as(data, encoding) if encoding else _detect(data, markup)
    if len(_CONTROLS.findall(text)) > max(2, len(text) // 100):
        raise _not_text()
    return clean(text)


def _decode_as(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Refusal(
            "encoding",
            f"line {line} is not valid {encoding}. Save the file as UTF-8, or name its encoding "
            "with --encoding.",
        ) from None
    except (LookupError, ValueError):
        raise Refusal(
            "encoding", f"unknown encoding {encoding!r}. Give --encoding a name such as cp1252."
        ) from None


def _detect(data: bytes, markup: bool) -> str:
    if wide := _unmarked_utf16(data):
        return _decode_as(data, wide)
    if b"\x1b$B" in data and data.isascii():
        return _decode_as(data, "iso2022_jp")
    text = data.decode("utf-8", "replace")
    broken = text.count("\ufffd") - data.count("\ufffd".encode())
    if not broken:
        return text
    if len(_CONTROLS.findall(text)) > len(text) // 100 + 2:
        raise _not_text()
    if markup and (declared := _declared(data)) is not None:
        return declared
    if len(_MULTIBYTE.findall(text)) > 2 * broken:
        return _decode_as(data, "utf-8")  # UTF-8 with a few bad bytes: say where

    from satchel.documents.code_pages import guess_code_page

    return _decode_as(data, guess_code_page(data))


def _unmarked_utf16(data: bytes) -> str | None:
    """The high bytes of spaces, digits and line ends are zero, and all fall on one side."""
    even, odd = data[::2].count(0), data[1::2].count(0)
    if len(data) % 2 or max(even, odd) <= max(len(data) // 100, 3 * min(even, odd), 1):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _declared(data: bytes) -> str | None:
    if not (declaration := _DECLARATION.search(data[:4096])):
        return None
    try:
        name = codecs.lookup(declaration[1].decode()).name
        # Browsers read these labels as the supersets that such pages really use.
        supersets = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030"}
        return None if name.startswith("utf") else data.decode(supersets.get(name, name))
    except (LookupError, ValueError):
        return None


def _not_text() -> Refusal:
    return Refusal(
        "damaged",
        "the file is damaged or is not text. Save it again as UTF-8, or name its encoding with "
        "--encoding.",
    )
