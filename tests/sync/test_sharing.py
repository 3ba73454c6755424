"""Streams that one account writes and others read."""

import sqlite3
from contextlib import closing

import pytest

from satchel_sync import Refused, SyncError, new_id, shared_stream, split_stream, wire
from satchel_sync.departures import depart
from satchel_sync.op import MAX_COUNTER, TOMBSTONE
from satchel_sync.server import Log, grants
from tests.support.homes import holds
from tests.support.waiting import eventually
from tests.sync.notebook import NOTE
from tests.sync.simulation import copy_database

STREAM = "lee/notes"


def share(notebook, text, scope="scope"):
    with notebook.write() as conn:
        notebook.replica.record(conn, NOTE, scope, text, STREAM)


def withdraw(notebook, scope):
    with notebook.write() as conn:
        notebook.replica.erase(conn, [scope], STREAM)


def shared(notebook):
    with notebook.read() as conn:
        return [op.payload for op in notebook.replica.shared_ops(conn, STREAM)]


def exchange(log, account, *ops, stream=STREAM):
    fields = {"nonce": "n", "account": account, "cursor": wire.START, "page_bytes": 10_000}
    return log.serve(wire.Exchange(stream=stream, ops=list(ops), **fields))


@pytest.fixture
def log(engine):
    log = Log(engine)
    log.grants.allow_sharing("lee")
    return log


@pytest.fixture
def owner(device, log):
    """Lee's device, having shared one op with Ana."""
    notebook, syncer = device("lee", account="lee", token=lambda: "token-of-lee")
    share(notebook, "first words", "first")
    syncer.now()
    assert syncer.change_readers(STREAM, admit=["ana"]) == ["ana"]
    return notebook, syncer


@pytest.mark.parametrize("account", ["lee", "jwt:https://id.example/7", "jwt:a%2Fb"])
def test_a_streams_name_tells_its_owner(account):
    assert split_stream(shared_stream(account, "a/b")) == (account, "a/b")


def test_a_waiting_reader_hears_of_admission_writes_and_dismissal(device, owner, log, monkeypatch):
    monkeypatch.setattr(wire, "MAX_WAIT_SECONDS", 3600.0)
    lee, writer = owner
    ben, reader = device("ben", background=True, account="ben", token=lambda: "token-of-ben")
    eventually(lambda: reader.status().online)
    log.grants.change_readers(STREAM, admit=["ben"])
    eventually(lambda: shared(ben) == ["first words"])
    share(lee, "more")
    writer.now()
    eventually(lambda: shared(ben) == ["first words", "more"])
    log.grants.change_readers(STREAM, dismiss=["ben"])
    eventually(lambda: shared(ben) == [])


def test_a_reader_cannot_write_and_a_stranger_cannot_read(device, owner, log):
    log.grants.allow_sharing("ana")  # a right to share her own is no right to Lee's
    answer = exchange(log, "ana", ["a", NOTE, "s", 1, "x"], ["b", TOMBSTONE, "first", 2, None])
    assert answer.verdicts == ["rejected", "rejected"]
    assert [op[-1] for op in answer.page] == ["first words"]
    with pytest.raises(Refused, match="no stream"):
        exchange(log, "ben")
    ana, syncer = device("ana")
    syncer.now()
    with pytest.raises(SyncError, match="Only its owner"):
        share(ana, "mine")
    with pytest.raises(Refused, match="Only the owner"):
        syncer.change_readers(STREAM, admit=["ben"])


def test_ids_scopes_and_counters_stay_within_their_stream(device, owner, log):
    ana, syncer = device("ana")
    [mine] = ana.add("mine", scope="private")
    twin = [mine.id, NOTE, "private", MAX_COUNTER, '"theirs"']
    exchange(log, "lee", twin, [new_id(), TOMBSTONE, "private", 1, None])
    syncer.now()
    ana.add("later", scope="private")
    status = syncer.now()
    assert (ana.texts(), status.pending, status.parked) == (["mine", "later"], 0, 0)
    assert status.pulled == status.total == 5


def give_up(notebook):
    with notebook.write() as conn:
        depart(notebook.replica, conn, STREAM)


