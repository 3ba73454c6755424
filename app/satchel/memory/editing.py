"""Changing one memory inside a transaction. Own changes are applied just as pulled ones are."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection

from satchel.driver import run
from satchel.base.errors import InvalidInput
from satchel.memory import changes, facts, graph, times
from satchel.memory.inputs import Draft
from satchel.memory.records import Fact
from satchel.memory.sql import EACH, listed
from satchel.base.limits import encode_change
from satchel_sync import Op, new_id

if TYPE_CHECKING:  # the store imports this package for its applier
    from satchel.store.store import Store


@contextmanager
def edit(store: Store, db: str) -> Iterator[Editor]:
    with store.transaction() as transaction:
        editor = Editor(store, transaction.conn, db)
        yield editor
        editor.flush()


class Editor:
    """Changes reach the tables at `flush`, so that a batch is indexed in one go."""

    def __init__(self, store: Store, conn: Connection, db: str) -> None:
        self.conn = conn
        self.db = db
        self.now = times.now()
        self._store = store
        self._unapplied: list[Op] = []

    def add(
        self,
        draft: Draft,
        local_only: bool,
        *,
        revises: str | None = None,
        recorded_at: int | None = None,
    ) -> str:
        """Returns the fact's global id."""
        uid = new_id()
        start = self.now if draft.valid_from is None else draft.valid_from
        optional = {"entity": draft.entity, "tags": draft.tags, "metadata": draft.metadata}
        body: dict[str, Any] = {key: value for key, value in optional.items() if value}
        if revises:
            body |= {"revises": revises, "root": self._root(revises)}
        body |= {"text": draft.text, "valid_from": start}
        self._record(changes.FACT, uid, body, local_only, recorded_at)
        for rel, entity in draft.links:
            self.link(str(draft.entity), rel, entity, local_only, at=start, fact=uid)
        return uid

    def revise(self, fact: Fact, draft: Draft) -> str:
        """Also settles a conflict, by closing every side of it."""
        if fact.state == "closed":
            raise InvalidInput(
                f"The fact with the id f{fact.id} is already revised. Revise its successor, "
                "which recall finds."
            )
        end = self.now if draft.valid_from is None else draft.valid_from
        for each in [fact, *(facts.get(self.conn, self.db, id) for id in fact.conflicts)]:
            self.close(each.uid, end, each.local_only)
        return self.add(draft, fact.local_only, revises=fact.uid)

    def close(self, uid: str, at: int, local_only: bool) -> None:
        self._record(changes.CLOSE, uid, {}, local_only, at)

    def close_if_open(self, uid: str, at: int | None) -> None:
        self.flush()
        fact = facts.get(self.conn, self.db, uid)
        if fact.valid_to is None:
            self.close(uid, self.now if at is None else at, fact.local_only)

    def forget(self, fact: Fact) -> None:
        self._record(changes.FORGET, fact.uid, {}, fact.local_only)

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
        self._record(changes.LINK, new_id(), body, local_only, at)
        return True

    def unlink(self, src: str, rel: str, dst: str, *, at: int | None = None) -> bool:
        sides = self._open_sides(src, rel, dst)
        for local_only in sides:
            body = {"src": src, "rel": rel, "dst": dst, "opens": False}
            self._record(changes.LINK, new_id(), body, local_only, at)
        return bool(sides)

    def describe(self, listing: dict[str, Any]) -> None:
        self._record(changes.LISTING, new_id(), listing, False)

    def numbers(self, uids: list[str]) -> dict[str, int]:
        """The handles of facts that were just added, in the order of adding."""
        self.flush()
        query = f"SELECT uid, number FROM memory_fact WHERE uid IN {EACH} ORDER BY number"
        return dict(run(self.conn, query, [listed(uids)]))

    def flush(self) -> None:
        if self._unapplied:
            self._store.applier.apply(self.conn, self._unapplied)
            self._unapplied = []

    def _root(self, uid: str) -> str:
        self.flush()
        query = "SELECT coalesce(root, uid) FROM memory_fact WHERE uid = ?"
        return str(run(self.conn, query, [uid]).fetchone()[0])

    def _open_sides(self, src: str, rel: str, dst: str) -> set[bool]:
        """An edge has a synced history and a local-only one. Returns `local_only` of the open."""
        self.flush()
        versions = graph.between(self.conn, self.db, src, rel, dst)
        return {edge.local_only for edge in versions if edge.valid_to is None}

    def _record(
        self, kind: str, scope: str, body: dict[str, Any], local_only: bool, at: int | None = None
    ) -> None:
        body = {"db": self.db, "at": self.now if at is None else at, **body}
        if local_only:
            op = Op(new_id(), kind, scope, 0, encode_change(body | {"local_only": True}))
        else:
            op = self._store.replica.record(self.conn, kind, scope, encode_change(body))
        self._unapplied.append(op)
