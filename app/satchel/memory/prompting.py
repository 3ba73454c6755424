"""The default memory, as a chat uses it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from satchel.chat.material import Chunk
from satchel.memory import facts, inputs, times
from satchel.memory.editing import Editor
from satchel.memory.inputs import DEFAULT_DB
from satchel.memory.search import searcher_of
from satchel.memory.sql import run
from satchel.retrieval import Retriever
from satchel.store.tables import storable

if TYPE_CHECKING:
    from satchel.store.store import Store

_HELD = """
SELECT 1 FROM memory_fact WHERE text = ? AND +db = ? AND state = 'open' AND local_only <= ?
"""


class PromptFacts:
    """`private` says that the prompt stays on this device, and so may hold local-only facts."""

    def __init__(self, store: Store, retriever: Retriever) -> None:
        self._store = store
        self._retriever = retriever

    def recall(self, query: str, *, k: int, private: bool) -> list[Chunk]:
        """The live facts that bear on a message, best first. Often there are none."""
        with self._store.db.read() as conn:
            if not facts.newest(conn, _live(private), 1):
                return []
            searcher = searcher_of(self._retriever, self._store.db.path)
            found = searcher.search(conn, _live(private), query, k)
            return _chunks(conn, [each.uid for each in found if each.relevant][:k])

    def resolve(self, ids: Sequence[str], *, private: bool) -> list[Chunk]:
        """Those of these facts that are neither forgotten nor revised, in the order given."""
        if not ids:
            return []
        with self._store.db.read() as conn:
            live = facts.passing(conn, _live(private), ids)
            return _chunks(conn, [uid for uid in ids if uid in live])

    def note(self, conn: Connection, text: str, *, tags: Sequence[str], local_only: bool) -> None:
        """Remember, in the caller's write transaction, unless a live fact has this very text."""
        draft = inputs.draft(text, tags=tags)
        if not run(conn, _HELD, [storable(text), DEFAULT_DB, local_only]).fetchone():
            editor = Editor(self._store, conn, DEFAULT_DB)
            editor.add(draft, local_only)
            editor.flush()


def _live(private: bool) -> facts.Filter:
    return facts.Filter(DEFAULT_DB, times.now(), private=private, unrevised=True)


def _chunks(conn: Connection, uids: Sequence[str]) -> list[Chunk]:
    loaded = facts.load(conn, uids)
    return [
        Chunk(fact.uid, facts.document("", fact.entity, fact.text).text, f"f{fact.id}")
        for fact in map(loaded.__getitem__, uids)
    ]
