"""The SQL of topics."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Select, delete, func, union
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import SQLModel, col, select

from satchel.documents import Passage
from satchel.documents.locations import location_of
from satchel.prompt.material import Chunk
from satchel.store.queries import each, load, run, run_many
from satchel.tutor.records import Source
from satchel.tutor.tables import (
    DescriptionRow,
    DraftRow,
    PartRow,
    PassageRow,
    SourceRow,
    UnsettledRow,
)

_ADD_PASSAGE = """
INSERT OR IGNORE INTO topic_passage (scope, part, position, id, text, page, heading)
VALUES (?, ?, ?, ?, ?, ?, ?)
"""
_IN_ORDER = (col(PassageRow.part), col(PassageRow.position))
_CHUNKS = select(PassageRow, SourceRow.name).join(
    SourceRow, col(SourceRow.scope) == PassageRow.scope
)


def add(conn: Connection, table: type[SQLModel], *rows: Mapping[str, Any]) -> bool:
    """Says whether any of the rows was new."""
    return bool(rows and conn.execute(insert(table).on_conflict_do_nothing(), rows).rowcount)


def delete_scopes(conn: Connection, table: Any, scopes: Sequence[str]) -> bool:
    """Says whether there were any such rows."""
    return bool(conn.execute(delete(table).where(col(table.scope).in_(each(scopes)))).rowcount)


def topic_names(conn: Connection) -> set[str]:
    return set(conn.scalars(union(select(SourceRow.topic), select(DescriptionRow.topic))))


def descriptions(conn: Connection, topic: str) -> dict[str, Any]:
    """The winning title and rubric. On the driver, like `sources`: each attempt asks for both."""
    query = "SELECT key, value FROM topic_field WHERE topic = ? ORDER BY rank"
    return {key: json.loads(text) for key, text in run(conn, query, [topic])}


def description_scopes(conn: Connection, **match: str) -> list[str]:
    return list(conn.scalars(select(DescriptionRow.scope).filter_by(**match)))


def sources(conn: Connection, topic: str) -> dict[Source, tuple[str, ...]]:
    """Each with its headings."""
    query = "SELECT name, chunks, digest, headings FROM topic_source WHERE topic = ? ORDER BY name"
    return {Source(*row[:-1]): tuple(json.loads(row[-1])) for row in run(conn, query, [topic])}


def mentions(conn: Connection, topic: str, phrase: str) -> bool:
    """Whether any of the topic's passages holds the phrase, in whichever case of ASCII letters."""
    query = """
        SELECT 1 FROM topic_source s JOIN topic_passage p USING (scope)
        WHERE s.topic = ? AND instr(lower(p.text), lower(?)) LIMIT 1"""
    return bool(run(conn, query, [topic, phrase]).fetchall())


def source(conn: Connection, topic: str, name: str) -> SourceRow | None:
    return next(iter(load(conn, select(SourceRow).filter_by(topic=topic, name=name))), None)


def source_texts(conn: Connection, topic: str) -> Iterator[tuple[SourceRow, list[Passage]]]:
    for row in load(conn, select(SourceRow).filter_by(topic=topic).order_by(SourceRow.name)):
        yield row, [passage for _, passage in passages(conn, row.scope)]


def add_passages(
    conn: Connection, scope: str, part: int, chunks: Iterable[tuple[str, Passage]]
) -> None:
    """On the driver, since a pulled page brings a thousand of them under the write lock."""
    rows = ((scope, part, n, id, p.text, p.page, p.heading) for n, (id, p) in enumerate(chunks))
    run_many(conn, _ADD_PASSAGE, rows)


def delete_source(conn: Connection, topic: str, name: str) -> None:
    conn.execute(delete(SourceRow).filter_by(topic=topic, name=name))


def version_scopes(conn: Connection, **match: str) -> list[str]:
    return list(conn.scalars(select(PartRow.scope).filter_by(**match).distinct()))


