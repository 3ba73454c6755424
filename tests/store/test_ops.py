"""A kind of op is one declaration, and `Transaction.record` the one way to write it."""

from contextlib import closing

import pytest
from typing_extensions import TypedDict

from satchel.store import Applier, Erasure, NewOp, OutboxGrew, Store
from satchel_sync import Op
from tests.support.ops import receive


class Note(TypedDict):
    text: str


def add_notes(transaction, ops):
    rows = [(op.scope, op.rank, op.payload["text"]) for op in ops]
    transaction.conn.exec_driver_sql("INSERT INTO note VALUES (?, ?, ?)", rows)


def erase_notes(transaction, scopes):
    for scope in scopes:
        transaction.conn.exec_driver_sql("DELETE FROM note WHERE scope = ?", (scope,))
        transaction.erase_copies("note", scope)


NOTES = Applier(erase_notes)
NOTE = NOTES.declare("note/1", Note, add_notes)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "notes.db", [NOTES])) as opened:
        with opened.write() as conn:
            conn.exec_driver_sql("CREATE TABLE note (scope, rank, text)")
        yield opened


def notes(store):
    with store.read() as conn:
        return conn.exec_driver_sql("SELECT text FROM note ORDER BY rank").scalars().all()


def record(store, text, **options):
    with store.transaction() as transaction:
        transaction.record(NewOp(NOTE, text, {"text": text}, **options))


def test_shared_local_only_and_pulled_ops_share_one_applier_and_one_clock(store):
    record(store, "shared")
    receive(store, [Op("id", "note/1", "scope", 50, '{"text": "pulled"}')])
    record(store, "private", local_only=True)
    record(store, "later")
    assert notes(store) == ["shared", "pulled", "private", "later"]
    assert [entry.scope for entry in store.replica.outbox()] == ["shared", "later"]


def test_events_come_once_after_the_commit_and_never_after_a_rollback(store):
    heard = []
    store.events.subscribe(OutboxGrew, lambda _: heard.append(notes(store)))
    with store.transaction() as transaction:
        for text in "ab":
            transaction.record(NewOp(NOTE, text, {"text": text}))
    with pytest.raises(TypeError), store.transaction() as transaction:  # noqa: PT012
        transaction.record(NewOp(NOTE, "c", {"text": "c"}))
        transaction.record(NewOp(NOTE, "d", {"text": object()}))
    assert heard == [notes(store)] == [["a", "b"]]


def test_an_erasure_stays_due_until_its_subscriber_succeeds(store):
    record(store, "a")
    unsubscribe = store.events.subscribe(Erasure, lambda _: 1 / 0)
    with store.transaction() as transaction:
        transaction.erase(["a"])
    assert not store.erasures.resume()
    unsubscribe()
    heard = []
    store.events.subscribe(Erasure, heard.append)
    assert [store.erasures.resume(), store.erasures.resume()] == [True, True]
    assert heard == [Erasure("note", "a", repeated=False)]


def test_an_erasure_that_overtakes_some_work_is_repeated_after_it(store):
    heard = []
    store.events.subscribe(Erasure, lambda erasure: heard.append(erasure.repeated))
    with store.erasures.repeated_after(), store.transaction() as transaction:
        transaction.erase(["a"])
    assert heard == [False, True]
