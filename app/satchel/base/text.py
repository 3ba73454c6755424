"""The one place where bytes become text. chardet names the encoding; a doubt is an error."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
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
    if data.startswith(_MARKS):
        encoding = _encoding(data, UNICODE)
    elif not encoding:
        encoding = _encoding(data, UNICODE if _is_spoilt_utf8(data) else among)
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


def read_text(path: Path, *, among: Sequence[str] = UNICODE) -> str:
    """A small file, with its line ends as newlines."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{path} is over the limit of 1 MiB. Use a smaller file.")
    try:
        return re.sub("\r\n?", "\n", decode(data, among=among))
    except Undecodable as error:
        raise InvalidInput(f"{path}: {error}. Save it as UTF-8 text.") from None


def without_controls(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text)


def _encoding(data: bytes, among: Sequence[str]) -> str:
    import chardet  # slow to load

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
    # It names none for text that starts like a picture or a song, as "BMI" and "ID3" do.
    names = [guess["encoding"] or "utf-8" for guess in guesses]
    # Its `prefer_superset` would do this, but also read ISO 8859-2 as Windows-1250, wrongly.
    names = ["cp1252" if name == "iso8859-1" else name for name in names]
    best = guesses[0]["confidence"]
    close = names[: sum(guess["confidence"] >= 0.9 * best for guess in guesses)]
    if best < _UNSURE and len({data.decode(name, "replace") for name in close}) > 1:
        options = " or ".join([*dict.fromkeys(close)][:3])
        raise Undecodable(f"the text is not UTF-8 and its encoding is ambiguous ({options})")
    return names[0]


def _is_spoilt_utf8(data: bytes) -> bool:
    """For one stray byte chardet would name a code page, and garble every accent in the file."""
    text = data.decode("utf-8", "replace")
    stray = text.count("\ufffd")
    return 0 < 2 * stray < len(text) - len(text.encode("ascii", "ignore")) - stray
