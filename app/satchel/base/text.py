"""Reading a small text file, however its editor saved it."""

import codecs
import re
from pathlib import Path

from satchel.base.errors import InvalidInput

MAX_BYTES = 1 << 20


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(raw) > MAX_BYTES:
        raise InvalidInput(f"{path} is over the limit of 1 MiB. Use a smaller file.")
    # Notepad and PowerShell write byte-order marks and UTF-16.
    utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{path}, line {line}: not UTF-8. Save it as UTF-8 text.") from None
    if "\0" in text:
        raise InvalidInput(f"{path} has NUL bytes, so it is not UTF-8. Save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


# Control characters could drive the terminal; overrides of direction could disguise text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def without_controls(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text)
