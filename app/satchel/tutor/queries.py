"""The tutor's SQL: topics, and attempts."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Select, delete, func, union
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import SQLModel, col, select

from satchel.documents import Passage
from satchel.prompt.material import Chunk
from satchel.store.queries import each, load
from satchel.tutor.records import Source
from satchel.tutor.tables import AttemptRow, DescriptionRow, PartRow, PassageRow, SourceRow

_IN_ORDER = (col(PassageRow.part), col(PassageRow.position))
_CHUNKS = select(PassageRow, SourceRow.name).join(
    SourceRow, col(SourceRow.scope) == PassageRow.scope
)


def add(conn: Connection, table: type[SQLModel], *rows: Mapping[str, Any]) -> bool:
    """Says whether any of the rows was new."""
    return bool(rows and conn.execute(insert(table).on_conflict_do_nothing(), rows).rowcount)


def delete_scopes(
    conn: Connection,
    table: type[PartRow | PassageRow | DescriptionRow | AttemptRow],
    scopes: Sequence[str],
) -> None:
    conn.execute(delete(table).where(col(table.scope).in_(each(scopes))))


# Topics


def topic_names(conn: Connection) -> set[str]:
    return set(conn.scalars(union(select(SourceRow.topic), select(DescriptionRow.topic))))


def descriptions(conn: Connection, topic: str) -> dict[str, Any]:
    """The winning title and rubric, by the kind of their op."""
    query = select(DescriptionRow.key, DescriptionRow.value).filter_by(topic=topic)
    return {
        key: json.loads(text) for key, text in conn.execute(query.order_by(DescriptionRow.rank))
    }


def description_scopes(conn: Connection, **match: str) -> list[str]:
    return list(conn.scalars(select(DescriptionRow.scope).filter_by(**match)))


def sources(conn: Connection, topic: str) -> tuple[Source, ...]:
    query = select(SourceRow.name, SourceRow.chunks, SourceRow.digest).filter_by(topic=topic)
    return tuple(Source(*row) for row in conn.execute(query.order_by(SourceRow.name)))


def source(conn: Connection, topic: str, name: str) -> SourceRow | None:
    return next(iter(load(conn, select(SourceRow).filter_by(topic=topic, name=name))), None)


def source_texts(conn: Connection, topic: str) -> Iterator[tuple[SourceRow, list[Passage]]]:
    for row in load(conn, select(SourceRow).filter_by(topic=topic).order_by(SourceRow.name)):
        yield row, [passage for _, passage in passages(conn, row.scope)]


def delete_source(conn: Connection, topic: str, name: str) -> None:
    conn.execute(delete(SourceRow).filter_by(topic=topic, name=name))


def version_scopes(conn: Connection, **match: str) -> list[str]:
    return list(conn.scalars(select(PartRow.scope).filter_by(**match).distinct()))


def sources_in(conn: Connection, scopes: Sequence[str]) -> list[tuple[str, str]]:
    """The topic and name of each source that has a version among these."""
    query = select(PartRow.topic, PartRow.source).where(col(PartRow.scope).in_(each(scopes)))
    return [(topic, name) for topic, name in conn.execute(query)]


def winning_version(conn: Connection, topic: str, source: str) -> tuple[str | None, str | None]:
    """The scope and origin of the complete version with the highest rank."""
    found = conn.execute(
        select(PartRow.scope, func.max(PartRow.origin))
        .where(PartRow.topic == topic, PartRow.source == source)
        .group_by(PartRow.scope)
        .having(func.count() == func.max(PartRow.parts))
        .order_by(func.max(PartRow.rank).desc())
    ).first()
    return (found[0], found[1]) if found else (None, None)


def passages(conn: Connection, scope: str | None) -> list[tuple[str, Passage]]:
    """One version of a source in reading order, each passage with its chunk's id."""
    rows = conn.execute(select(PassageRow).filter_by(scope=scope).order_by(*_IN_ORDER))
    return [(row.id, Passage(row.text, row.page, row.heading)) for row in rows]


def chunk_ids_only_in(conn: Connection, scopes: Sequence[str]) -> set[str]:
    inside = col(PassageRow.scope).in_(each(scopes))
    ids = set(conn.scalars(select(PassageRow.id).where(inside)))
    elsewhere = select(PassageRow.id).where(col(PassageRow.id).in_(each(ids)), ~inside)
    return ids.difference(conn.scalars(elsewhere))


def chunks(conn: Connection, topic: str, start: int, limit: int) -> list[Chunk]:
    """In reading order, source by source."""
    query = _CHUNKS.where(SourceRow.topic == topic).order_by(SourceRow.name, *_IN_ORDER)
    return list(_chunks(conn, query.offset(start).limit(limit)).values())


def resolve(conn: Connection, topic: str, ids: Sequence[str]) -> list[Chunk]:
    """Those of these chunks that are in force, in the order given."""
    # Concatenation keeps SQLite from starting at the topic and scanning all its passages.
    in_topic = col(SourceRow.topic).concat("") == topic
    found = _chunks(conn, _CHUNKS.where(col(PassageRow.id).in_(each(ids)), in_topic))
    return [found[id] for id in ids if id in found]


def _chunks(conn: Connection, query: Select[PassageRow, str]) -> dict[str, Chunk]:
    found = {}
    for row in conn.execute(query):
        location = ", ".join(filter(None, [row.page and f"p. {row.page}", row.heading]))
        found[row.id] = Chunk(row.id, row.text, row.name, location)
    return found


# Attempts


def attempt_rows(conn: Connection, topic: str) -> list[AttemptRow]:
    """Attempts and overrides alike, oldest first."""
    query = select(AttemptRow).filter_by(topic=topic)
    return load(conn, query.order_by(col(AttemptRow.counter), AttemptRow.id))


def attempted_topics(conn: Connection, **match: str) -> list[str]:
    return list(conn.scalars(select(AttemptRow.topic).filter_by(**match).distinct()))
