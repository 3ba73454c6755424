"""The memory's SQL.

Remembering and recalling are benchmarked, and use the driver's own SQL. The rest goes through the
tables' models.
"""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, LargeBinary, Row, cast, delete, func, union
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from satchel.base.errors import NotFound
from satchel.base.times import from_millis
from satchel.memory import inputs, tables
from satchel.memory.inputs import DEFAULT_DB, entity_key
from satchel.memory.records import Edge, Fact, Listing
from satchel.memory.tables import FactRow, IdentityRow, LinkRow, ListingRow, MarkRow
from satchel.search import Document
from satchel.search import queries as index
from satchel.store.queries import EACH, each, listed, run
from satchel.store.tables import as_text, storable
from satchel_sync import OWN_STREAM

CLOSED, FORGOTTEN = "memory-close/1", "memory-forget/1"  # a mark's kind is that of its op

_SELECT = """
SELECT number, uid, text, entity, tags, details, recorded_at, valid_from, valid_to, state,
    (SELECT number FROM memory_fact WHERE uid = f.revises),
    (SELECT group_concat(number) FROM memory_fact
     WHERE root = f.root AND number != f.number
        AND state IN ('open', 'conflict') AND f.state IN ('open', 'conflict')),
    local_only
FROM memory_fact f WHERE
"""
_LINKS = """
SELECT src_key, dst_key, src, rel, dst, local_only, opens, at,
    (SELECT number FROM memory_fact WHERE uid = l.fact AND state != 'forgotten')
FROM memory_link l WHERE {} ORDER BY rank, number
"""
_ADD_FACT = """
INSERT OR IGNORE INTO memory_fact (uid, db, rank, local_only, revises, root, recorded_at,
    valid_from, state, entity_key, entity, tags, details, checksum, text)
VALUES (:uid, :db, :rank, :local_only, :revises, :root, :at,
    :valid_from, 'open', :entity_key, :entity, :tags, :details, :checksum, :text)
"""
_APPLY_MARKS = f"""
UPDATE memory_fact AS f SET
    valid_to = (SELECT max(min(at), f.valid_from) FROM memory_mark
                WHERE uid = f.uid AND kind = '{CLOSED}'),
    state = iif((uid, '{FORGOTTEN}') IN (SELECT uid, kind FROM memory_mark WHERE uid = f.uid),
                'forgotten', 'closed')
WHERE uid IN {EACH} AND EXISTS (SELECT 1 FROM memory_mark WHERE uid = f.uid)
"""
_CHOOSE_CURRENT = f"""
UPDATE memory_fact AS f SET state = iif(
    rank = (SELECT max(rank) FROM memory_fact
            WHERE root = f.root AND state IN ('open', 'conflict')),
    'open', 'conflict')
WHERE root IN {EACH} AND state IN ('open', 'conflict')
"""
# FTS5 makes its own shadow tables.
_SCHEMA = f"""
SELECT name, sql FROM live.sqlite_master WHERE sql NOTNULL AND tbl_name IN {EACH}
ORDER BY type DESC, name
"""


@dataclass(frozen=True, slots=True)
class FactFilter:
    """Which facts of a memory may be returned. Forgotten ones never are."""

    db: str
    as_of: int
    closed: bool = False
    tags: Sequence[str] = ()
    recorded: tuple[int, int] | None = None
    private: bool = True  # whether local-only facts may be
    unrevised: bool = False  # leave out even those whose successor is not yet valid

    def where(self) -> tuple[str, list[object]]:
        tests = ["state != 'forgotten' AND valid_from <= ?"]
        values: list[object] = [self.as_of]
        if not self.closed:
            tests.append("state != 'conflict' AND (valid_to IS NULL OR valid_to > ?)")
            values.append(self.as_of)
        if self.recorded:
            tests.append("recorded_at >= ? AND recorded_at < ?")
            values += self.recorded
        if not self.private:
            tests.append("NOT local_only")
        if self.unrevised:
            tests.append("state = 'open'")
        tests += ["? IN (SELECT value FROM json_each(tags))"] * len(self.tags)
        return " AND ".join(tests), [*values, *self.tags]


def collection(db: str) -> str:
    return f"memory:{db}"


def document(uid: str, entity: str | None, text: str) -> Document:
    """A fact is found by its entity's name, whether or not its text repeats that."""
    named = entity is None or entity.casefold() in text.casefold()
    return Document(uid, text if named else f"{entity}: {text}")


