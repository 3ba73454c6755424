"""Looking things up in a store's topics, alike on a device and on the server.

A course is stored under a key that no topic of the learner's can have, so the two never mix.
"""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from satchel.base.errors import NotPermitted
from satchel.base.limits import MAX_NAME_CHARS
from satchel.prompt.material import Chunk
from satchel.search import Hit, Searcher
from satchel.store import Store
from satchel.tutor import queries
from satchel.tutor.records import Topic, fingerprint
from satchel.tutor.settling import collection
from satchel.tutor.steps import from_headings
from satchel.tutor.topic_ops import RUBRIC_KEY, TITLE_KEY, course_key, read_rubric
from satchel_sync import followed, split_stream

_KEY = re.compile(r"course:[0-9a-f]{24}")


class Shelved(NamedTuple):
    name: str  # the shortest that is free
    key: str
    teacher: str | None = None  # None for the account's own topic


class Library:
    """Over own topics and courses alike. A topic that does not exist is an empty one."""

    def __init__(self, store: Store, searcher: Searcher) -> None:
        self.store = store
        self._searcher = searcher

    def names(self) -> list[str]:
        with self.store.read() as conn:
            return topic_names(conn)

    def find(self, topic: str) -> Topic | None:
        with self.store.read() as conn:
            return find_topic(conn, topic)

    def chunks(self, topic: str, *, start: int = 0, limit: int = -1) -> list[Chunk]:
        with self.store.read() as conn:
            return queries.chunks(conn, look_up(conn, topic).key, start, limit)

    def resolve(self, topic: str, ids: Sequence[str]) -> list[Chunk]:
        with self.store.read() as conn:
            return queries.resolve(conn, look_up(conn, topic).key, ids)

    def search(
        self, topic: str, query: str, k: int, *, ignoring: Set[str] = frozenset()
    ) -> list[tuple[Chunk, Hit]]:
        with self.store.read() as conn:
            key = look_up(conn, topic).key
            only = queries.in_force_while_unsettled(conn, key)
            hits = self._searcher.search(
                conn, collection(key), query, k, ignoring=ignoring, only=only
            )
            chunks = queries.resolve(conn, key, [hit.key for hit in hits])
        by_id = {hit.key: hit for hit in hits}
        return [(replace(each, score=by_id[each.id].score), by_id[each.id]) for each in chunks]


def topic_names(conn: Connection) -> list[str]:
    return sorted({each.name for each in _shelves(conn).values()})


def find_topic(conn: Connection, topic: str) -> Topic | None:
    name, key, teacher = look_up(conn, topic)
    sources, described = queries.sources(conn, key), queries.descriptions(conn, key)
    if not sources and not described:
        return None
    title, steps = described.get(TITLE_KEY, key), read_rubric(described.get(RUBRIC_KEY, ()))
    rubric = tuple(step.text for step in steps)
    version = fingerprint([title, rubric, [[each.name, each.digest] for each in sources]])
    return Topic(
        name=name,
        title=title,
        rubric=rubric,
        sources=tuple(sources),
        version=version,
        teacher=teacher,
        steps=steps or from_headings(tuple(sources.values())),
    )


def name_of(conn: Connection, key: str) -> str:
    """What the topic is called that the tables know by this key."""
    if not _KEY.fullmatch(key):
        return key
    return next((each.name for each in _shelves(conn).values() if each.key == key), key)


def names_of(conn: Connection, name: str) -> list[str]:
    """Every name that reaches the same topic: a course has a short one and a full one."""
    if not (shelved := look_up(conn, name)).teacher:
        return [name]
    return [each for each, other in _shelves(conn).items() if other == shelved]


def check_own(conn: Connection, name: str) -> None:
    if teacher := look_up(conn, name).teacher:
        raise NotPermitted(
            f"{name!r} is a course, which only its teacher {teacher} can change or publish. "
            "Keep your own material in a topic of another name."
        )
    if _KEY.fullmatch(name):
        raise NotPermitted(f"Names like {name!r} are kept for courses. Choose another.")


def look_up(conn: Connection, name: str) -> Shelved:
    """A name that nothing has yet stands for a topic of the account's own."""
    enrolled = followed(conn, writable=False)
    return (_shelves(conn).get(name) if enrolled else None) or Shelved(name, name)


def _shelves(conn: Connection) -> dict[str, Shelved]:
    """By every name that reaches them. Own topics choose first, then courses as enrolled."""
    stored = queries.topic_names(conn)
    entries = {name: Shelved(name, name) for name in stored if not _KEY.fullmatch(name)}
    streams = [each for each in followed(conn, writable=False) if course_key(each) in stored]
    for stream in streams:
        if parts := split_stream(stream):
            teacher, topic = parts
            # One course cannot pass for another by having its full name as a topic's.
            short = [] if topic in streams or _KEY.fullmatch(topic) else [topic]
            choices = [*short, stream, course_key(stream)]
            free = [name for name in choices if name not in entries and len(name) <= MAX_NAME_CHARS]
            entries |= dict.fromkeys(free, Shelved(free[0], course_key(stream), teacher))
    return entries
