"""Turning ops into rows. Own and pulled ops take the same path, in any order."""

import json
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, case, delete, func
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from satchel.store import changes, search
from satchel.store.database import Database
from satchel.store.records import Change
from satchel.store.tables import FieldRow, MessageRow, SessionRow, TrimRow, TurnRow
from satchel_sync import Op

log = logging.getLogger(__name__)

Row = dict[str, Any]

_ADD_MESSAGE = insert(MessageRow).on_conflict_do_nothing()

_field = insert(FieldRow)
_SET_FIELD = _field.on_conflict_do_update(
    index_elements=["scope", "key"],
    set_={"value": _field.excluded.value, "rank": _field.excluded.rank},
    where=_field.excluded.rank > FieldRow.rank,
)

_session = insert(SessionRow)
_new = _session.excluded
_TOUCH_SESSION = _session.on_conflict_do_update(
    index_elements=["scope"],
    set_={
        "started_at": func.min(SessionRow.started_at, _new.started_at),
        "updated_at": func.max(SessionRow.updated_at, _new.updated_at),
        "counter": func.max(SessionRow.counter, _new.counter),
        "leaf_rank": func.max(SessionRow.leaf_rank, _new.leaf_rank),
        "leaf_id": case(
            (_new.leaf_rank > SessionRow.leaf_rank, _new.leaf_id), else_=SessionRow.leaf_id
        ),
    },
)


class Merger:
    """The `Applier` of the chat tables."""

    kinds = changes.KINDS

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
        readable = []
        for op in ops:
            try:
                readable.append((op, changes.read_body(op)))
            except ValueError:
                log.warning("Skipped the damaged op %s of kind %s", op.id, op.kind)
        self.merge(conn, readable)

    def merge(
        self, conn: Connection, ops: Sequence[tuple[Op, Row]], *, local_only: bool = False
    ) -> None:
        messages = [_message_row(op, body) for op, body in ops if op.kind == changes.MESSAGE]
        fields = [_field_row(op, body) for op, body in ops if op.kind == changes.FIELD]
        sessions = [_session_row(op, body, local_only) for op, body in ops]
        for statement, rows in (
            (_ADD_MESSAGE, messages),
            (_SET_FIELD, fields),
            (_TOUCH_SESSION, sessions),
        ):
            if rows:
                conn.execute(statement, rows)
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
        "content": body.get("content"),
        "status": body.get("status", "complete"),
        "created_at": body["at"],
        "extra": json.dumps(body["extra"]) if "extra" in body else None,
        "reply": json.dumps(body["reply"]) if "reply" in body else None,
    }


def _field_row(op: Op, body: Row) -> Row:
    value = json.dumps(body["value"])
    return {"scope": op.scope, "key": body["key"], "value": value, "rank": changes.rank(op)}


def _session_row(op: Op, body: Row, local_only: bool) -> Row:
    moves_leaf = op.kind != changes.FIELD and not body.get("aside")
    return {
        "scope": op.scope,
        "id": body["session"],
        "local_only": local_only,
        "started_at": body["at"],
        "updated_at": body["at"],
        "counter": op.counter,
        "leaf_id": body.get("leaf", op.id) if moves_leaf else None,
        "leaf_rank": changes.rank(op) if moves_leaf else "",
    }
