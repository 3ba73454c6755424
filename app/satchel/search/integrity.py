"""Checking a collection's part of the index against its documents, and rebuilding it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from satchel.search import analysis, queries
from satchel.search.documents import Document


def problems(conn: Connection, collection: str, documents: Sequence[Document]) -> Iterator[str]:
    due = {each.key: analysis.words(each.text) for each in documents}
    posted = queries.posted_counts(conn, collection)
    keys = {row[0]: row[1] for row in queries.entries_from(conn, collection, 0, with_terms=False)}
    is_current = queries.is_current(conn, collection)
    sound = sum(
        (words := due.get(keys[number])) is not None
        and (terms.split() == analysis.stems(words, language) or not is_current)
        and posted.get(number, 0) == len(terms.split())
        for number, terms, language in queries.entries(conn, keys)
    )
    if wrong := max(len(due), len(keys)) - sound:
        yield f"the text index is wrong for {wrong} texts"
    if queries.totals(conn, collection).entries != len(keys):
        yield "the text index has wrong totals"
    if damaged := _damaged_vectors(conn, collection):
        yield f"{len(damaged)} vectors are unusable"


def rebuild(conn: Connection, collection: str, documents: Sequence[Document]) -> None:
    """Sound vectors stay, since they are slow to make. Others are embedded again."""
    vectors, damaged = queries.every_vector(conn, collection), _damaged_vectors(conn, collection)
    queries.clear(conn, collection)
    queries.add(conn, collection, documents)
    for row in vectors:
        if row.number not in damaged:
            queries.restore_vector(conn, collection, row)


def _damaged_vectors(conn: Connection, collection: str) -> set[int]:
    """Those that are blank, belong to no entry, or differ in size from most of their model's."""
    rows = [row for row in queries.every_vector(conn, collection) if row.vector is not None]
    sizes = Counter((row.model, len(row.vector)) for row in rows)
    usual = {model: size for (model, size), _ in reversed(sizes.most_common())}
    return {
        row.number
        for row in rows
        if row.key is None or not any(row.vector) or len(row.vector) != usual[row.model]
    }
