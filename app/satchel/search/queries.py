"""The index's SQL. FTS5 keeps the postings, and each collection's terms carry its tag.

FTS5's own `bm25()` is not used, since it counts over the whole table: one collection would change
the ranking of another. Adding and searching are benchmarked, and so use the driver's own SQL.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Select, delete, func, insert, literal
from sqlmodel import col, select

from satchel.search import analysis
from satchel.search.ranking import Posting, Totals
from satchel.search.tables import EntryRow, TotalsRow, VectorRow
from satchel.store.queries import EACH, each, listed, run, run_many

GIST_CHARS = 2000  # more than an embedder reads
TABLES = ("search_entry", "search_totals", "search_vector", "search_fts", "search_fts_postings")

_LAST_NUMBER = "SELECT seq FROM sqlite_sequence WHERE name = 'search_entry'"
_ADD_ENTRY = """
INSERT INTO search_entry
    (number, collection, key, thread, position, language, length, terms, context, gist)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
_COUNT = """
INSERT INTO search_totals (collection, language, entries, length) VALUES (?, ?, ?, ?)
ON CONFLICT (collection, language)
DO UPDATE SET entries = entries + excluded.entries, length = length + excluded.length
"""
_POSTINGS = """
SELECT e.key, e.thread, e.position, e.length, p.own, p.total - p.own
FROM (SELECT doc, sum(col = 'terms') AS own, count(*) AS total
      FROM search_fts_postings WHERE term IN ({}) GROUP BY doc) p
CROSS JOIN search_entry e ON e.number = p.doc
"""
_TOTALS = "SELECT language, entries, length FROM search_totals WHERE collection = ? ORDER BY 1"
_ENTRIES = """
SELECT number, key, length, {} FROM search_entry WHERE collection = ? AND number >= ? ORDER BY 1
"""
_VECTORS = """
SELECT v.number, e.key, v.vector FROM search_vector v JOIN search_entry e ON e.number = v.entry
WHERE v.model = ? AND v.collection = ? AND v.number > ? AND v.vector NOTNULL ORDER BY v.number
"""
# FTS5's tables have no model.
_POST = "INSERT INTO search_fts (search_fts, rowid, terms, context) VALUES (?, ?, ?, ?)"
_COMMAND = "INSERT INTO search_fts (search_fts) VALUES (?)"
_POSTED = "SELECT doc, count(*) FROM search_fts_postings WHERE term >= ? AND term < ? GROUP BY doc"
_COPY_VECTORS = """
INSERT INTO main.search_vector (number, entry, collection, model, vector)
SELECT v.number, e.number, v.collection, v.model, v.vector FROM main.search_entry e
JOIN live.search_entry o USING (collection, key) JOIN live.search_vector v ON v.entry = o.number
"""


@dataclass(frozen=True, slots=True)
class Document:
    key: str  # unique in its collection
    text: str
    context: str = ""  # words that raise a match but never make one, such as a date
    thread: str | None = None  # documents that stand close in a thread lend each other matches
    position: int = 0


def tag(collection: str) -> str:
    """What stands for a collection in the tables."""
    return hashlib.blake2b(collection.encode(), digest_size=6).hexdigest()


def add(conn: Connection, collection: str, documents: Iterable[Document]) -> None:
    """Index documents whose keys are new to the collection."""
    mark = tag(collection)
    (last,) = run(conn, _LAST_NUMBER).fetchone() or (0,)
    entries, postings, counts = [], [], []
    for number, document in enumerate(documents, last + 1):
        words = analysis.words(document.text)
        language = analysis.language_of(words)
        terms = " ".join(analysis.stems(words, language))
        context = " ".join(analysis.stems(analysis.words(document.context), language))
        place = (mark, document.key, document.thread, document.position)
        entries.append((number, *place, language, len(words), terms, context, gist(document.text)))
        postings.append((None, number, _tagged(mark, terms), _tagged(mark, context)))
        counts.append((mark, language, 1, len(words)))
    if entries:
        run_many(conn, _ADD_ENTRY, entries)
        run_many(conn, _POST, postings)
        run_many(conn, _COUNT, counts)


def remove(conn: Connection, collection: str, doomed: Iterable[str]) -> None:
    """Erase documents, with their words and vectors. Unknown keys are passed over."""
    mark = tag(collection)
    query = select(EntryRow).filter_by(collection=mark).where(col(EntryRow.key).in_(each(doomed)))
    # In order, since FTS5 starts a new segment whenever row ids go backwards.
    if not (rows := sorted(conn.execute(query), key=lambda row: row.number)):
        return
    run_many(conn, _POST, (_posting("delete", row) for row in rows))
    run(conn, _COMMAND, ["optimize"])  # until segments merge, words are only marked as deleted
    numbers = each(row.number for row in rows)
    conn.execute(delete(EntryRow).where(col(EntryRow.number).in_(numbers)))
    conn.execute(delete(VectorRow).where(col(VectorRow.entry).in_(numbers)))
    run_many(conn, _COUNT, [(mark, row.language, -1, -row.length) for row in rows])
    conn.execute(delete(TotalsRow).filter_by(collection=mark, entries=0))


def clear(conn: Connection, collection: str) -> None:
    """Empty a collection, however damaged its part of the index is."""
    mine = {"collection": tag(collection)}
    for table in (EntryRow, TotalsRow, VectorRow):
        conn.execute(delete(table).filter_by(**mine))
    # FTS5 deletes only what matches its entry, so the other collections are posted anew.
    run(conn, _COMMAND, ["delete-all"])
    others = conn.execute(select(EntryRow).order_by(col(EntryRow.number)))
    run_many(conn, _POST, (_posting(None, row) for row in others))