def checksum(text: str, entity: str | None, tags: str, details: str) -> int:
    return zlib.crc32(f"{text}\0{entity}\0{tags}\0{details}".encode(errors="surrogatepass"))


# Facts


def find(conn: Connection, db: str, id: object) -> Fact | None:
    key = inputs.check_id(id)
    column = "number" if isinstance(key, int) else "uid"
    return next(_select(conn, f"{column} = ? AND +db = ?", [key, db]), None)


def get(conn: Connection, db: str, id: object) -> Fact:
    fact = find(conn, db, id)
    if fact is None:
        raise NotFound(f"No fact has the id {id} in the memory {db}. Use an id from recall.")
    if fact.state == "forgotten":
        raise NotFound(f"The fact with the id f{fact.id} was forgotten.")
    return fact


def load(conn: Connection, uids: Iterable[str]) -> dict[str, Fact]:
    return {fact.uid: fact for fact in _select(conn, f"uid IN {EACH}", [listed(uids)])}


def scored(conn: Connection, scores: Sequence[tuple[str, float]]) -> list[Fact]:
    """One for each id and score, in that order."""
    uids = listed({uid for uid, _ in scores})
    rows = {row[1]: row for row in run(conn, f"{_SELECT} uid IN {EACH}", [uids])}
    return [_fact(rows[uid], score) for uid, score in scores]


def open_entities(conn: Connection, uids: Iterable[str]) -> dict[str, str | None]:
    """Those of these facts that are open, each with its entity."""
    query = f"SELECT uid, entity FROM memory_fact WHERE uid IN {EACH} AND state = 'open'"
    return dict(run(conn, query, [listed(uids)]))


def history(conn: Connection, db: str) -> Iterator[Fact]:
    return _select(conn, "+db = ? AND state != 'forgotten' ORDER BY number", [db])


def entity_keys(conn: Connection, uids: Iterable[str]) -> dict[str, str | None]:
    query = f"SELECT uid, entity_key FROM memory_fact WHERE uid IN {EACH}"
    return dict(run(conn, query, [listed(uids)]))


def passing(conn: Connection, which: FactFilter, uids: Iterable[str]) -> dict[str, int]:
    """Those of these facts that pass, each with the time at which it was recorded."""
    return _passing(conn, which, f"uid IN {EACH} AND +db = ?", [listed(uids), which.db], "")


def newest(conn: Connection, which: FactFilter, limit: int) -> dict[str, int]:
    order = f"ORDER BY recorded_at DESC, number DESC LIMIT {limit}"
    return _passing(conn, which, "db = ?", [which.db], order)


def about(conn: Connection, which: FactFilter, entity_key: str, limit: int) -> dict[str, int]:
    order = f"ORDER BY number DESC LIMIT {limit}"
    return _passing(conn, which, "db = ? AND entity_key = ?", [which.db, entity_key], order)


def documents(conn: Connection, db: str) -> list[Document]:
    query = select(FactRow.uid, FactRow.entity, FactRow.text).filter_by(db=db)
    return [document(*row) for row in conn.execute(query.order_by(col(FactRow.number)))]


def indexed_facts(conn: Connection, uids: Sequence[str]) -> dict[str, Document]:
    """A damaged text is read as far as it can be, since the store must still open."""
    query = select(FactRow.uid, FactRow.entity, cast(FactRow.text, LargeBinary))
    rows = conn.execute(query.where(col(FactRow.uid).in_(each(uids))))
    return {uid: document(uid, entity, raw.decode(errors="replace")) for uid, entity, raw in rows}


def handles(conn: Connection, uids: Iterable[str]) -> dict[str, int]:
    """In the order in which the facts were added."""
    query = f"SELECT uid, number FROM memory_fact WHERE uid IN {EACH} ORDER BY number"
    return dict(run(conn, query, [listed(uids)]))


def root_of(conn: Connection, uid: str) -> str:
    return conn.scalar(select(FactRow.root).filter_by(uid=uid)) or uid


def was_used(conn: Connection, uid: str) -> bool:
    """Whether a fact has this id, or had it until it was purged."""
    query = """
    SELECT 1 FROM memory_fact WHERE uid = :uid
    UNION ALL SELECT 1 FROM sync_erased WHERE stream = :stream AND scope = :uid
    """
    return bool(run(conn, query, {"uid": uid, "stream": OWN_STREAM}).fetchone())


