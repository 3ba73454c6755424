"""Putting the right version of each source in force, and clearing away those that were erased.

A textbook takes seconds, so this follows the ops that call for it, in short transactions. Each
step is worked out from the rows, so after a crash the whole simply runs again.
"""

import json
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from sqlalchemy import Connection

from satchel import search
from satchel.chat.ops import withdraw
from satchel.documents import Passage
from satchel.documents.locations import unit_of
from satchel.store import Chore, RowsChanged, Store
from satchel.store.database import note_rebuild
from satchel.tutor import queries
from satchel.tutor.records import StudyChanged, digest
from satchel.tutor.tables import DraftRow, SourceRow

SLICE_CHARS = 100_000  # of text that one transaction adds to the index or takes out of it
SLICES_A_MERGE = 40

T = TypeVar("T")


class _OvertakenError(Exception):
    """Another version has won in the meantime."""


def headings_of(source: str, passages: Iterable[Passage]) -> list[str]:
    """What steps are made of. The name of a spreadsheet's sheet is none."""
    # A heading with nothing under it, such as an author's name, is its passage's whole text.
    headings = (each.heading for each in passages if not each.heading.endswith(each.text))
    return [] if unit_of(source) == "row" else list(dict.fromkeys(headings))


def collection(topic: str) -> str:
    return f"topic:{topic}"


def indexed_chunks(conn: Connection, ids: Sequence[str]) -> dict[str, search.Document]:
    return {id: _document(id, each) for id, each in queries.passages_by_id(conn, ids).items()}


def _steps(store: Store) -> Iterator[None]:
    while True:
        with store.read() as conn:
            if not queries.has_chores(conn):
                return
        _erase_drafts(store)
        try:
            yield from _round(store)
        except _OvertakenError:
            continue


SETTLING = Chore(queries.has_chores, _steps)


def _erase_drafts(store: Store) -> None:
    """Chores and jobs take turns, so whoever was writing these has failed or died."""
    with store.read() as conn:
        drafts = queries.drafts(conn)
    for scope, stream in drafts:
        with store.transaction() as transaction:
            transaction.erase([scope], stream=stream)
            queries.delete_scopes(transaction.conn, DraftRow, [scope])


def _round(store: Store) -> Iterator[None]:
    with store.read() as conn:
        last, sources, erased = queries.unsettled(conn)
    stale: dict[str, dict[str, int]] = {}
    for topic, name in sources:
        losers = yield from _settle(store, topic, name)
        stale.setdefault(topic, {}).update(losers)
    for topic, sizes in stale.items():
        yield from _unindex(store, topic, sizes)
    if erased:
        yield from _clear_away(store, erased)
    with store.transaction() as transaction:
        queries.mark_settled(transaction.conn, last)
        if erased:
            note_rebuild(transaction.conn)
            transaction.must_scrub = True


def _settle(store: Store, topic: str, name: str) -> Generator[None, None, dict[str, int]]:
    """Index the winner and put it in force. Chunks that it shares keep their vectors.

    Returns the size of each chunk that is still indexed for another version alone.
    """
    index = collection(topic)
    with store.read() as conn:
        scope, origin = queries.winning_version(conn, topic, name)
        passages = queries.passages(conn, scope)
        chunks = dict(passages)
        others = queries.chunk_sizes(conn, queries.known_versions(conn, topic, name) - {scope})
        indexed = search.held_keys(conn, index, [*chunks, *others])
    fresh = [_document(id, each) for id, each in chunks.items() if id not in indexed]
    for documents in _slices(fresh, lambda document: len(document.text)):
        analysed = list(map(search.analyse, documents))
        with store.write() as conn:
            search.post(conn, index, analysed)
        yield
    row = {"topic": topic, "name": name, "scope": scope, "origin": origin, "chunks": len(chunks)}
    row["digest"] = digest(each for _, each in passages)
    row["headings"] = json.dumps(headings_of(name, (each for _, each in passages)))
    _put_in_force(store, topic, name, row)
    return {id: size for id, size in others.items() if id in indexed and id not in chunks}


def _put_in_force(store: Store, topic: str, name: str, row: Mapping[str, object]) -> None:
    with store.transaction() as transaction:
        conn = transaction.conn
        if queries.winning_version(conn, topic, name)[0] != row["scope"]:
            raise _OvertakenError
        queries.delete_source(conn, topic, name)
        if row["scope"]:
            queries.add(conn, SourceRow, row)
        transaction.announce(RowsChanged())
        transaction.announce(StudyChanged())


def _unindex(store: Store, topic: str, sizes: Mapping[str, int]) -> Iterator[None]:
    for count, ids in enumerate(_slices(list(sizes), sizes.__getitem__), 1):
        with store.write() as conn:
            search.unpost(conn, collection(topic), ids)
        yield
        # A merge pauses only after writing, so one in which all cancels out would never pause.
        if count % SLICES_A_MERGE == 0:
            yield from _merge(store)


def _clear_away(store: Store, scopes: Sequence[str]) -> Iterator[None]:
    with store.read() as conn:
        cited, parts = queries.chunk_ids_only_in(conn, scopes), queries.part_sizes(conn, scopes)
    with store.transaction() as transaction:
        withdraw(transaction, "chunk_ids", cited)
    for some in _slices(list(parts), parts.__getitem__):
        with store.write() as conn:
            queries.delete_passages(conn, some)
        yield
    yield from _merge(store)


def _merge(store: Store) -> Iterator[None]:
    more = True
    while more:
        with store.write() as conn:
            more = search.merge_some(conn)
        yield


def _slices(items: Sequence[T], size: Callable[[T], int]) -> Iterator[Sequence[T]]:
    start = total = 0
    for end, item in enumerate(items, 1):
        total += size(item)
        if total >= SLICE_CHARS or end == len(items):
            yield items[start:end]
            start, total = end, 0


def _document(id: str, passage: Passage) -> search.Document:
    text = f"{passage.heading}\n{passage.text}" if passage.heading else passage.text
    return search.Document(id, text)
