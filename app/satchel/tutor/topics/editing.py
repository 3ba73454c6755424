"""Changing one topic inside a transaction. Whatever is superseded is erased everywhere."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from sqlmodel import select

from satchel.tutor.courses import names
from satchel.documents import Passage
from satchel.tutor.topics import ops
from satchel.tutor.topics.tables import DescriptionRow, PartRow, SourceRow
from satchel_sync import new_id

if TYPE_CHECKING:  # the store imports this package for its applier
    from satchel.store.store import Transaction

Outcome = Literal["added", "replaced", "unchanged"]


class Held(NamedTuple):
    origin: str | None
    digest: str


class Editor:
    def __init__(self, transaction: Transaction, topic: str) -> None:
        names.check_own(transaction.conn, topic)
        self._transaction = transaction
        self._conn = transaction.conn
        self._topic = topic

    def held(self, source: str) -> Held | None:
        query = select(SourceRow.origin, SourceRow.digest)
        found = self._conn.execute(query.filter_by(topic=self._topic, name=source)).first()
        return Held(*found) if found else None

    def put(self, source: str, origin: str | None, passages: Sequence[Passage]) -> Outcome:
        held = self.held(source)
        if held and held.digest == ops.digest(passages):
            return "unchanged"
        superseded = self._versions(source)
        bodies = ops.source_bodies(self._topic, source, origin, passages)
        self._transaction.record(ops.SOURCE, new_id(), bodies)
        self._transaction.erase(superseded)
        return "replaced" if held else "added"

    def describe(self, kind: str, value: object) -> None:
        superseded = self._descriptions(kind)
        self._transaction.record(kind, new_id(), [{"topic": self._topic, "value": value}])
        self._transaction.erase(superseded)

    def remove(self, source: str | None) -> bool:
        """Erase one source, or the whole topic. Returns whether there was anything."""
        scopes = self._versions(source) + (self._descriptions(None) if source is None else [])
        self._transaction.erase(scopes)
        return bool(scopes)

    def _versions(self, source: str | None) -> list[str]:
        query = select(PartRow.scope).filter_by(topic=self._topic).distinct()
        return list(self._conn.scalars(query.filter_by(source=source) if source else query))

    def _descriptions(self, kind: str | None) -> list[str]:
        query = select(DescriptionRow.scope).filter_by(topic=self._topic)
        return list(self._conn.scalars(query.filter_by(key=kind) if kind else query))
