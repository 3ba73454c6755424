"""Reading facts, and how each appears in the search index."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from satchel.driver import run
from satchel.base.errors import NotFound
from satchel.memory import inputs
from satchel.memory.records import Fact
from satchel.memory.sql import EACH, listed
from satchel.memory.times import to_datetime
from satchel.search import Document
from satchel.store.tables import as_text

_SELECT = """
SELECT number, uid, text, entity, tags, details, recorded_at, valid_from, valid_to, state,
    (SELECT number FROM memory_fact WHERE uid = f.revises),
    (SELECT group_concat(number) FROM memory_fact
     WHERE root = f.root AND number != f.number
        AND state IN ('open', 'conflict') AND f.state IN ('open', 'conflict')),
    local_only
FROM memory_fact f WHERE
"""


@dataclass(frozen=True, slots=True)
class Filter:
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


def documents(conn: Connection, db: str) -> list[Document]:
    rows = run(conn, "SELECT uid, entity, text FROM memory_fact WHERE db = ? ORDER BY number", [db])
    return [document(uid, entity, as_text(text)) for uid, entity, text in rows]


def checksum(text: str, entity: str | None, tags: str, details: str) -> int:
    return zlib.crc32(f"{text}\0{entity}\0{tags}\0{details}".encode(errors="surrogatepass"))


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


def history(conn: Connection, db: str) -> Iterator[Fact]:
    return _select(conn, "+db = ? AND state != 'forgotten' ORDER BY number", [db])


def entity_keys(conn: Connection, uids: Iterable[str]) -> dict[str, str | None]:
    query = f"SELECT uid, entity_key FROM memory_fact WHERE uid IN {EACH}"
    return dict(run(conn, query, [listed(uids)]))


def passing(conn: Connection, which: Filter, uids: Iterable[str]) -> dict[str, int]:
    """Those of these facts that pass, each with the time at which it was recorded."""
    return _passing(conn, which, f"uid IN {EACH} AND +db = ?", [listed(uids), which.db], "")


def newest(conn: Connection, which: Filter, limit: int) -> dict[str, int]:
    order = f"ORDER BY recorded_at DESC, number DESC LIMIT {limit}"
    return _passing(conn, which, "db = ?", [which.db], order)


def about(conn: Connection, which: Filter, entity_key: str, limit: int) -> dict[str, int]:
    order = f"ORDER BY number DESC LIMIT {limit}"
    return _passing(conn, which, "db = ? AND entity_key = ?", [which.db, entity_key], order)


def _passing(
    conn: Connection, which: Filter, among: str, values: list[object], order: str
) -> dict[str, int]:
    tests, more = which.where()
    query = f"SELECT uid, recorded_at FROM memory_fact WHERE {among} AND {tests} {order}"
    return dict(run(conn, query, values + more))


def _select(conn: Connection, where: str, values: Sequence[object]) -> Iterator[Fact]:
    return map(_fact, run(conn, _SELECT + where, values).fetchall())


def _fact(row: Sequence[Any]) -> Fact:
    number, uid, text, entity, tags, details, recorded, start, end, state, revises, rivals = row[
        :-1
    ]
    return Fact(
        id=number,
        uid=uid,
        text=as_text(text),
        entity=entity,
        tags=json.loads(tags),
        metadata=json.loads(details),
        recorded_at=to_datetime(recorded),
        valid_from=to_datetime(start),
        valid_to=None if end is None else to_datetime(end),
        state=state,
        revises=revises,
        conflicts=sorted(map(int, rivals.split(","))) if rivals else [],
        local_only=bool(row[-1]),
    )
