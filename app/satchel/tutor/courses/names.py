"""What a learner calls a course, and what the topic tables call it.

A course is stored under a key that no topic of the learner's can have, so the two never mix.
"""

import re
from dataclasses import dataclass

from sqlalchemy import Connection

from satchel.base.errors import NotPermitted
from satchel.base.limits import MAX_NAME_CHARS
from satchel.tutor.topics import ops, reading
from satchel_sync import followed, split_stream

_KEY = re.compile(r"course:[0-9a-f]{24}")


@dataclass(frozen=True, slots=True)
class Entry:
    name: str  # the shortest that is free
    key: str
    teacher: str | None = None  # None for the account's own topic


def key_of(stream: str) -> str:
    return f"course:{ops.fingerprint(stream)}"


def listed(conn: Connection) -> list[str]:
    return sorted({entry.name for entry in _entries(conn).values()})


def look_up(conn: Connection, name: str) -> Entry:
    """A name that nothing has yet stands for a topic of the account's own."""
    enrolled = followed(conn, writable=False)
    return (_entries(conn).get(name) if enrolled else None) or Entry(name, name)


def check_own(conn: Connection, name: str) -> None:
    if teacher := look_up(conn, name).teacher:
        raise NotPermitted(
            f"{name!r} is a course, which only its teacher {teacher} can change or publish. "
            "Keep your own material in a topic of another name."
        )
    if _KEY.fullmatch(name):
        raise NotPermitted(f"Names like {name!r} are kept for courses. Choose another.")


def _entries(conn: Connection) -> dict[str, Entry]:
    """By every name that reaches them. Own topics choose first, then courses as enrolled."""
    stored = set(reading.names(conn))
    entries = {name: Entry(name, name) for name in stored if not _KEY.fullmatch(name)}
    streams = [each for each in followed(conn, writable=False) if key_of(each) in stored]
    for stream in streams:
        if parts := split_stream(stream):
            teacher, topic = parts
            # One course cannot pass for another by having its full name as a topic's.
            short = [] if topic in streams or _KEY.fullmatch(topic) else [topic]
            choices = [*short, stream, key_of(stream)]
            free = [name for name in choices if name not in entries and len(name) <= MAX_NAME_CHARS]
            entries |= dict.fromkeys(free, Entry(free[0], key_of(stream), teacher))
    return entries
