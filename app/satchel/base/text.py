"""The one place where bytes become text. chardet names the encoding; a doubt is an error."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, takewhile
from pathlib import Path

from satchel.base.errors import InvalidInput

MAX_BYTES = 1 << 20

# What a file may be in. Each rare encoding that is allowed takes short texts from a common one.
UNICODE = ("utf-8", "utf-8-sig", *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")))
COMMON = (
    *UNICODE,
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, *range(1250, 1259))),
    *("ascii", "iso8859-1", "iso8859-2", "iso8859-5", "koi8-r", "koi8-u", "mac-roman"),
    *("big5hkscs", "euc_jis_2004", "gb18030", "iso2022_jp_2"),
)
DECLARABLE = (*COMMON, *(f"iso8859-{part}" for part in (3, 4, 6, 7, 8, 9, 10, 13, 14, 15, 16)))

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_STREAM_HEAD = 4096  # bytes
_UNSURE = 0.1  # chardet's confidence, which is low for a few words even when it is right
# Control characters could drive the terminal; overrides of direction could disguise text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Undecodable(InvalidInput):
    """The bytes give no text. The message is the cause: the caller knows the file and the fix."""


class NotText(Undecodable):
    def __init__(self) -> None:
        super().__init__("the file is damaged or is not text")


def decode(data: bytes, encoding: str | None = None, *, among: Sequence[str] = COMMON) -> str:
    """`encoding` may be meant for a whole folder, so a file's own byte-order mark outranks it."""
    if (marked := data.startswith(_MARKS)) or not encoding:
        encoding = _encoding(data, UNICODE if marked else among)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if b"\0" in data and not encoding.startswith(("utf-16", "utf-32")):
            raise NotText from None
        line = data.count(b"\n", 0, error.start) + 1
        raise Undecodable(f"line {line}: not {encoding.upper()}") from None
    except (LookupError, ValueError):
        raise Undecodable(f"unknown encoding {encoding!r} (names are like cp1252)") from None
    if text.count("\0") > max(2, len(text) // 100):
        raise NotText
    return text


def decode_stream(chunks: Iterable[bytes]) -> Iterator[str]:
    """Unicode of any length. A byte that is not UTF-8 comes as one of U+DC80 to U+DCFF."""
    chunks, head = iter(chunks), b""
    while len(head) < _STREAM_HEAD and (chunk := next(chunks, b"")):
        head += chunk
    encoding = _encoding(head[:_STREAM_HEAD], UNICODE)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    return codecs.iterdecode(chain([head], chunks), encoding, errors)


def read_text(path: Path, encoding: str | None = None) -> str:
    """A small file, with its line ends as newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{path} is over the limit of 1 MiB. Use a smaller file.")
    try:
        return re.sub("\r\n?", "\n", decode(data, encoding))
    except Undecodable as error:
        raise InvalidInput(f"{path}: {error}. Save it as UTF-8 text.") from None


def without_controls(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text)


def shared_start(one: str, other: str) -> str:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return "".join(character for character, _ in pairs)


def _encoding(data: bytes, among: Sequence[str]) -> str:
    import chardet  # takes a quarter of a second to load

    guesses = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=among,
        # In a short text, one stray NUL would pass for UTF-16.
        exclude_encodings=("utf-16-le", "utf-16-be") if data.count(0) == 1 else None,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    best = guesses[0]["confidence"]
    close = [each["encoding"] or "utf-8" for each in guesses if each["confidence"] >= 0.9 * best]
    if best < _UNSURE and len({data.decode(name, "replace") for name in close}) > 1:
        options = " or ".join(close[:3])
        raise Undecodable(f"the text is not UTF-8 and its encoding is ambiguous ({options})")
    return "cp1252" if close[0] == "iso8859-1" else close[0]  # as browsers read that label
