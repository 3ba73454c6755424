"""Turning topic ops into rows and index entries, to the same result in any order of arrival."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, delete, func
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from satchel import search as retrieval
from satchel.store.changes import rank, readable
from satchel.store.database import Database
from satchel.documents import Passage
from satchel.tutor.topics import reading
from satchel.tutor.topics.ops import BODIES, KINDS, SOURCE, chunk_id, digest
from satchel.tutor.topics.tables import DescriptionRow, PartRow, PassageRow, SourceRow
from satchel_sync import Op


def collection(topic: str) -> str:
    return f"topic:{topic}"


class TopicMerger:
    """The `Applier` of the topic tables.

    Of the complete versions of a source, the one with the highest rank is in force. One that lost
    to a concurrent change stays hidden until the source is next replaced or removed.
    """

    kinds = KINDS

    def __init__(
        self, db: Database, on_index: Callable[[], None], on_withdraw: Callable[[], None]
    ) -> None:
        self._db = db
        self._on_index = on_index
        self._on_withdraw = on_withdraw

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        touched = []
        for op, body in readable(ops, BODIES):
            if op.kind == SOURCE:
                _keep_part(conn, op, body)
                touched.append((body["topic"], body["source"]))
            else:
                _keep_description(conn, op, body)
        _settle(conn, touched)
        self._db.after_commit(self._on_index)

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        doomed = col(PartRow.scope).in_(scopes)
        touched = conn.execute(select(PartRow.topic, PartRow.source).where(doomed)).all()
        conn.execute(delete(PartRow).where(doomed))
        _settle(conn, ((topic, source) for topic, source in touched))
        for table in (PassageRow, DescriptionRow):
            conn.execute(delete(table).where(col(table.scope).in_(scopes)))
        self._db.after_commit(self._on_index)  # a version that had lost may be in force now
        if touched:
            self._db.after_commit(self._on_withdraw)


def _keep_part(conn: Connection, op: Op, body: dict[str, Any]) -> None:
    place = {"scope": op.scope, "part": body["part"]}
    part = {key: body[key] for key in ("parts", "topic", "source", "origin")}
    kept = conn.execute(
        insert(PartRow).on_conflict_do_nothing(), {**place, **part, "rank": rank(op)}
    )
    if not kept.rowcount or not body["passages"]:
        return
    rows = []
    for position, each in enumerate(body["passages"]):
        fields = {"page": None, "heading": "", **each}
        id = chunk_id(body["source"], Passage(**fields))
        rows.append({**place, **fields, "position": position, "id": id})
    conn.execute(insert(PassageRow), rows)


def _keep_description(conn: Connection, op: Op, body: dict[str, Any]) -> None:
    row = {"rank": rank(op), "scope": op.scope, "topic": body["topic"], "key": op.kind}
    statement = insert(DescriptionRow).on_conflict_do_nothing()
    conn.execute(statement, {**row, "value": json.dumps(body["value"])})


def _settle(conn: Connection, sources: Iterable[tuple[str, str]]) -> None:
    """Put the right version of each source in force. Unchanged chunks keep their vectors."""
    stale: dict[str, set[str]] = {}
    for topic, name in dict.fromkeys(sources):
        this = (col(SourceRow.topic) == topic) & (col(SourceRow.name) == name)
        former = conn.scalar(select(SourceRow.scope).where(this))
        scope, origin = _winner(conn, topic, name)
        if scope == former:
            continue
        before, after = dict(reading.passages(conn, former)), reading.passages(conn, scope)
        chunks = dict(after)
        conn.execute(delete(SourceRow).where(this))
        if scope:
            content = digest(passage for _, passage in after)
            row = {"topic": topic, "name": name, "scope": scope, "origin": origin}
            conn.execute(insert(SourceRow), {**row, "digest": content, "chunks": len(chunks)})
        fresh = (_document(id, each) for id, each in chunks.items() if id not in before)
        retrieval.add(conn, collection(topic), fresh)
        stale.setdefault(topic, set()).update(before.keys() - chunks.keys())
    for topic, ids in stale.items():
        retrieval.remove(conn, collection(topic), ids)


def _winner(conn: Connection, topic: str, source: str) -> tuple[str | None, str | None]:
    """The scope and origin of the version that should be in force."""
    found = conn.execute(
        select(PartRow.scope, func.max(PartRow.origin))
        .where(PartRow.topic == topic, PartRow.source == source)
        .group_by(PartRow.scope)
        .having(func.count() == func.max(PartRow.parts))
        .order_by(func.max(PartRow.rank).desc())
    ).first()
    return (found[0], found[1]) if found else (None, None)


def _document(id: str, passage: Passage) -> retrieval.Document:
    text = f"{passage.heading}\n{passage.text}" if passage.heading else passage.text
    return retrieval.Document(id, text)
