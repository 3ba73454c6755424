"""The index's SQL. In FTS5's postings, each collection's terms carry its tag.

FTS5's own `bm25()` is not used, since it counts over the whole table: one collection would change
the ranking of another. Adding and searching are benchmarked, and so use the driver's own SQL.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from sqlalchemy import Connection, Row, Select, delete, func, insert, literal, update
from sqlmodel import col, select

from satchel.search.analysis import COMPOUNDING
from satchel.search.documents import Analysed, Document, analyse, occurrences
from satchel.search.ranking import Posting, Totals
from satchel.search.tables import EntryRow, OutdatedRow, TotalsRow, VectorRow
from satchel.search.terms import KIN_WEIGHT, QueryTerm
from satchel.store.database import note_rebuild
from satchel.store.queries import EACH, each, listed, rows_changed, run, run_many

SCANNED = "m"  # the collection of messages. It is its own tag, which each entry holds three times
GIST_CHARS = 2000  # more than an embedder reads
MERGE_PAGES = 100  # written in one step, of 4 kB each
SIEVED_STEMS = 24  # with more, most rows would pass the sieve anyway
TABLES = (
    *("search_entry", "search_totals", "search_outdated", "search_vector"),
    *("search_fts", "search_fts_postings"),
)

_LAST_NUMBER = "SELECT seq FROM sqlite_sequence WHERE name = 'search_entry'"
_ADD_ENTRY = """
INSERT INTO search_entry
    (number, collection, key, thread, position, language, length, terms, context, gist)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
_KEYED = f"FROM search_entry WHERE collection = ? AND key IN {EACH}"
_TO_BLANK = f"SELECT number, language, length {_KEYED} AND language != ''"
_BLANK_ENTRIES = f"""
UPDATE search_entry
SET thread = NULL, position = 0, language = '', length = 0, terms = '', context = ''
WHERE number IN {EACH}
"""
_BLANK_VECTORS = f"UPDATE search_vector SET vector = NULL WHERE entry IN {EACH}"
_REVISE = (
    "UPDATE search_entry SET language = ?, length = ?, terms = ?, context = ? WHERE number = ?"
)
_IS_COMPOUNDING = f"language IN {COMPOUNDING}"
_COMPOUNDING = f"""
SELECT terms FROM search_entry WHERE collection = ? AND number > ? AND {_IS_COMPOUNDING}
"""
_SCAN = """
SELECT key, thread, position, length, terms, context, language FROM search_entry
WHERE collection = ? AND ({})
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
_MERGE = "INSERT INTO search_fts (search_fts, rank) VALUES ('merge', ?)"
_POSTED = "SELECT doc, count(*) FROM search_fts_postings WHERE term >= ? AND term < ? GROUP BY doc"
_COPY_VECTORS = """
INSERT INTO main.search_vector (number, entry, collection, model, vector)
SELECT v.number, e.number, v.collection, v.model, v.vector FROM main.search_entry e
JOIN live.search_entry o USING (collection, key) JOIN live.search_vector v ON v.entry = o.number
"""


def tag(collection: str) -> str:
    """What stands for a collection in the tables."""
    if collection == SCANNED:
        return collection
    return hashlib.blake2b(collection.encode(), digest_size=6).hexdigest()


def add(conn: Connection, collection: str, documents: Iterable[Document]) -> None:
    """Index documents whose keys are new to the collection."""
    post(conn, collection, list(map(analyse, documents)))


def post(conn: Connection, collection: str, analysed: Sequence[Analysed]) -> None:
    """The part of `add` that needs the write lock."""
    mark = tag(collection)
    _post(conn, mark, enumerate(analysed, _enter(conn, mark, analysed)))


def append(conn: Connection, tallied: Sequence[Analysed]) -> None:
    """Like `post`, for the scanned collection."""
    _enter(conn, SCANNED, tallied)


def remove(conn: Connection, collection: str, doomed: Iterable[str]) -> None:
    """Erase documents, with their words and vectors. Unknown keys are passed over."""
    if unpost(conn, collection, doomed):
        run(conn, _COMMAND, ["optimize"])


def unpost(conn: Connection, collection: str, doomed: Iterable[str]) -> bool:
    """Like `remove`, but their words are only marked as deleted until `merge_some` is through."""
    mark = tag(collection)
    query = select(EntryRow).filter_by(collection=mark).where(col(EntryRow.key).in_(each(doomed)))
    # In order, since FTS5 starts a new segment whenever row ids go backwards.
    if not (rows := sorted(conn.execute(query), key=lambda row: row.number)):
        return False
    run_many(conn, _POST, (_posting("delete", row) for row in rows))
    numbers = each(row.number for row in rows)
    conn.execute(delete(EntryRow).where(col(EntryRow.number).in_(numbers)))
    conn.execute(delete(VectorRow).where(col(VectorRow.entry).in_(numbers)))
    _discount(conn, mark, [(row.language, row.length) for row in rows])
    note_rebuild(conn)
    return True


def merge_some(conn: Connection) -> bool:
    """Take one step towards a single segment, and say whether there may be more to do."""
    before = rows_changed(conn)
    run(conn, _MERGE, [-MERGE_PAGES])
    return rows_changed(conn) - before > 1  # the command itself counts as one


def blank(conn: Connection, doomed: Iterable[str]) -> None:
    """Like `remove`, for the scanned collection. It writes only the pages that hold them."""
    if rows := run(conn, _TO_BLANK, [SCANNED, listed(doomed)]).fetchall():
        numbers = [listed(row[0] for row in rows)]
        run(conn, _BLANK_ENTRIES, numbers)
        run(conn, _BLANK_VECTORS, numbers)
        _discount(conn, SCANNED, [row[1:] for row in rows])


def clear(conn: Connection, collection: str) -> None:
    """Empty a collection, however damaged its part of the index is."""
    mine = {"collection": tag(collection)}
    for table in (EntryRow, TotalsRow, VectorRow):
        conn.execute(delete(table).filter_by(**mine))
    note_rebuild(conn)
    # FTS5 deletes only what matches its entry, so the other collections are posted anew.
    run(conn, _COMMAND, ["delete-all"])
    posted = select(EntryRow).where(EntryRow.collection != SCANNED)
    others = conn.execute(posted.order_by(col(EntryRow.number)))
    run_many(conn, _POST, (_posting(None, row) for row in others))


def outdated(conn: Connection) -> dict[str, int]:
    """By tag, the last entry that may have an earlier version's terms."""
    return dict(run(conn, "SELECT collection, up_to FROM search_outdated"))


