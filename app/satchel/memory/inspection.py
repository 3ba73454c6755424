"""Counting what a memory holds, and checking it for damage."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from sqlalchemy import Connection

from satchel.driver import run
from satchel.base.errors import StoreError
from satchel.memory import changes, facts, graph, tables
from satchel.memory.inputs import entity_key
from satchel.memory.records import Stats
from satchel.memory.search import Searcher
from satchel.search import analysis, index
from satchel.store.tables import as_text

MAX_PROBLEMS = 10
_REINDEX = "Run: satchel memory maintain reindex-text"
_RESTORE = "Restore a backup, or move the store away and sign in to refill it."

_ENTITIES = """
SELECT count(*) FROM (
    SELECT entity_key FROM memory_fact
    WHERE db = :db AND entity_key NOTNULL AND state != 'forgotten'
    UNION SELECT src_key FROM memory_link WHERE db = :db
    UNION SELECT dst_key FROM memory_link WHERE db = :db)
"""
_EMBEDDED = "SELECT count(*), count(vector) FROM search_vector WHERE model = ? AND collection = ?"
_FACTS = f"""
SELECT number, text, entity, entity_key, tags, details, checksum, state,
    EXISTS (SELECT 1 FROM memory_mark WHERE uid = f.uid AND kind = '{changes.FORGET}'),
    EXISTS (SELECT 1 FROM memory_mark WHERE uid = f.uid AND kind = '{changes.CLOSE}'), valid_to
FROM memory_fact f WHERE +db = ?
"""
_POSTED = """
SELECT doc, count(*) FROM search_fts_postings WHERE term >= ?1 AND term < ?1 || char(1114111)
GROUP BY doc
"""
_VECTORS = """
SELECT v.number, v.model, length(v.vector),
    e.number NOTNULL AND v.vector > zeroblob(length(v.vector))
FROM search_vector v LEFT JOIN search_entry e ON e.number = v.entry
WHERE v.collection = ? AND v.vector NOTNULL
"""


def stats(conn: Connection, searcher: Searcher, db: str) -> Stats:
    query = "SELECT state, count(*) FROM memory_fact WHERE +db = ? GROUP BY state"
    states = Counter(dict(run(conn, query, [db])))
    edges = graph.every(conn, db)
    pending = embedded = in_graph = 0
    if searcher.embedder:
        which = [searcher.embedder.name, index.tag(facts.collection(db))]
        seen, embedded = run(conn, _EMBEDDED, which).fetchone()
        pending = states.total() - seen
        if embedded and (vectors := searcher.load_vectors(conn, db)):
            in_graph = vectors.in_graph
    return Stats(
        store_id=run(conn, "SELECT id FROM memory_identity").fetchone()[0],
        db=db,
        facts=states["open"],
        closed=states["closed"],
        conflicts=states["conflict"],
        forgotten=states["forgotten"],
        entities=run(conn, _ENTITIES, {"db": db}).fetchone()[0],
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


def damaged_vectors(conn: Connection, db: str) -> set[int]:
    """Those that are blank, belong to no entry, or differ in size from most of their model's."""
    rows = run(conn, _VECTORS, [index.tag(facts.collection(db))]).fetchall()
    sizes = Counter((model, size) for _, model, size, _ in rows)
    usual = {model: size for (model, size), _ in reversed(sizes.most_common())}
    return {number for number, model, size, sound in rows if not sound or size != usual[model]}


def _check_file(conn: Connection, _db: str) -> Iterator[str]:
    for table in (*tables.NAMES, "search_entry", "search_vector"):
        findings = run(conn, f"PRAGMA integrity_check({table})")
        yield from (finding for (finding,) in findings if finding != "ok")


def _check_facts(conn: Connection, db: str) -> Iterator[str]:
    for row in run(conn, _FACTS, [db]):
        number, text, entity, key, tags, details, checksum, state, forgotten, closed, end = row
        try:
            intact = checksum == facts.checksum(as_text(text), entity, tags, details)
        except UnicodeDecodeError:
            intact = False
        if not intact or key != (entity and entity_key(entity)):
            yield f"the text, entity, tags or metadata of f{number} changed after it was stored"
        due = ["forgotten"] if forgotten else ["closed"] if closed else ["open", "conflict"]
        if state not in due or closed != (end is not None):
            yield f"the state of f{number} does not follow from its history"


def _check_links(conn: Connection, db: str) -> Iterator[str]:
    query = "SELECT src, rel, dst, src_key, dst_key FROM memory_link WHERE db = ?"
    for src, rel, dst, *keys in run(conn, query, [db]):
        if keys != [entity_key(src), entity_key(dst)]:
            yield f"the graph has the edge {src} -{rel}-> {dst} under other entities"


def _check_index(conn: Connection, db: str) -> Iterator[str]:
    tag = index.tag(facts.collection(db))
    due = {each.key: analysis.words(each.text) for each in facts.documents(conn, db)}
    posted = dict(run(conn, _POSTED, [tag]))
    query = "SELECT number, key, language, terms FROM search_entry WHERE collection = ?"
    entries = run(conn, query, [tag]).fetchall()
    sound = {
        key
        for number, key, language, terms in entries
        if key in due
        and terms.split() == analysis.stems(due[key], language)
        and posted.get(number, 0) == len(due[key])
    }
    if len(sound) != len(due) or len(sound) != len(entries):
        yield f"the text index is wrong for {max(len(due), len(entries)) - len(sound)} facts"
    query = "SELECT total(entries) FROM search_totals WHERE collection = ?"
    if run(conn, query, [tag]).fetchone()[0] != len(entries):
        yield "the text index has wrong totals"
    if damaged := damaged_vectors(conn, db):
        yield f"{len(damaged)} vectors are unusable"
