"""Counting what a memory holds, and checking it for damage."""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy import Connection

from satchel.base.errors import StoreError
from satchel.memory import queries
from satchel.memory.inputs import entity_key
from satchel.memory.records import Stats
from satchel.search import Searcher, integrity
from satchel.search.queries import count_vectors
from satchel.store.tables import as_text

MAX_PROBLEMS = 10
_REINDEX = "Run: satchel memory maintain reindex-text"
_RESTORE = "Restore a backup, or move the store away and sign in to refill it."


def stats(conn: Connection, searcher: Searcher, db: str) -> Stats:
    states, edges = queries.count_states(conn, db), queries.edges(conn, db)
    pending = embedded = in_graph = 0
    if searcher.embedder:
        seen, embedded = count_vectors(conn, queries.collection(db), searcher.embedder.name)
        pending = states.total() - seen
        if embedded and (vectors := searcher.load_vectors(conn, queries.collection(db))):
            in_graph = vectors.in_graph
    return Stats(
        store_id=queries.store_id(conn),
        db=db,
        facts=states["open"],
        closed=states["closed"],
        conflicts=states["conflict"],
        forgotten=states["forgotten"],
        entities=queries.count_entities(conn, db),
        edges=sum(edge.valid_to is None for edge in edges),
        edge_versions=len(edges),
        vectors=embedded,
        vectors_pending=pending,
        hnsw_indexed=in_graph,
    )


def verify(conn: Connection, db: str) -> None:
    for check, fix in (
        (_check_file, _RESTORE),
        (_check_facts, _RESTORE),
        (_check_links, _RESTORE),
        (_check_index, _REINDEX),
    ):
        if problems := list(islice(check(conn, db), MAX_PROBLEMS)):
            raise StoreError(f"The memory {db} is damaged: {'; '.join(problems)}. {fix}")


def _check_file(conn: Connection, _db: str) -> Iterator[str]:
    return queries.file_damage(conn)


def _check_facts(conn: Connection, db: str) -> Iterator[str]:
    for row in queries.raw_facts(conn, db):
        try:
            intact = row.checksum == queries.checksum(
                as_text(row.raw), row.entity, row.tags, row.details
            )
        except UnicodeDecodeError:
            intact = False
        if not intact or row.entity_key != (row.entity and entity_key(row.entity)):
            yield f"the text, entity, tags or metadata of f{row.number} changed after it was stored"
        due = ["forgotten"] if row.forgotten else ["closed"] if row.closed else ["open", "conflict"]
        if row.state not in due or row.closed != (row.valid_to is not None):
            yield f"the state of f{row.number} does not follow from its history"


def _check_links(conn: Connection, db: str) -> Iterator[str]:
    for row in queries.raw_links(conn, db):
        if (row.src_key, row.dst_key) != (entity_key(row.src), entity_key(row.dst)):
            yield f"the graph has the edge {row.src} -{row.rel}-> {row.dst} under other entities"


def _check_index(conn: Connection, db: str) -> Iterator[str]:
    return integrity.problems(conn, queries.collection(db), queries.documents(conn, db))
