"""The records of a file to import. One that is not JSON refuses them all."""

from collections.abc import Iterator

from satchel.base.errors import InvalidInput
from satchel.base.json_records import BrokenJson, JsonRecords
from satchel.base.text import decode_stream

MAX_BYTES = 256 << 20

_FIX = "Give one JSON object a line, or a list."


def parse(data: str | bytes) -> Iterator[tuple[str, object]]:
    """Each record with its place, for messages. A list stands for the records in it."""
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"data is over the limit of {MAX_BYTES >> 20} MiB. Split it by lines.")
    try:
        for record in JsonRecords([data] if isinstance(data, str) else decode_stream([data])):
            if record.flaw:
                raise InvalidInput(f"data, {record.place}: {record.flaw}. {_FIX}")
            yield record.place, record.value
    except BrokenJson as error:
        raise InvalidInput(f"data: {error}. {_FIX}") from None