def is_current(conn: Connection, collection: str) -> bool:
    """Whether all its terms are this version's. In a copy made by an earlier one, none are."""
    has_table = run(conn, "SELECT 1 FROM sqlite_master WHERE name = 'search_outdated'").fetchone()
    return bool(has_table) and tag(collection) not in outdated(conn)


def note_outdated(conn: Connection, mark: str, up_to: int) -> None:
    """It only ever falls, since another process may be further on."""
    further = col(OutdatedRow.up_to) > up_to
    conn.execute(update(OutdatedRow).filter_by(collection=mark).where(further).values(up_to=up_to))
    conn.execute(delete(OutdatedRow).filter_by(up_to=0))


def entries_up_to(
    conn: Connection, mark: str, number: int, limit: int
) -> Sequence[Row[*tuple[Any, ...]]]:
    """Whole rows, the newest first."""
    query = select(EntryRow).filter_by(collection=mark).where(col(EntryRow.number) <= number)
    return conn.execute(query.order_by(col(EntryRow.number).desc()).limit(limit)).all()


def revise(conn: Connection, mark: str, analysed: Mapping[int, Analysed]) -> None:
    """Give these entries other terms, unless they have been erased meanwhile."""
    alive = select(EntryRow).where(
        col(EntryRow.number).in_(each(analysed)), EntryRow.language != ""
    )
    if not (rows := conn.execute(alive.order_by(col(EntryRow.number))).all()):
        return
    fresh = {row.number: analysed[row.number] for row in rows}
    if mark != SCANNED:
        run_many(conn, _POST, (_posting("delete", row) for row in rows))
        _post(conn, mark, fresh.items())
    run_many(conn, _REVISE, ((*new[1:], number) for number, new in fresh.items()))
    run_many(conn, _COUNT, ((mark, new.language, 1, new.length) for new in fresh.values()))
    _discount(conn, mark, [(row.language, row.length) for row in rows])
    note_rebuild(conn)


