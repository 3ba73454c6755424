"""Reading the topic tables."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row

from satchel.prompt.material import Chunk
from satchel.documents import Passage
from satchel.tutor.topics import ops
from satchel.tutor.topics.records import Source, Topic

_CHUNK = "SELECT p.id, p.text, s.name, p.page, p.heading"
_IN_ORDER = f"""
{_CHUNK} FROM topic_source s JOIN topic_passage p USING (scope) WHERE s.topic = ?
ORDER BY s.name, p.part, p.position LIMIT ? OFFSET ?
"""
_BY_ID = f"""
{_CHUNK} FROM topic_passage p CROSS JOIN topic_source s USING (scope)
WHERE p.id IN (SELECT value FROM json_each(?)) AND +s.topic = ?
"""
_CITING_ERASED = """
SELECT DISTINCT m.scope FROM message m, json_each(m.reply, '$.chunk_ids') cited
WHERE instr(m.reply, '"chunk_ids"') AND cited.value NOT IN (SELECT id FROM topic_passage)
"""


def names(conn: Connection) -> list[str]:
    query = "SELECT topic FROM topic_source UNION SELECT topic FROM topic_field ORDER BY 1"
    return list(conn.exec_driver_sql(query).scalars())


def topic(conn: Connection, name: str) -> Topic | None:
    query = "SELECT name, chunks, digest FROM topic_source WHERE topic = ? ORDER BY name"
    held = tuple(Source(*row) for row in conn.exec_driver_sql(query, (name,)))
    query = "SELECT key, value FROM topic_field WHERE topic = ? ORDER BY rank"
    described = {key: json.loads(value) for key, value in conn.exec_driver_sql(query, (name,))}
    if not held and not described:
        return None
    title, rubric = described.get(ops.TITLE, name), tuple(described.get(ops.RUBRIC, ()))
    version = ops.fingerprint([title, rubric, [[each.name, each.digest] for each in held]])
    return Topic(name=name, title=title, rubric=rubric, sources=held, version=version)


def sources(conn: Connection, topic: str) -> Iterator[tuple[str, str | None, list[Passage]]]:
    """The name, origin and passages of each source that is in force."""
    query = "SELECT name, origin, scope FROM topic_source WHERE topic = ? ORDER BY name"
    for name, origin, scope in conn.exec_driver_sql(query, (topic,)).all():
        yield name, origin, [passage for _, passage in passages(conn, scope)]


def passages(conn: Connection, scope: str | None) -> list[tuple[str, Passage]]:
    """One version of a source in reading order, each passage with its chunk's id."""
    rows = conn.exec_driver_sql(
        "SELECT id, text, page, heading FROM topic_passage WHERE scope = ? ORDER BY part, position",
        (scope,),
    )
    return [(id, Passage(text, page, heading)) for id, text, page, heading in rows]


def chunks(conn: Connection, topic: str, *, start: int = 0, limit: int = -1) -> list[Chunk]:
    """In reading order, source by source."""
    rows = conn.exec_driver_sql(_IN_ORDER, (topic, limit, start))
    return list({row.id: _chunk(row) for row in rows}.values())


def resolve(conn: Connection, topic: str, ids: Sequence[str]) -> list[Chunk]:
    """Those of these chunks that are in force, in the order given."""
    rows = conn.exec_driver_sql(_BY_ID, (json.dumps(list(ids)), topic))
    found = {row.id: _chunk(row) for row in rows}
    return [found[id] for id in ids if id in found]


def scopes_citing_erased(conn: Connection) -> list[str]:
    """The sessions whose KV caches may hold a passage that is gone."""
    return list(conn.exec_driver_sql(_CITING_ERASED).scalars())


def _chunk(row: Row[*tuple[Any, ...]]) -> Chunk:
    id, text, source, page, heading = row
    return Chunk(id, text, source, ", ".join(filter(None, [page and f"p. {page}", heading])))
