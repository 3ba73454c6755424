"""Turning ops into rows. Own and pulled ops take the same path, in any order."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, delete, update
from sqlmodel import col, select

from satchel.driver import run_many
from satchel.store import changes, search, sessions
from satchel.store.database import Database
from satchel.store.records import Change
from satchel.store.tables import FieldRow, MessageRow, SessionRow, TrimRow, TurnRow, storable
from satchel_sync import Op

Row = dict[str, Any]

# Driver SQL, since these run for every change and SQLAlchemy would double their cost.
_ADD_MESSAGE = """
INSERT OR IGNORE INTO message (id, scope, session_id, counter, parent_id, depth, head_id, role,
                               content, status, created_at, extra, reply)
VALUES (:id, :scope, :session_id, :counter, :parent_id, :depth, :head_id, :role,
        :content, :status, :created_at, :extra, :reply)
"""
_SET_FIELD = """
INSERT INTO field (scope, key, value, rank) VALUES (:scope, :key, :value, :rank)
ON CONFLICT (scope, key) DO UPDATE SET value = :value, rank = :rank WHERE :rank > rank
"""
_TOUCH_SESSION = """
INSERT INTO session (scope, id, local_only, started_at, updated_at, counter, leaf_id, leaf_rank)
VALUES (:scope, :id, :local_only, :started_at, :updated_at, :counter, :leaf_id, :leaf_rank)
ON CONFLICT (scope) DO UPDATE SET
    started_at = min(started_at, :started_at),
    updated_at = max(updated_at, :updated_at),
    counter = max(counter, :counter),
    leaf_id = iif(:leaf_rank > leaf_rank, :leaf_id, leaf_id),
    leaf_rank = max(leaf_rank, :leaf_rank)
"""


class Merger:
    """The `Applier` of the chat tables."""

    kinds = frozenset(changes.BODIES)

    def __init__(
        self,
        db: Database,
        on_change: Callable[[Change], None],
        on_erase: Callable[[Sequence[str]], None],
    ) -> None:
        self._db = db
        self._on_change = on_change
        self._on_erase = on_erase

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        owed = conn.scalars(select(TurnRow.session_id).distinct()).all()
        leaves = {id: sessions.leaf_id(conn, id) for id in owed}
        self.merge(conn, list(changes.readable(ops, changes.BODIES)))
        # Only a move made on this device puts a reply aside. Another device's must not hide it.
        for id, former in leaves.items():
            waiting = (col(TurnRow.session_id) == id) & (col(TurnRow.leaf_id) == former)
            conn.execute(update(TurnRow).where(waiting).values(leaf_id=sessions.leaf_id(conn, id)))

    def merge(
        self, conn: Connection, ops: Sequence[tuple[Op, Row]], *, local_only: bool = False
    ) -> None:
        messages = [_message_row(op, body) for op, body in ops if op.kind == changes.MESSAGE]
        fields = [_field_row(op, body) for op, body in ops if op.kind == changes.FIELD]
        sessions = _session_rows(ops, local_only)
        for statement, rows in (
            (_ADD_MESSAGE, messages),
            (_SET_FIELD, fields),
            (_TOUCH_SESSION, sessions),
        ):
            if rows:
                run_many(conn, statement, rows)
        self._announce([Change(id, "updated") for id in dict.fromkeys(s["id"] for s in sessions)])

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        for scope in scopes:
            session_id = conn.scalar(select(SessionRow.id).where(SessionRow.scope == scope))
            if session_id is None:
                continue
            mine = (col(MessageRow.session_id) == session_id) & (col(MessageRow.scope) == scope)
            search.unindex(conn, conn.scalars(select(MessageRow.id).where(mine)).all())
            conn.execute(delete(MessageRow).where(mine))
            for table in (FieldRow, TurnRow, TrimRow, SessionRow):
                conn.execute(delete(table).where(col(table.scope) == scope))
            lives = conn.scalar(select(SessionRow.scope).where(SessionRow.id == session_id))
            self._announce([Change(session_id, "updated" if lives else "deleted")])
        self._db.after_commit(partial(self._on_erase, scopes))

    def _announce(self, changed: list[Change]) -> None:
        for change in changed:
            self._db.after_commit(partial(self._on_change, change))


def _message_row(op: Op, body: Row) -> Row:
    return {
        "id": op.id,
        "scope": op.scope,
        "session_id": body["session"],
        "counter": op.counter,
        "parent_id": body.get("parent"),
        "depth": body["depth"],
        "head_id": body.get("head"),
        "role": body["role"],
        "content": storable(body.get("content")),
        "status": body.get("status", "complete"),
        "created_at": body["at"],
        "extra": json.dumps(body["extra"]) if "extra" in body else None,
        "reply": json.dumps(body["reply"]) if "reply" in body else None,
    }


def _field_row(op: Op, body: Row) -> Row:
    value = json.dumps(body["value"])
    return {"scope": op.scope, "key": body["key"], "value": value, "rank": changes.rank(op)}


def _session_rows(ops: Sequence[tuple[Op, Row]], local_only: bool) -> list[Row]:
    """One for each scope, since a page may hold a thousand ops of one session."""
    by_scope: dict[str, list[tuple[Op, Row]]] = {}
    for op, body in ops:
        by_scope.setdefault(op.scope, []).append((op, body))
    return [_session_row(scope, its_own, local_only) for scope, its_own in by_scope.items()]


def _session_row(scope: str, ops: Sequence[tuple[Op, Row]], local_only: bool) -> Row:
    times = [body["at"] for _, body in ops]
    moves = [(op, body) for op, body in ops if op.kind != changes.FIELD and not body.get("aside")]
    row = {
        "scope": scope,
        "id": ops[0][1]["session"],
        "local_only": local_only,
        "started_at": min(times),
        "updated_at": max(times),
        "counter": max(op.counter for op, _ in ops),
        "leaf_id": None,
        "leaf_rank": "",
    }
    if moves:
        op, body = max(moves, key=lambda move: (move[0].counter, move[0].id))
        row |= {"leaf_id": body.get("leaf", op.id), "leaf_rank": changes.rank(op)}
    return row
