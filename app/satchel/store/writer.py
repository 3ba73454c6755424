"""Changing one session inside a transaction. Each change is stored together with its op."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, func
from sqlmodel import col, select

from satchel.base.errors import InvalidInput
from satchel.store import changes, messages, sessions
from satchel.base.limits import encode_change
from satchel.store.merge import Merger
from satchel.store.messages import Node
from satchel.store.records import Status, to_micros
from satchel.store.sessions import Generation
from satchel.store.tables import SessionRow, TurnRow
from satchel_sync import Op, Replica, new_id


class Writer:
    """The first write to an id that has no live generation mints one."""

    def __init__(
        self, conn: Connection, replica: Replica, merger: Merger, session_id: str, local_only: bool
    ) -> None:
        self.conn = conn
        self.session_id = session_id
        self._replica = replica
        self._merger = merger
        found = sessions.current(conn, session_id)
        if found and local_only and not found.local_only:
            raise InvalidInput(
                f"Session {session_id!r} is already shared with the server, and a session can be "
                "marked local-only only before its first write. Use a new id."
            )
        self.generation = found or Generation(new_id(), local_only, 0, None)
        self.leaf = messages.node(conn, session_id, self.generation.leaf_id)
        self._unmerged: list[tuple[Op, dict[str, Any]]] | None = None

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Many changes as one merge and one announcement. Reads see them only afterwards."""
        self._unmerged = []
        try:
            yield
            self._merger.merge(self.conn, self._unmerged, local_only=self.generation.local_only)
        finally:
            self._unmerged = None

    def append(
        self,
        plain: dict[str, Any],
        parent: Node | None,
        *,
        created_at: datetime | None = None,
        status: Status = "complete",
        reply: changes.ReplyDetails | None = None,
        aside: bool = False,
    ) -> Node:
        """Add a message, which becomes the active leaf unless it is `aside`."""
        extra = dict(plain)
        body: dict[str, Any] = {"role": extra.pop("role"), "depth": 0}
        if isinstance(extra.get("content"), str):
            body["content"] = extra.pop("content")
        if parent:
            body |= {"parent": parent.id, "depth": parent.depth + 1}
            if body["depth"] >= changes.HEAD_MESSAGES:
                body["head"] = parent.head_id or parent.id
        optional = {"extra": extra, "reply": reply, "aside": aside}
        body |= {key: value for key, value in optional.items() if value}
        if status != "complete":
            body["status"] = status
        op = self._write(changes.MESSAGE, body, parent, created_at)
        added = Node(op.id, op.scope, body["depth"], body.get("head"))
        if not aside:
            self.leaf = added
        return added

    def move_leaf(self, leaf: Node | None) -> None:
        if leaf != self.leaf:
            self.leaf = leaf
            self.touch()

    def touch(self, at: datetime | None = None) -> None:
        """State the active leaf. That makes this the last session changed, and dates it."""
        self._write(changes.LEAF, {"leaf": self.leaf and self.leaf.id}, self.leaf, at)

    def set_field(self, key: str, value: object, *, at: datetime | None = None) -> None:
        """Set one key, leaving the others alone. None removes it."""
        if sessions.fields(self.conn, self.session_id, key).get("") != value:
            self._write(changes.FIELD, {"key": key, "value": value}, self.leaf, at)

    def replace_thread(self, plains: Sequence[dict[str, Any]]) -> None:
        """Keep what the list shares with the thread, and branch off where it differs."""
        kept = None
        shared = 0
        thread = messages.stored_thread(self.conn, self.leaf and self.leaf.id)
        for stored, plain in zip(thread, plains, strict=False):
            # As JSON, since Python finds 1 equal to True.
            if json.dumps(stored.plain, sort_keys=True) != json.dumps(plain, sort_keys=True):
                break
            kept, shared = stored.message.id, shared + 1
        parent = messages.node(self.conn, self.session_id, kept)
        for plain in plains[shared:]:
            parent = self.append(plain, parent)
        self.move_leaf(parent)

    def _write(
        self, kind: str, body: dict[str, Any], beside: Node | None, at: datetime | None = None
    ) -> Op:
        body = {"session": self.session_id, "at": to_micros(at), **body}
        payload = encode_change(body)
        local_only = self.generation.local_only
        if local_only:
            counter = self.conn.scalar(select(func.max(SessionRow.counter))) or 0
            op = Op(
                id=new_id(),
                kind=kind,
                scope=self.generation.scope,
                counter=counter + len(self._unmerged or ()) + 1,
                payload=payload,
            )
        else:
            # A change shares the fate of the message that it builds on.
            scope = beside.scope if beside else self.generation.scope
            op = self._replica.record(self.conn, kind, scope, payload)
        # Read back from the payload, so that this device stores just what the others will.
        change = (op, json.loads(payload))
        if self._unmerged is None:
            self._merger.merge(self.conn, [change], local_only=local_only)
        else:
            self._unmerged.append(change)
        return op

    def withdraw_queued(self, question: Node | None) -> None:
        """A question that is followed up, answered or asked again is owed no reply of its own."""
        if question:
            self.conn.execute(
                delete(TurnRow).where(
                    col(TurnRow.question_id) == question.id, col(TurnRow.owner).is_(None)
                )
            )
