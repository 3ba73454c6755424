"""Analysing again what an earlier version indexed. A migration notes which entries those are.

Each step is one transaction that also notes how far it got, so a crash loses nothing. An entry
keeps its number, and with it its vector.
"""

from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import Connection

from satchel.search import queries
from satchel.search.documents import Document, analyse, tallied
from satchel.store.database import Database

BATCH = 200

Originals = Callable[[Connection, Sequence[str]], Mapping[str, Document]]


def renew_posted(db: Database, *owners: Originals) -> None:
    """Topics and facts. Each owner gives the documents that it has for some keys."""
    with db.read() as conn:
        tags = queries.outdated(conn).keys() - {queries.SCANNED}
    for tag in tags:
        while renew_some(db, tag, *owners):
            pass


def renew_some(db: Database, tag: str, *owners: Originals) -> bool:
    """Take one step, and say whether there may be more."""
    with db.read() as conn:
        if (last := queries.outdated(conn).get(tag)) is None:
            return False
        rows = queries.entries_up_to(conn, tag, last, BATCH)
        keys = [row.key for row in rows]
        documents = {key: each for owner in owners for key, each in owner(conn, keys).items()}
    analyser = tallied if tag == queries.SCANNED else analyse
    fresh = ((row, analyser(documents[row.key])) for row in rows if row.key in documents)
    changed = {
        row.number: each
        for row, each in fresh
        if (row.language, row.length, row.terms, row.context) != each[1:]
    }
    with db.write() as conn:
        queries.revise(conn, tag, changed)
        queries.note_outdated(conn, tag, rows[-1].number - 1 if len(rows) == BATCH else 0)
    return True
