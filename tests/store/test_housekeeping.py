"""No writer waits for a reader or a rebuild, and erasure is still complete in the end."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from typing_extensions import TypedDict

from satchel.base.timers import timers
from satchel.store import Applier, NewOp, Store, database
from satchel.store.database import REBUILD, SCRUB, Database, due, note_rebuild
from satchel.store.locks import WriteLock
from satchel_sync import new_id
from tests.support.homes import holds
from tests.support.waiting import eventually

SECRET = "xylophone"
STUCK_SECONDS = 20  # less than SQLite would wait for a reader


class Note(TypedDict):
    text: str


NOTES = Applier(lambda *_: None, copies_text=False)
NOTE = NOTES.declare("note/1", Note, lambda *_: None)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "notes.db", [NOTES])) as opened:
        with opened.transaction() as transaction:
            transaction.record(NewOp(NOTE, "scope", {"text": SECRET}))
        yield opened


@contextmanager
def export_open(store):
    with store.read() as conn:
        conn.exec_driver_sql("SELECT * FROM sync_ops").all()
        yield


def due_in(store):
    with store.read() as conn:
        return due(conn)


def erase_here(store):
    with store.transaction() as transaction:
        transaction.erase(["scope"])


def pull_erasure(store):
    with store.write() as conn:
        store.replica.receive(conn, [(new_id(), "note/1", "scope", 9, None)])


def erase_by_pull(store):
    pull_erasure(store)
    store.scrub()


def needs_rebuild(db):
    with db.write() as conn:
        conn.exec_driver_sql("CREATE TABLE IF NOT EXISTS filler (text)")
        conn.exec_driver_sql("INSERT INTO filler VALUES (?)", [("x" * 100,)] * 5000)
        note_rebuild(conn)


@pytest.mark.parametrize("erase", [erase_here, erase_by_pull])
def test_an_erasure_waits_for_no_reader_and_is_complete_once_that_has_gone(store, tmp_path, erase):
    with ThreadPoolExecutor(1) as pool, export_open(store):
        pool.submit(erase, store).result(STUCK_SECONDS)
        with store.transaction() as transaction:
            transaction.record(NewOp(NOTE, "other", {"text": "a question"}))
        assert (due_in(store), bool(holds(tmp_path, SECRET))) == (SCRUB, True)
    eventually(lambda: not due_in(store))
    assert holds(tmp_path, SECRET) == []


@pytest.mark.parametrize(
    "finish",
    [lambda other: other.erasures.resume(), lambda other: other.erasures.catch_up(), Store.close],
    ids=["opening", "running", "closing"],
)
def test_a_scrub_that_its_writer_never_got_to_is_done_by_another_store(store, tmp_path, finish):
    pull_erasure(store)
    assert holds(tmp_path, SECRET)
    with closing(Store(store.db.path, [NOTES])) as other:
        finish(other)
        eventually(lambda: not due_in(store))
    assert holds(tmp_path, SECRET) == []


def test_no_rebuild_is_added_to_a_wal_that_a_reader_keeps(store, tmp_path):
    needs_rebuild(store.db)
    with export_open(store):
        before = (tmp_path / "notes.db-wal").stat().st_size
        erase_here(store)
        assert (tmp_path / "notes.db-wal").stat().st_size - before < 100_000
        assert due_in(store) == REBUILD | SCRUB
    eventually(lambda: not due_in(store))


@pytest.mark.parametrize("closing_", [False, True])
def test_a_rebuild_gives_way_to_a_waiting_writer_and_stays_due(tmp_path, monkeypatch, closing_):
    with closing(Database(tmp_path / "a.db")) as db, closing(Database(db.path)) as other:
        needs_rebuild(db)
        monkeypatch.setattr(database, "QUICK_REBUILD_BYTES", 0 if closing_ else 1 << 30)
        writer, is_wanted = (
            threading.Thread(target=needs_rebuild, args=[other]),
            WriteLock.is_wanted,
        )

        def with_a_writer_waiting(lock):
            writer.start()
            return eventually(lambda: is_wanted(lock))

        with monkeypatch.context() as patch:
            patch.setattr(WriteLock, "is_wanted", with_a_writer_waiting)
            assert not db.scrub(closing=closing_)
        writer.join()
        assert due_in(db) & REBUILD
        assert db.scrub(closing=closing_)
        assert due_in(db) == 0


@pytest.mark.parametrize("in_process", [True, False])
def test_a_writer_that_comes_straight_back_stands_behind_one_that_waits(tmp_path, in_process):
    path, marker = tmp_path / "a.db", tmp_path / "written"
    program = (
        "import sys, pathlib; from satchel.store.locks import WriteLock\n"
        "with WriteLock(sys.argv[1]): pathlib.Path(sys.argv[2]).touch()"
    )

    def write():
        if not in_process:
            subprocess.run([sys.executable, "-c", program, path, marker], check=True)
            return
        with lock:
            marker.touch()

    with closing(WriteLock(path)) as lock, ThreadPoolExecutor(1) as pool:
        with lock:
            waiting = pool.submit(write)
            eventually(lock.is_wanted)
        with lock:
            assert marker.exists()
        waiting.result()


def test_a_store_with_nothing_due_starts_no_thread_and_sets_no_timer(store, monkeypatch):
    planned, threads = [], set(threading.enumerate())
    monkeypatch.setattr(timers, "set", lambda *call: planned.append(call))
    store.erasures.resume()
    erase_here(store)
    store.erasures.catch_up()
    assert (planned, set(threading.enumerate()) - threads) == ([], set())


def test_a_commit_reaches_the_drive_itself_on_macos(store):
    with store.write() as conn:
        for pragma in ("fullfsync", "checkpoint_fullfsync"):
            assert conn.exec_driver_sql(f"PRAGMA {pragma}").scalar() == 1
