"""The inverted index. FTS5 keeps the postings, and each collection's terms carry its tag.

FTS5's own `bm25()` is not used, since it counts over the whole table: one collection would change
the ranking of another.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlmodel import select

from satchel.driver import run, run_many
from satchel.search import analysis
from satchel.search.ranking import Posting, Totals
from satchel.search.tables import EntryRow

GIST_CHARS = 2000  # more than an embedder reads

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
        postings.append((number, _tagged(mark, terms), _tagged(mark, context)))
        counts.append((mark, language, 1, len(words)))
    if entries:
        run_many(conn, _ADD_ENTRY, entries)
        run_many(conn, "INSERT INTO search_fts (rowid, terms, context) VALUES (?, ?, ?)", postings)
        run_many(conn, _COUNT, counts)


def remove(conn: Connection, collection: str, doomed: Iterable[str]) -> None:
    """Erase documents, with their words and vectors. Unknown keys are passed over."""
    mark = tag(collection)
    find = (
        "SELECT number, language, length, terms, context FROM search_entry"
        " WHERE collection = ? AND key = ?"
    )
    rows = [row for key in set(doomed) for row in conn.exec_driver_sql(find, (mark, key))]
    if not rows:
        return
    rows.sort()  # FTS5 starts a new segment whenever row ids go backwards
    conn.exec_driver_sql(
        "INSERT INTO search_fts (search_fts, rowid, terms, context) VALUES ('delete', ?, ?, ?)",
        [(row.number, _tagged(mark, row.terms), _tagged(mark, row.context)) for row in rows],
    )
    # Until segments are merged, FTS5 only marks the words as deleted.
    conn.exec_driver_sql("INSERT INTO search_fts (search_fts) VALUES ('optimize')")
    numbers = [(row.number,) for row in rows]
    conn.exec_driver_sql("DELETE FROM search_entry WHERE number = ?", numbers)
    conn.exec_driver_sql("DELETE FROM search_vector WHERE entry = ?", numbers)
    conn.exec_driver_sql(_COUNT, [(mark, row.language, -1, -row.length) for row in rows])
    conn.exec_driver_sql("DELETE FROM search_totals WHERE collection = ? AND entries = 0", (mark,))


def keys(conn: Connection, collection: str) -> set[str]:
    return set(conn.scalars(select(EntryRow.key).where(EntryRow.collection == tag(collection))))


def last_key(conn: Connection, collection: str) -> str | None:
    """The key of the document that was added last."""
    query = "SELECT key FROM search_entry WHERE collection = ? ORDER BY number DESC LIMIT 1"
    found: str | None = conn.exec_driver_sql(query, (tag(collection),)).scalar()
    return found


def totals(conn: Connection, collection: str) -> Totals:
    query = "SELECT language, entries, length FROM search_totals WHERE collection = ?"
    rows = conn.exec_driver_sql(query, (tag(collection),)).all()
    return Totals(
        languages=sorted(row.language for row in rows),
        entries=sum(row.entries for row in rows),
        length=sum(row.length for row in rows),
    )


def postings(conn: Connection, collection: str, stems: Sequence[str]) -> list[Posting]:
    """The documents that hold any of these stems."""
    terms = tuple(tag(collection) + stem for stem in stems)
    rows = conn.exec_driver_sql(_POSTINGS.format(",".join("?" * len(terms))), terms)
    return list(map(Posting._make, rows.all()))


def gist(text: str) -> str:
    """The start of a text, without the half emoji that SQLite and tokenizers refuse."""
    return text[:GIST_CHARS].encode(errors="replace").decode()


def _tagged(mark: str, terms: str) -> str:
    return terms and mark + terms.replace(" ", f" {mark}")