def test_a_departure_reaches_the_server_and_the_readers_other_devices(device, owner, log):
    (laptop, first), (phone, second) = device("laptop"), device("phone")
    first.now(), second.now()
    give_up(laptop)
    assert (shared(laptop), first.status().pending, log.grants.readers(STREAM)) == ([], 1, ["ana"])
    assert (first.now().pending, log.grants.readers(STREAM)) == (0, [])
    assert (second.now().total, shared(laptop), shared(phone)) == (1, [], [])


def test_a_late_departure_does_not_undo_a_later_admission(device, owner, log):
    ana, reader = device("ana")
    reader.now()
    give_up(ana)
    log.grants.change_readers(STREAM, dismiss=["ana"])
    log.grants.change_readers(STREAM, admit=["ana"])
    reader.now()
    assert (shared(ana), log.grants.readers(STREAM)) == (["first words"], ["ana"])


@pytest.mark.parametrize("admitted_again", [False, True])
def test_a_departure_sent_again_to_a_restored_server_ends_only_its_own_grant(
    device, owner, log, tmp_path, admitted_again
):
    live, backup = tmp_path / "server" / "log.db", tmp_path / "backup.db"
    if admitted_again:
        log.grants.change_readers(STREAM, dismiss=["ana"])
    copy_database(live, backup)
    log.grants.change_readers(STREAM, admit=["ana"])
    ana, reader = device("ana")
    reader.now()
    give_up(ana)
    reader.now()
    copy_database(backup, live)
    log.grants.change_readers(STREAM, admit=["ana"])  # changes nothing where the backup has her
    reader.now(), reader.now()
    assert bool(shared(ana)) == bool(log.grants.readers(STREAM)) == admitted_again


def test_a_dismissed_reader_forgets_the_stream_and_can_have_it_again(device, owner):
    ana, reader = device("ana")
    for _ in range(2):
        owner[1].change_readers(STREAM, admit=["ana"])
        reader.now()
        assert shared(ana) == ["first words"]
        owner[1].change_readers(STREAM, dismiss=["ana"])
        assert reader.now().total == 0
        assert not holds(ana.folder, "first words")


def test_a_restored_server_is_refilled_by_the_owner_alone(device, owner, log, tmp_path):
    lee, writer = owner
    ana, reader = device("ana")
    database = tmp_path / "server" / "log.db"
    copy_database(database, tmp_path / "backup.db")
    share(lee, "second")
    withdraw(lee, "first")
    writer.now()
    reader.now()
    copy_database(tmp_path / "backup.db", database)

    status = reader.now()
    assert (shared(ana), status.pending, status.parked) == (["second"], 0, 0)
    assert exchange(log, "lee").head == 1
    writer.now()
    assert [op[-1] for op in exchange(log, "lee").page] == [None, "second", None]
    assert (reader.now().pulled, shared(ana)) == (3, ["second"])


def test_a_wiped_server_erases_nothing_and_is_refilled_once_the_owner_may_share(
    device, owner, log, tmp_path
):
    ana, reader = device("ana")
    reader.now()
    with closing(sqlite3.connect(tmp_path / "server" / "log.db")) as conn, conn:
        for table in ("log", "streams", "grants", "sharers"):
            conn.execute(f"DELETE FROM sync_{table}")
    assert reader.now().online
    assert shared(ana) == ["first words"]
    assert owner[1].now().parked == 1
    log.grants.allow_sharing("lee")
    assert owner[1].now().parked == 0
    assert [op[-1] for op in exchange(log, "lee").page] == ["first words"]


def test_an_account_that_shares_nothing_syncs_in_one_request(device, relay):
    ana, syncer = device("ana")
    ana.add("one")
    syncer.now()
    assert len(relay.calls) == 1


def test_a_change_of_readers_that_passes_a_limit_changes_nothing(owner, log, monkeypatch):
    monkeypatch.setattr(grants, "MAX_READERS", 2)
    with pytest.raises(Refused, match="2 readers"):
        owner[1].change_readers(STREAM, admit=["ben", "cy"])
    assert log.grants.readers(STREAM) == ["ana"]
    monkeypatch.setattr(grants, "MAX_STREAMS", 1)
    assert exchange(log, "lee", ["a", NOTE, "s", 1, "x"], stream="lee/2").verdicts == ["rejected"]