def last_key(conn: Connection, collection: str) -> str | None:
    """The key of the document that was added last."""
    query = select(EntryRow.key).filter_by(collection=tag(collection))
    return conn.scalar(query.order_by(col(EntryRow.number).desc()).limit(1))


def removals(conn: Connection) -> float:
    """How many entries have ever left the index, so that a cache can tell when one has."""
    query = f"SELECT ({_LAST_NUMBER}) - total(entries) FROM search_totals"
    return run(conn, query).fetchone()[0] or 0


def totals(conn: Connection, collection: str) -> Totals:
    rows = run(conn, _TOTALS, [tag(collection)]).fetchall()
    return Totals(
        [row[0] for row in rows], sum(row[1] for row in rows), sum(row[2] for row in rows)
    )


def postings(conn: Connection, collection: str, stems: Sequence[str]) -> list[Posting]:
    """The documents that hold any of these stems."""
    terms = [tag(collection) + stem for stem in stems]
    return list(map(Posting._make, run(conn, _POSTINGS.format(",".join("?" * len(terms))), terms)))


def holders(conn: Connection, collection: str, stem: str) -> list[int]:
    """An entry's number for each time that it holds the stem, the oldest entry first."""
    query = "SELECT json_group_array(doc) FROM search_fts_postings WHERE term = ?"
    numbers: list[int] = json.loads(run(conn, query, [tag(collection) + stem]).fetchone()[0])
    return numbers


def entries_from(
    conn: Connection, collection: str, number: int, *, with_terms: bool
) -> list[tuple[int, str, int, str]]:
    """The number, key, length and terms of each."""
    query = _ENTRIES.format("terms" if with_terms else "''")
    return run(conn, query, [tag(collection), number]).fetchall()


def entry(conn: Connection, collection: str, key: str) -> tuple[int, str, str] | None:
    """Its number, terms and language."""
    query = "SELECT number, terms, language FROM search_entry WHERE collection = ? AND key = ?"
    return next(run(conn, query, [tag(collection), key]), None)


def entries(conn: Connection, numbers: Iterable[int]) -> Iterable[tuple[int, str, str]]:
    query = f"SELECT number, terms, language FROM search_entry WHERE number IN {EACH}"
    return run(conn, query, [listed(numbers)])


def posted_counts(conn: Connection, collection: str) -> dict[int, int]:
    """How many terms FTS5 has for each entry."""
    return dict(run(conn, _POSTED, [tag(collection), tag(collection) + "\U0010ffff"]))


def vectors_after(
    conn: Connection, collection: str, model: str, number: int
) -> Iterable[tuple[int, str, bytes]]:
    """The number, key and content of each."""
    return run(conn, _VECTORS, [model, tag(collection), number])


def every_vector(conn: Connection, collection: str) -> Sequence[Row[*tuple[Any, ...]]]:
    """Whole rows, with the `key` of their entry. That is None where the entry is missing."""
    query = select(VectorRow, EntryRow.key).where(VectorRow.collection == tag(collection))
    return conn.execute(query.outerjoin(EntryRow, col(EntryRow.number) == VectorRow.entry)).all()


def count_vectors(conn: Connection, collection: str, model: str) -> tuple[int, int]:
    """How many entries the model has seen, and how many of those it could embed."""
    query = select(func.count(), func.count(col(VectorRow.vector)))
    seen, embedded = conn.execute(query.filter_by(model=model, collection=tag(collection))).one()
    return seen, embedded


def unembedded(conn: Connection, model: str, after: int, limit: int) -> Sequence[Row[int, str]]:
    """The number and gist of entries that the model has not seen, oldest first."""
    return conn.execute(_unembedded(model, after).order_by(col(EntryRow.number)).limit(limit)).all()


def count_unembedded(conn: Connection, model: str, after: int) -> int:
    query = select(func.count()).select_from(_unembedded(model, after).subquery())
    return conn.execute(query).scalar_one()


def save_vector(conn: Connection, entry: int, model: str, vector: bytes | None) -> None:
    """Through a SELECT, since the entry may have been erased meanwhile."""
    row = select(EntryRow.number, EntryRow.collection, literal(model), literal(vector))
    statement = insert(VectorRow).prefix_with("OR REPLACE")
    columns = ["entry", "collection", "model", "vector"]
    conn.execute(statement.from_select(columns, row.where(EntryRow.number == entry)))


def restore_vector(conn: Connection, collection: str, former: Row[*tuple[Any, ...]]) -> None:
    """Put a row of `every_vector` back under its own number, by which a graph knows it."""
    if found := entry(conn, collection, former.key):
        row = {name: getattr(former, name) for name in VectorRow.model_fields}
        conn.execute(insert(VectorRow), row | {"entry": found[0]})


def copy_vectors(conn: Connection) -> None:
    """From the database that is attached as `live`, for the entries that this one has."""
    run(conn, _COPY_VECTORS)


def gist(text: str) -> str:
    """The start of a text, without the half emoji that SQLite and tokenizers refuse."""
    return text[:GIST_CHARS].encode(errors="replace").decode()


def _unembedded(model: str, after: int) -> Select[int, str]:
    return (
        select(col(EntryRow.number), EntryRow.gist)
        .outerjoin(VectorRow, col(VectorRow.entry) == EntryRow.number)
        .where(col(EntryRow.number) > after, col(VectorRow.model).is_distinct_from(model))
    )


def _posting(command: str | None, row: Row[*tuple[Any, ...]]) -> tuple[object, ...]:
    mark = row.collection
    return command, row.number, _tagged(mark, row.terms), _tagged(mark, row.context)


def _tagged(mark: str, terms: str) -> str:
    return terms and mark + terms.replace(" ", f" {mark}")