def last_key(conn: Connection, collection: str) -> str | None:
    """The key of the document that was added last."""
    query = select(EntryRow.key).filter_by(collection=tag(collection))
    return conn.scalar(query.order_by(col(EntryRow.number).desc()).limit(1))


def held_keys(conn: Connection, collection: str, keys: Iterable[str]) -> set[str]:
    """Those of these keys that the collection has."""
    return {key for (key,) in run(conn, f"SELECT key {_KEYED}", [tag(collection), listed(keys)])}


def removals(conn: Connection) -> float:
    """How many entries have ever left the index, so that a cache can tell when one has."""
    query = f"SELECT ({_LAST_NUMBER}) - total(entries) FROM search_totals"
    return run(conn, query).fetchone()[0] or 0


def totals(conn: Connection, collection: str, only: Set[str] | None = None) -> Totals:
    if only is None:
        rows = run(conn, _TOTALS, [tag(collection)]).fetchall()
    else:
        query = f"SELECT language, count(*), sum(length) {_KEYED} GROUP BY 1 ORDER BY 1"
        rows = run(conn, query, [tag(collection), listed(only)]).fetchall()
    return Totals(
        [row[0] for row in rows], sum(row[1] for row in rows), sum(row[2] for row in rows)
    )


def postings(
    conn: Connection, collection: str, stems: Sequence[str], kin: Sequence[str] = ()
) -> list[Posting]:
    """The documents that hold any of these stems, or of their kin."""
    terms = [tag(collection) + stem for stem in stems]
    own = list(map(Posting._make, run(conn, _POSTINGS.format(",".join("?" * len(terms))), terms)))
    if not kin:
        return own
    found = {posting.key: posting for posting in own}
    for akin in postings(conn, collection, kin):
        if akin.in_text:
            held = found.get(akin.key) or akin._replace(in_text=0, in_context=0)
            found[akin.key] = held._replace(in_text=held.in_text + KIN_WEIGHT * akin.in_text)
    return list(found.values())


def scan(conn: Connection, terms: Sequence[QueryTerm]) -> list[list[Posting]]:
    """The `postings` of each term, from one pass over the scanned collection."""
    if not terms:
        return []
    sieve, patterns = _sieve(terms)
    found: list[list[Posting]] = [[] for _ in terms]
    sought = {
        compounds: [
            (term, [f" {stem} " for stem in term.stems], term.pieces(compounds=compounds), postings)
            for term, postings in zip(terms, found, strict=True)
        ]
        for compounds in (False, True)
    }
    for *entry, text, context, language in run(conn, _SCAN.format(sieve), [SCANNED, *patterns]):
        compounds = language in COMPOUNDING
        for term, stems, pieces, postings in sought[compounds]:
            in_text, in_context = 0.0, 0
            for stem in stems:
                if stem in text:
                    in_text += occurrences(text, stem)
                if stem in context:
                    in_context += occurrences(context, stem)
            if pieces and any(map(text.__contains__, pieces)):
                for stem in term.kin_in(text, compounds=compounds):
                    in_text += KIN_WEIGHT * occurrences(text, f" {stem} ")
            if in_text or in_context:
                postings.append(Posting._make((*entry, in_text, in_context)))
    return found


def compounding_stems(conn: Connection, collection: str, after: int) -> tuple[int, set[str]]:
    """The last entry's number, and the stems of later ones in languages that make compounds."""
    stems: set[str] = set()
    for (terms,) in run(conn, _COMPOUNDING, [tag(collection), after]):
        stems.update(terms.split())
    (last,) = run(conn, _LAST_NUMBER).fetchone() or (0,)
    return last, stems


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