def versions_among(conn: Connection, scopes: Sequence[str]) -> list[dict[str, str]]:
    """The topic, source and scope of each."""
    query = select(PartRow.topic, PartRow.source, PartRow.scope).distinct()
    return [
        row._asdict() for row in conn.execute(query.where(col(PartRow.scope).in_(each(scopes))))
    ]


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


def passages_by_id(conn: Connection, ids: Sequence[str]) -> dict[str, Passage]:
    rows = conn.execute(select(PassageRow).where(col(PassageRow.id).in_(each(ids))))
    return {row.id: Passage(row.text, row.page, row.heading) for row in rows}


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
        location = location_of(row.name, row.page, row.heading)
        found[row.id] = Chunk(row.id, row.text, row.name, location)
    return found


# Settling


def has_chores(conn: Connection) -> bool:
    """On the driver, since a process that works in the background keeps asking."""
    query = "SELECT EXISTS (SELECT 1 FROM topic_unsettled) OR EXISTS (SELECT 1 FROM topic_draft)"
    return bool(run(conn, query).fetchone()[0])


def drafts(conn: Connection) -> list[tuple[str, str]]:
    return [(row.scope, row.stream) for row in conn.execute(select(DraftRow))]


def unsettled(conn: Connection) -> tuple[int, list[tuple[str, str]], list[str]]:
    """The last number, each topic and source, and the scopes that were erased."""
    alive = select(PartRow.scope).where(PartRow.scope == UnsettledRow.scope).exists()
    rows = conn.execute(select(UnsettledRow, alive.label("alive"))).all()
    return (
        max((row.number for row in rows), default=0),
        list(dict.fromkeys((row.topic, row.source) for row in rows)),
        [row.scope for row in rows if not row.alive],
    )


def mark_settled(conn: Connection, through: int) -> None:
    conn.execute(delete(UnsettledRow).where(col(UnsettledRow.number) <= through))


def known_versions(conn: Connection, topic: str, source: str) -> set[str]:
    """With those that are erased but not yet cleared away."""
    waiting = select(UnsettledRow.scope).filter_by(topic=topic, source=source)
    return {*conn.scalars(waiting), *version_scopes(conn, topic=topic, source=source)}


def in_force_while_unsettled(conn: Connection, topic: str) -> set[str] | None:
    """The ids of the chunks in force, or None where the index holds just those."""
    if not run(conn, "SELECT 1 FROM topic_unsettled WHERE topic = ? LIMIT 1", [topic]).fetchall():
        return None
    scopes = select(SourceRow.scope).filter_by(topic=topic)
    return set(conn.scalars(select(PassageRow.id).where(col(PassageRow.scope).in_(scopes))))


def chunk_sizes(conn: Connection, scopes: Iterable[str]) -> dict[str, int]:
    """In reading order, which is that of their entries in the index."""
    query = select(PassageRow.id, func.length(PassageRow.text))
    query = query.where(col(PassageRow.scope).in_(each(scopes)))
    return dict(iter(conn.execute(query.order_by(PassageRow.scope, *_IN_ORDER))))


def part_sizes(conn: Connection, scopes: Iterable[str]) -> dict[tuple[str, int], int]:
    query = select(PassageRow.scope, PassageRow.part, func.sum(func.length(PassageRow.text)))
    query = query.where(col(PassageRow.scope).in_(each(scopes)))
    rows = conn.execute(query.group_by(PassageRow.scope, col(PassageRow.part)))
    return {(scope, part): size for scope, part, size in rows}


def delete_passages(conn: Connection, parts: Iterable[tuple[str, int]]) -> None:
    """Unless the part is back, as when a learner is enrolled again."""
    for scope, part in parts:
        back = select(PartRow.scope).filter_by(scope=scope, part=part).exists()
        conn.execute(delete(PassageRow).filter_by(scope=scope, part=part).where(~back))
