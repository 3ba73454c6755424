"""Changing one memory inside a transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.base.times import to_millis
from satchel.memory import ops, queries
from satchel.memory.inputs import NewFact
from satchel.memory.records import Fact
from satchel.store import NewOp, OpKind, Store, Transaction
from satchel_sync import new_id


@contextmanager
def edit(store: Store, db: str) -> Iterator["MemoryEditor"]:
    with store.transaction() as transaction:
        yield MemoryEditor(transaction, db)


class MemoryEditor:
    def __init__(self, transaction: Transaction, db: str) -> None:
        self.db = db
        self.now = to_millis()
        self._transaction = transaction

    @property
    def conn(self) -> Connection:
        return self._transaction.conn

    def add(
        self,
        draft: NewFact,
        local_only: bool,
        *,
        revises: str | None = None,
        recorded_at: int | None = None,
        uid: str | None = None,
    ) -> str:
        """Returns the fact's global id."""
        uid = uid or new_id()
        start = self.now if draft.valid_from is None else draft.valid_from
        optional = {"entity": draft.entity, "tags": draft.tags, "metadata": draft.metadata}
        body: dict[str, Any] = {key: value for key, value in optional.items() if value}
        if revises:
            body |= {"revises": revises, "root": queries.root_of(self.conn, revises)}
        body |= {"text": draft.text, "valid_from": start}
        self._record(ops.FACT, uid, body, local_only, recorded_at)
        for rel, entity in draft.links:
            self.link(str(draft.entity), rel, entity, local_only, at=start, fact=uid)
        return uid

    def revise(self, fact: Fact, draft: NewFact) -> str:
        """Also settles a conflict, by closing every side of it."""
        if fact.state == "closed":
            raise InvalidInput(
                f"The fact with the id f{fact.id} is already revised. Revise its successor, "
                "which recall finds."
            )
        end = self.now if draft.valid_from is None else draft.valid_from
        for each in [fact, *(queries.get(self.conn, self.db, id) for id in fact.conflicts)]:
            self.close(each.uid, end, each.local_only)
        return self.add(draft, fact.local_only, revises=fact.uid)

    def close(self, uid: str, at: int, local_only: bool) -> None:
        self._record(ops.CLOSE, uid, {}, local_only, at)

    def close_if_open(self, uid: str, at: int | None) -> None:
        fact = queries.get(self.conn, self.db, uid)
        if fact.valid_to is None:
            self.close(uid, self.now if at is None else at, fact.local_only)

    def forget(self, fact: Fact) -> None:
        self._record(ops.FORGET, fact.uid, {}, fact.local_only)

    def link(
        self,
        src: str,
        rel: str,
        dst: str,
        local_only: bool,
        *,
        at: int | None = None,
        fact: str | None = None,
    ) -> bool:
        if local_only in self._open_sides(src, rel, dst):
            return False
        body = {"src": src, "rel": rel, "dst": dst, "opens": True} | (
            {"fact": fact} if fact else {}
        )
        self._record(ops.LINK, new_id(), body, local_only, at)
        return True

    def unlink(self, src: str, rel: str, dst: str, *, at: int | None = None) -> bool:
        sides = self._open_sides(src, rel, dst)
        for local_only in sides:
            body = {"src": src, "rel": rel, "dst": dst, "opens": False}
            self._record(ops.LINK, new_id(), body, local_only, at)
        return bool(sides)

    def describe(self, listing: dict[str, Any]) -> None:
        self._record(ops.LISTING, new_id(), listing, False)

    def _open_sides(self, src: str, rel: str, dst: str) -> set[bool]:
        """An edge has a synced history and a local-only one. Returns `local_only` of the open."""
        versions = queries.edges_between(self.conn, self.db, src, rel, dst)
        return {edge.local_only for edge in versions if edge.valid_to is None}

    def _record(
        self,
        kind: OpKind[Any],
        scope: str,
        body: dict[str, Any],
        local_only: bool,
        at: int | None = None,
    ) -> None:
        payload = {"db": self.db, "at": self.now if at is None else at, **body}
        self._transaction.record(NewOp(kind, scope, payload, local_only))
