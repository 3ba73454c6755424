"""The records of a JSON or JSONL file, however its editor saved it."""

import json
import re
from collections.abc import Iterator

from satchel.base.errors import InvalidInput

MAX_BYTES = 256 << 20

_GAP = re.compile(r"[\s\ufeff\x1a]*")  # joined files bring byte-order marks, and DOS its Ctrl-Z


def parse(data: str | bytes) -> Iterator[tuple[str, object]]:
    """Each record with its place, for messages. A list stands for the records in it."""
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"data is over the limit of {MAX_BYTES >> 20} MiB. Split it by lines.")
    text = data if isinstance(data, str) else _decode(data)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    decoder, end, line, counted = json.JSONDecoder(), 0, 1, 0
    while (start := _skip_gap(text, end)) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", line)
            cause = getattr(error, "msg", "too deep or too long")
            raise InvalidInput(
                f"data, line {line}: not JSON ({cause}). Give one JSON object a line, or a list."
            ) from None
        if isinstance(value, list):
            yield from ((f"record {place}", each) for place, each in enumerate(value, 1))
        else:
            yield f"line {line}", value


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"data, line {line}: not UTF-8. Save the file as UTF-8.") from None
