"""The records of a JSON or JSONL file of any size, one in memory at a time.

The standard decoder parses each, over a sliding window. The streaming parsers (ijson, json-stream)
change or refuse half an emoji, or stop at a `NaN`, and none goes on after a bad line.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from satchel.base.errors import InvalidInput

MAX_RECORD_CHARS = 256_000_000

_GAP = re.compile(r"[\s,\ufeff\x1a]*")  # joined files bring byte-order marks, and DOS its Ctrl-Z
_LINE_WITH_RECORD = re.compile(r"\n[\[{]")
_BAD_BYTE = re.compile(r"[\udc80-\udcff]")
_LONGEST_TOKEN = len(r"\ud83d\ude00")


@dataclass(frozen=True, slots=True)
class JsonRecord:
    """A value at the top of the file, or an item of a list there."""

    place: str
    list_number: int | None  # which of the file's lists it is in
    value: object = None
    flaw: str | None = None  # why it must be left out


class BrokenJson(InvalidInput):
    """The message is the cause: the caller knows the file and the fix."""


class JsonRecords:
    """Raises `BrokenJson` at damage after which no record can be found."""

    def __init__(self, chunks: Iterable[str]) -> None:
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._chunks = filter(None, map(newlines.decode, chunks))
        self._decoder = json.JSONDecoder()
        self._text = ""
        self._at = 0
        self._line = 1

    def __iter__(self) -> Iterator[JsonRecord]:
        lists, item, list_line = 0, None, 0
        while char := self._next_char():
            if char == "[" and item is None:
                lists, item, list_line = lists + 1, 0, self._line
                self._move_to(self._at + 1)
            elif char == "]":
                item = None
                self._move_to(self._at + 1)
            else:
                item = None if item is None else item + 1
                place = f"line {self._line}" + (f", item {item}" if item else "")
                inside = lists if item else None
                try:
                    yield JsonRecord(place, inside, *self._value())
                except BrokenJson as damage:
                    line_of_its_own = self._line == list_line
                    if not self._find_next_line() and item and (lists == 1 or not line_of_its_own):
                        raise BrokenJson(f"At {place}, {damage}") from None
                    item = None if line_of_its_own else item
                    yield JsonRecord(place, inside, flaw=str(damage))
        if item is not None:
            raise BrokenJson(f"It is cut off after item {item}")

    def _value(self) -> tuple[object, str | None]:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                cause = f"not JSON ({error.msg.removesuffix(' at')})"
                near_end = error.pos + _LONGEST_TOKEN >= len(self._text)
                if not (near_end or error.msg.startswith("Unterminated")):
                    raise BrokenJson(f"it is {cause}") from None
                if not self._read_more():
                    raise BrokenJson(f"it is cut off, or {cause}") from None
            except (ValueError, RecursionError):
                raise BrokenJson("it is nested too deep, or has too long a number") from None
            else:
                # A number at the window's end might go on.
                if end + _LONGEST_TOKEN < len(self._text) or not self._read_more():
                    break
        misread = not self._text.isascii() and _BAD_BYTE.search(self._text, self._at, end)
        self._move_to(end)
        return value, "it is not UTF-8; save the file as UTF-8" if misread else None

    def _next_char(self) -> str:
        while True:
            gap = _GAP.match(self._text, self._at)
            self._move_to(gap.end() if gap else self._at)
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def _find_next_line(self) -> bool:
        while not (found := _LINE_WITH_RECORD.search(self._text, self._at)):
            self._move_to(max(self._at, len(self._text) - 1))
            if not self._read_more():
                self._move_to(len(self._text))
                return False
        self._move_to(found.start())
        return True

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _read_more(self) -> bool:
        """Double what is in hand, so that a long record is parsed only a few times."""
        held = len(self._text) - self._at
        if held > MAX_RECORD_CHARS:
            raise BrokenJson(f"it is over the limit of {MAX_RECORD_CHARS:,} characters")
        fresh, wanted = [], min(held, MAX_RECORD_CHARS - held)
        while wanted >= 0 and (chunk := next(self._chunks, "")):
            fresh.append(chunk)
            wanted -= len(chunk)
        if fresh:
            self._text, self._at = "".join([self._text[self._at :], *fresh]), 0
        return bool(fresh)
