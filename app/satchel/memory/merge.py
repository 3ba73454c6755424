"""Turning memory ops into rows and index entries, to the same result in any order of arrival."""

import json
import shutil
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlalchemy import Connection

from satchel import search as retrieval
from satchel.driver import run
from satchel.memory import changes, facts, generations
from satchel.memory.inputs import entity_key
from satchel.memory.search import graphs_folder
from satchel.memory.sql import EACH, listed
from satchel.store.changes import rank, readable
from satchel.store.database import Database, note_erasure
from satchel.store.tables import storable
from satchel_sync import Op

_ADD_FACT = """
INSERT OR IGNORE INTO memory_fact (uid, db, rank, local_only, revises, root, recorded_at,
    valid_from, state, entity_key, entity, tags, details, checksum, text)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'open', ?, ?, ?, ?, ?, ?)
"""
_ADD_LINK = """
INSERT INTO memory_link (db, rank, local_only, src_key, dst_key, src, rel, dst, opens, at, fact)
VALUES (:db, :rank, :local_only, :src_key, :dst_key, :src, :rel, :dst, :opens, :at, :fact)
"""
_SET_LISTING = """
INSERT INTO memory_listing (db, rank, description, tags, owner)
VALUES (:db, :rank, :description, :tags, :owner)
ON CONFLICT (db) DO UPDATE
SET (rank, description, tags, owner) = (:rank, :description, :tags, :owner) WHERE :rank > rank
"""
_APPLY_MARKS = f"""
UPDATE memory_fact AS f SET
    valid_to = (SELECT max(min(at), f.valid_from) FROM memory_mark
                WHERE uid = f.uid AND kind = '{changes.CLOSE}'),
    state = iif((uid, '{changes.FORGET}') IN (SELECT uid, kind FROM memory_mark WHERE uid = f.uid),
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


class MemoryMerger:
    """The `Applier` of the memory tables.

    Where a line of revisions has several open ends, the one with the highest rank is current and
    the others are in conflict with it.
    """

    kinds = frozenset(changes.BODIES)

    def __init__(
        self,
        db: Database,
        on_index: Callable[[], None],
        on_forget: Callable[[], None] = lambda: None,
    ) -> None:
        self._db = db
        self._on_index = on_index
        self._on_forget = on_forget

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        fresh: dict[str, list[retrieval.Document]] = {}
        touched = []
        for op, body in readable(ops, changes.BODIES):
            body.setdefault("local_only", False)
            if op.kind == changes.LINK:
                _keep_link(conn, op, body)
            elif op.kind == changes.LISTING:
                _keep_listing(conn, op, body)
            elif op.kind != changes.FACT:
                mark = (op.scope, op.kind, body["at"])
                run(conn, "INSERT OR IGNORE INTO memory_mark VALUES (?, ?, ?)", mark)
                touched.append(op.scope)
            elif _keep_fact(conn, op, body):
                document = facts.document(op.scope, body.get("entity"), body["text"])
                fresh.setdefault(body["db"], []).append(document)
                touched.append(op.scope)
            if op.kind == changes.FORGET:
                self._db.after_commit(self._on_forget)
        run(conn, _APPLY_MARKS, [listed(touched)])
        _choose_current(conn, _roots(conn, touched))
        for db, documents in fresh.items():
            retrieval.add(conn, facts.collection(db), documents)
            self._db.after_commit(self._on_index)

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        doomed = [listed(scopes)]
        run(conn, f"DELETE FROM memory_mark WHERE uid IN {EACH}", doomed)
        held = run(conn, f"SELECT db, uid FROM memory_fact WHERE uid IN {EACH}", doomed).fetchall()
        if not held:
            return
        roots = _roots(conn, scopes)
        run(conn, f"DELETE FROM memory_fact WHERE uid IN {EACH}", doomed)
        _choose_current(conn, roots)
        for db in {db for db, _ in held}:
            retrieval.remove(conn, facts.collection(db), (uid for of, uid in held if of == db))
        note_erasure(conn)
        generations.note_purge(self._db)
        self._db.after_commit(self._on_forget)
        self._db.after_commit(self._drop_copies)

    def _drop_copies(self) -> None:
        shutil.rmtree(graphs_folder(self._db.path), ignore_errors=True)
        generations.replace_all(self._db)


def _keep_fact(conn: Connection, op: Op, body: dict[str, Any]) -> bool:
    text, entity = body["text"], body.get("entity")
    tags, details = json.dumps(body.get("tags") or []), json.dumps(body.get("metadata") or {})
    origin = (op.scope, body["db"], rank(op), body["local_only"])
    line = (body.get("revises"), body.get("root"), body["at"], body["valid_from"])
    content = (entity, tags, details, facts.checksum(text, entity, tags, details), storable(text))
    values = (*origin, *line, entity and entity_key(entity), *content)
    return run(conn, _ADD_FACT, values).rowcount > 0


def _keep_link(conn: Connection, op: Op, body: dict[str, Any]) -> None:
    keys = {"src_key": entity_key(body["src"]), "dst_key": entity_key(body["dst"])}
    order = "" if body["local_only"] else rank(op)  # without a counter, their rows order them
    run(conn, _ADD_LINK, {"fact": None, **body, **keys, "rank": order})


def _keep_listing(conn: Connection, op: Op, body: dict[str, Any]) -> None:
    run(conn, _SET_LISTING, body | {"rank": rank(op), "tags": json.dumps(body["tags"])})


def _roots(conn: Connection, uids: Iterable[str]) -> set[str]:
    rows = run(conn, f"SELECT root FROM memory_fact WHERE uid IN {EACH}", [listed(uids)])
    return {root for (root,) in rows if root}


def _choose_current(conn: Connection, roots: set[str]) -> None:
    if roots:
        run(conn, _CHOOSE_CURRENT, [listed(roots)])