def holds_text(conn: Connection, text: str, *, private: bool) -> bool:
    """Whether an open fact of the default memory has this very text."""
    query = select(FactRow.uid).filter_by(db=DEFAULT_DB, state="open", text=text)
    return bool(conn.scalar(query if private else query.filter_by(local_only=False)))


def forgotten(conn: Connection, db: str, *, local_only: bool) -> Sequence[str]:
    query = select(FactRow.uid).filter_by(db=db, state="forgotten", local_only=local_only)
    return conn.scalars(query).all()


def _passing(
    conn: Connection, which: FactFilter, among: str, values: list[object], order: str
) -> dict[str, int]:
    tests, more = which.where()
    query = f"SELECT uid, recorded_at FROM memory_fact WHERE {among} AND {tests} {order}"
    return dict(run(conn, query, values + more))


def _select(conn: Connection, where: str, values: Sequence[object]) -> Iterator[Fact]:
    return map(_fact, run(conn, _SELECT + where, values).fetchall())


def _fact(row: Sequence[Any], score: float | None = None) -> Fact:
    number, uid, text, entity, tags, details, recorded, start, end, state, *rest = row
    revises, rivals, local_only = rest
    recorded_at = from_millis(recorded)
    return Fact(
        id=number,
        uid=uid,
        text=as_text(text),
        entity=entity,
        tags=[] if tags == "[]" else json.loads(tags),
        metadata={} if details == "{}" else json.loads(details),
        recorded_at=recorded_at,
        valid_from=recorded_at if start == recorded else from_millis(start),
        valid_to=None if end is None else from_millis(end),
        state=state,
        revises=revises,
        conflicts=sorted(map(int, rivals.split(","))) if rivals else [],
        local_only=bool(local_only),
        score=score,
    )


# Edges


def edges(conn: Connection, db: str) -> list[Edge]:
    return _versions(conn, "db = ?", [db])


def edges_between(conn: Connection, db: str, src: str, rel: str, dst: str) -> list[Edge]:
    where = "db = ? AND src_key = ? AND rel = ? AND dst_key = ?"
    return _versions(conn, where, [db, entity_key(src), rel, entity_key(dst)])


def edges_at(conn: Connection, db: str, key: str) -> list[Edge]:
    return _versions(conn, "(db = ? AND src_key = ?) OR (db = ? AND dst_key = ?)", [db, key] * 2)


def _versions(conn: Connection, where: str, values: Sequence[object]) -> list[Edge]:
    """A link to an open edge changes nothing, nor does an unlink of a closed one."""
    versions: list[Edge] = []
    open_at: dict[tuple[object, ...], int] = {}
    for row in run(conn, _LINKS.format(where), values):
        src_key, dst_key, src, rel, dst, local_only, opens, at, fact = row
        key = (src_key, rel, dst_key, local_only)
        if opens and key not in open_at:
            open_at[key] = len(versions)
            versions.append(Edge(src, rel, dst, from_millis(at), None, fact, bool(local_only)))
        elif not opens and (place := open_at.pop(key, None)) is not None:
            edge = versions[place]
            versions[place] = replace(edge, valid_to=max(from_millis(at), edge.valid_from))
    return versions


# Applying ops


def add_fact(conn: Connection, row: dict[str, Any]) -> bool:
    sealed = checksum(row["text"], row["entity"], row["tags"], row["details"])
    stored = row | {"checksum": sealed, "text": storable(row["text"])}
    if run(conn, _ADD_FACT, stored).rowcount:
        return True
    # Two devices imported it. Which op came first must not show.
    run(conn, "UPDATE memory_fact SET rank = max(rank, :rank) WHERE uid = :uid", row)
    return False


def add_rows(
    conn: Connection, table: type[MarkRow | LinkRow], rows: Sequence[Mapping[str, Any]]
) -> None:
    conn.execute(insert(table).on_conflict_do_nothing(), rows)


def set_listing(conn: Connection, row: Mapping[str, Any]) -> None:
    newer = col(ListingRow.rank) < row["rank"]
    conn.execute(insert(ListingRow).values(row).on_conflict_do_update(set_=row, where=newer))


def settle(conn: Connection, uids: Sequence[str]) -> None:
    """Give these facts, and the others of their lines, the state that their marks add up to."""
    run(conn, _APPLY_MARKS, [listed(uids)])
    rows = run(conn, f"SELECT root FROM memory_fact WHERE uid IN {EACH}", [listed(uids)])
    if roots := {root for (root,) in rows if root}:
        run(conn, _CHOOSE_CURRENT, [listed(roots)])