def unembedded(
    conn: Connection, model: str, after: int, limit: int
) -> Sequence[Row[int, str, str, str]]:
    """The number, tag, key and gist of entries that the model has not seen, oldest first."""
    return conn.execute(_unembedded(model, after).order_by(col(EntryRow.number)).limit(limit)).all()


def count_unembedded(conn: Connection, model: str, after: int) -> int:
    query = select(func.count()).select_from(_unembedded(model, after).subquery())
    return conn.execute(query).scalar_one()


def save_vector(conn: Connection, entry: int, model: str, vector: bytes | None) -> None:
    """Through a SELECT, since the entry may have been erased meanwhile."""
    row = select(EntryRow.number, EntryRow.collection, literal(model), literal(vector))
    if conn.execute(delete(VectorRow).filter_by(entry=entry)).rowcount:  # another model's
        note_rebuild(conn)
    alive = row.where(EntryRow.number == entry, EntryRow.language != "")
    conn.execute(insert(VectorRow).from_select(["entry", "collection", "model", "vector"], alive))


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


def _unembedded(model: str, after: int) -> Select[int, str, str, str]:
    return (
        select(col(EntryRow.number), EntryRow.collection, EntryRow.key, EntryRow.gist)
        .outerjoin(VectorRow, col(VectorRow.entry) == EntryRow.number)
        .where(col(EntryRow.number) > after, col(VectorRow.model).is_distinct_from(model))
        .where(col(EntryRow.language) != "")
    )


def _enter(conn: Connection, mark: str, analysed: Sequence[Analysed]) -> int:
    """Returns the number of the first."""
    (last,) = run(conn, _LAST_NUMBER).fetchone() or (0,)
    entries = []
    for number, (document, *terms) in enumerate(analysed, last + 1):
        place = (mark, document.key, document.thread, document.position)
        entries.append((number, *place, *terms, "" if mark == SCANNED else gist(document.text)))
    run_many(conn, _ADD_ENTRY, entries)
    run_many(conn, _COUNT, ((mark, each.language, 1, each.length) for each in analysed))
    return int(last) + 1


def _post(conn: Connection, mark: str, numbered: Iterable[tuple[int, Analysed]]) -> None:
    rows = ((None, n, _tagged(mark, a.terms), _tagged(mark, a.context)) for n, a in numbered)
    run_many(conn, _POST, rows)


def _sieve(terms: Sequence[QueryTerm]) -> tuple[str, list[str]]:
    """A condition that every row with one of these terms meets, and its patterns."""
    # With no space in front, GLOB skips ahead to a stem's first letter, which is much quicker.
    stems = {f"*{stem} *" for term in terms for stem in term.stems}
    if len(stems) > SIEVED_STEMS:
        return "terms != '' OR context != ''", []
    kin = {f"*{piece}*" for term in terms for piece in _shortest(term.pieces(compounds=False))}
    parts = {f"*{piece}*" for term in terms for piece in _shortest(term.parts + term.ends)}
    tests = ["terms GLOB ?"] * len(stems | kin) + ["context GLOB ?"] * len(stems)
    if parts:
        tests.append(f"({_IS_COMPOUNDING} AND ({' OR '.join(['terms GLOB ?'] * len(parts))}))")
    return " OR ".join(tests), [*(stems | kin), *stems, *parts]


def _shortest(pieces: Sequence[str]) -> list[str]:
    """Whatever holds one of the pieces holds one of these."""
    return [one for one in pieces if not any(other in one and other != one for other in pieces)]


def _discount(conn: Connection, mark: str, gone: Iterable[Sequence[Any]]) -> None:
    run_many(conn, _COUNT, [(mark, language, -1, -length) for language, length in gone])
    conn.execute(delete(TotalsRow).filter_by(collection=mark, entries=0))


def _posting(command: str | None, row: Row[*tuple[Any, ...]]) -> tuple[object, ...]:
    mark = row.collection
    return command, row.number, _tagged(mark, row.terms), _tagged(mark, row.context)


def _tagged(mark: str, terms: str) -> str:
    return terms and mark + terms.replace(" ", f" {mark}")
