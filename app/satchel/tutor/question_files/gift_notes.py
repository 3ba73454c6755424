"""The comment in which an exported question keeps what GIFT cannot say.

It holds the fields that would read back otherwise, and a checksum of what does read back. So once
a teacher has edited the question, the comment is passed over and the edit counts.
"""

import json
import re
import zlib
from collections.abc import Iterable
from dataclasses import fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from satchel.base.errors import InvalidInput
from satchel.tutor.exercises import Exercise, Option

Parts = dict[str, Any]  # an exercise's fields, not yet checked

_NOTE = re.compile(r"//\s*satchel ([0-9a-f]{8}) (\{.*\})")


def note_for(meant: Exercise, read: Parts) -> str:
    """The comment line that turns what is read into what is meant. Empty if they agree."""
    lost = {name: getattr(meant, name) for name in read if getattr(meant, name) != read[name]}
    if not lost:
        return ""
    text = json.dumps(lost, default=_brief, ensure_ascii=False)
    visible = "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)
    return f"// satchel {_checksum(read)} {visible}\n"


def restored(read: Parts, comments: Iterable[str]) -> Exercise:
    for note in filter(None, map(_NOTE.fullmatch, comments)):
        if note[1] == _checksum(read):
            try:
                return _adapter().validate_json(
                    json.dumps(read | json.loads(note[2]), default=_brief)
                )
            except (ValueError, RecursionError):
                raise InvalidInput(
                    "The // satchel comment above the question is damaged. Delete that line."
                ) from None
    return Exercise(**read)


def _brief(option: Option) -> Parts:
    values = ((each, getattr(option, each.name)) for each in fields(option))
    return {each.name: value for each, value in values if value != each.default}


def _checksum(read: Parts) -> str:
    return f"{zlib.crc32(json.dumps(read, default=_brief, sort_keys=True).encode()):08x}"


@cache
def _adapter() -> TypeAdapter[Exercise]:
    return TypeAdapter(Exercise)
