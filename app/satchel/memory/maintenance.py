"""Purging what was forgotten, and rebuilding what is derived."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sqlalchemy import Connection

from satchel import search as retrieval
from satchel.driver import run
from satchel.base.errors import InvalidInput, StoreError
from satchel.memory import facts, generations, inspection
from satchel.memory.records import Maintained
from satchel.memory.search import Searcher, searcher_of
from satchel.search import index
from satchel.store.database import note_erasure

if TYPE_CHECKING:
    from satchel.client.account import Device
    from satchel.store.store import Store

_STEPS = {  # after purging, which every mode does
    "auto": {"graph"},
    "compact": {"rewrite"},
    "reindex-text": {"reindex"},
    "optimize-vectors": {"embed", "graph"},
    "full": {"reindex", "embed", "graph", "rewrite"},
}
MODES = tuple(_STEPS)
_SCOPES_AT_ONCE = 20_000  # under SQLite's limit on the variables of a statement

_FORGOTTEN = "SELECT uid FROM memory_fact WHERE +db = ? AND state = 'forgotten' AND local_only = ?"
_VECTORS = """
SELECT v.number, v.model, v.vector, e.collection, e.key
FROM search_entry e JOIN search_vector v ON v.entry = e.number WHERE e.collection = ?
"""
_REFILL = """
INSERT INTO search_fts (rowid, terms, context) SELECT number,
    iif(terms = '', '', collection || replace(terms, ' ', ' ' || collection)),
    iif(context = '', '', collection || replace(context, ' ', ' ' || collection))
FROM search_entry ORDER BY number
"""
_PUT_VECTOR_BACK = """
INSERT INTO search_vector (number, model, vector, entry, collection)
SELECT ?, ?, ?, number, collection FROM search_entry WHERE collection = ? AND key = ?
"""


def maintain(device: Device, db: str, mode: object) -> Maintained:
    if not isinstance(mode, str) or mode not in _STEPS:
        raise InvalidInput(f"mode must be one of {', '.join(MODES)}.")
    steps, store = _STEPS[mode], device.store
    before = _size(store)
    with store.transaction() as transaction:
        conn = transaction.conn
        shared, private = (
            [uid for (uid,) in run(conn, _FORGOTTEN, [db, local_only])] for local_only in (0, 1)
        )
        for start in range(0, max(len(shared), len(private)), _SCOPES_AT_ONCE):
            transaction.erase(shared[start : start + _SCOPES_AT_ONCE])
            store.applier.erase(conn, private[start : start + _SCOPES_AT_ONCE])
        reindexed = _reindex(conn, db) if "reindex" in steps else 0
        if "rewrite" in steps:
            note_erasure(conn)
    if private or "rewrite" in steps:
        store.db.scrub()
    generations.finish_purge(store.db)
    if "embed" in steps:
        device.indexer.catch_up()
    searcher = searcher_of(device.retriever, store.db.path)
    added = _extend_graph(store, searcher, db) if "graph" in steps else 0
    return Maintained(mode, len(shared) + len(private), reindexed, added, before, _size(store))


def _reindex(conn: Connection, db: str) -> int:
    """Sound vectors stay, since they are slow to make. Others are embedded again."""
    collection = facts.collection(db)
    tag = index.tag(collection)
    vectors = run(conn, _VECTORS, [tag]).fetchall()
    damaged = inspection.damaged_vectors(conn, db)
    # FTS5 deletes only what matches its entry, so a damaged table is first filled anew.
    run(conn, "INSERT INTO search_fts (search_fts) VALUES ('delete-all')")
    run(conn, _REFILL)
    retrieval.remove(conn, collection, retrieval.keys(conn, collection))
    for table in ("search_totals", "search_vector"):
        run(conn, f"DELETE FROM {table} WHERE collection = ?", [tag])
    documents = facts.documents(conn, db)
    retrieval.add(conn, collection, documents)
    for vector in vectors:
        if vector[0] not in damaged:
            run(conn, _PUT_VECTOR_BACK, vector)
    return len(documents)


def _extend_graph(store: Store, searcher: Searcher, db: str) -> int:
    with store.db.read() as conn:
        vectors = searcher.load_vectors(conn, db)
    try:
        return vectors.extend_graph() if vectors else 0
    except (OSError, RuntimeError) as error:
        raise StoreError(
            f"Cannot write to {searcher.graphs}: {error}. Check its free space."
        ) from error


def _size(store: Store) -> int:
    with store.db.read() as conn:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int(run(conn, query).fetchone()[0])