def delete_facts(conn: Connection, uids: Sequence[str]) -> Sequence[Row[str, str, str, str | None]]:
    """Returns the memory, id, state and root of those that there were."""
    conn.execute(delete(MarkRow).where(col(MarkRow.uid).in_(each(uids))))
    doomed = col(FactRow.uid).in_(each(uids))
    query = select(FactRow.db, FactRow.uid, FactRow.state, FactRow.root).where(doomed)
    gone = conn.execute(query).all()
    conn.execute(delete(FactRow).where(doomed))
    run(conn, _CHOOSE_CURRENT, [listed(row.root for row in gone)])
    return gone


# Whole memories


def exists(conn: Connection, db: str) -> bool:
    uses = (select(table.db).filter_by(db=db).limit(1) for table in (FactRow, LinkRow, ListingRow))
    return db == DEFAULT_DB or any(conn.scalar(query) for query in uses)


def listings(conn: Connection) -> list[Listing]:
    """Every memory, by name."""
    names = {
        DEFAULT_DB,
        *conn.scalars(union(*(select(t.db) for t in (FactRow, LinkRow, ListingRow)))),
    }
    described = {
        row.db: (row.description, json.loads(row.tags), row.owner)
        for row in conn.execute(select(ListingRow))
    }
    return [
        Listing(db, *described.get(db, ("", [], None)), count_states(conn, db)["open"])
        for db in sorted(names)
    ]


def count_states(conn: Connection, db: str) -> Counter[str]:
    query = select(FactRow.state, func.count()).filter_by(db=db).group_by(FactRow.state)
    return Counter(dict(conn.execute(query).all()))


def count_local_only(conn: Connection) -> int:
    """In all memories."""
    query = select(func.count()).where(FactRow.local_only, FactRow.state != "forgotten")
    return conn.execute(query).scalar_one()


def count_entities(conn: Connection, db: str) -> int:
    subjects = select(FactRow.entity_key).filter_by(db=db).where(FactRow.state != "forgotten")
    ends = (select(key).filter_by(db=db) for key in (LinkRow.src_key, LinkRow.dst_key))
    return len(set(conn.scalars(union(subjects, *ends))) - {None})


def store_id(conn: Connection) -> str:
    return conn.execute(select(IdentityRow.id)).scalar_one()


def raw_facts(conn: Connection, db: str) -> Iterable[Row[*tuple[Any, ...]]]:
    """Whole rows, with `raw` for their text's bytes, and whether each has either mark."""
    marks = select(MarkRow.uid).where(MarkRow.uid == FactRow.uid)
    query = select(
        *(getattr(FactRow, name) for name in FactRow.model_fields if name != "text")
    ).add_columns(
        cast(FactRow.text, LargeBinary).label("raw"),
        marks.where(MarkRow.kind == CLOSED).exists().label("closed"),
        marks.where(MarkRow.kind == FORGOTTEN).exists().label("forgotten"),
    )
    return conn.execute(query.where(FactRow.db == db))


def raw_links(conn: Connection, db: str) -> Iterable[Row[*tuple[Any, ...]]]:
    return conn.execute(select(LinkRow).filter_by(db=db))


def file_damage(conn: Connection) -> Iterator[str]:
    for table in (*tables.NAMES, "search_entry", "search_vector"):
        findings = run(conn, f"PRAGMA integrity_check({table})")
        yield from (finding for (finding,) in findings if finding != "ok")


def copy_from(conn: Connection, store_file: Path) -> None:
    """Fill an empty database with every memory, and with an index of nothing else."""
    run(conn, "PRAGMA journal_mode = OFF")
    run(conn, "ATTACH ? AS live", [str(store_file)])
    run(conn, "BEGIN")
    for name, definition in run(conn, _SCHEMA, [listed([*tables.NAMES, *index.TABLES])]).fetchall():
        run(conn, definition)
        if name in tables.NAMES:
            run(conn, f"INSERT INTO main.{name} SELECT * FROM live.{name}")
    for db in conn.scalars(select(FactRow.db).distinct()).all():
        index.add(conn, collection(db), documents(conn, db))
    index.copy_vectors(conn)
    run(conn, "COMMIT")
