"""Faults that users of sync engines report, against `satchel server run` behind a relay."""

import json
import random
import shutil
import sqlite3
import ssl
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import trustme
from sqlalchemy import create_engine, inspect

from satchel import Satchel
from satchel.chat.ops import FIELD, LEAF, SESSIONS
from tests.support.homes import holds
from tests.support.relay import Relay, Reply
from tests.support.server import ServerProcess
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
on_both_databases = pytest.mark.parametrize("server", ["sqlite", "postgresql"], indirect=True)
on_postgresql = pytest.mark.parametrize("server", ["postgresql"], indirect=True)


@pytest.fixture(scope="module")
def sqlite_server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("sqlite")) as server:
        yield server


@pytest.fixture(scope="module")
def postgresql_server(tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("postgresql")
    with ServerProcess(folder, db=postgres.create_database()) as server:
        yield server


@pytest.fixture(scope="module")
def second_replica(postgresql_server):
    with ServerProcess(postgresql_server.folder, db=postgresql_server.db) as server:
        yield server


@pytest.fixture
def server(request, tmp_path, stack):
    """A server shared between tests, or with the parameter "own", one to kill."""
    which = getattr(request, "param", "sqlite")
    if which == "own":
        return stack.enter_context(ServerProcess(tmp_path / "server"))
    return request.getfixturevalue(f"{which}_server")


@pytest.fixture
def account():
    return f"ana-{uuid.uuid4().hex}"


@pytest.fixture
def token(server, account):
    return server.add_user(account)


@pytest.fixture
def relay(server):
    with Relay(server.url) as relay:
        yield relay


@pytest.fixture
def device(tmp_path, relay, token, stack):
    def open_device(name, *, background=False, url=relay.url, token=token):
        home = tmp_path / name
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_text(f"[sync]\nbackground = {json.dumps(background)}\n")
        app = stack.enter_context(Satchel(home))
        app.login(url, token=token)
        return app

    return open_device


def say(app, *texts, session="chat", **options):
    for text in texts:
        app.session(session).append("user", text, **options)


def texts(app, session="chat"):
    return sorted(message.content for message in app.session(session).messages(all_branches=True))


def numbered(count, label="message"):
    return [f"{label} {n:04}" for n in range(count)]


def settle(*apps):
    for app in apps * 2:
        status = app.sync.now()
        assert status.online, status.last_error


def start_writer(stack, *arguments):
    command = [sys.executable, "-m", "tests.sync.writer", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    writer = stack.enter_context(subprocess.Popen(command, cwd=ROOT, text=True, **pipes))
    stack.callback(writer.kill)
    return writer


def test_a_rejected_op_is_parked_alone_and_can_be_retried(device, relay, tmp_path):
    ana, other = device("a"), device("b")
    say(ana, *numbered(100))

    def damage_the_third(call):
        request = call.json()
        request["ops"][2][3] = -1
        call.rewrite(request)
        relay.heal()
        return call.forward()

    def outbox(verb):
        command = [sys.executable, "-m", "satchel", "--home", tmp_path / "a", "outbox", verb]
        return subprocess.check_output(command, text=True)

    relay.fault = damage_the_third
    settle(ana, other)
    assert (ana.sync.status().pending, ana.sync.status().parked) == (0, 1)
    assert texts(other) == [text for text in numbered(100) if text != "message 0002"]
    assert "counter" in outbox("list")
    outbox("retry")
    settle(ana, other)
    assert [message.content for message in other.session("chat").messages()] == numbered(100)


@on_postgresql
def test_a_lost_answer_retried_on_another_replica_leaves_one_copy(device, relay, second_replica):
    ana, other = device("a"), device("b")
    say(ana, *numbered(5))

    def lose_the_answer(call):
        assert call.forward().status == 200
        relay.upstream = second_replica.url
        relay.heal()

    relay.fault = lose_the_answer
    settle(ana, other)
    assert relay.upstream == second_replica.url
    assert other.sync.status().total == 5
    assert texts(ana) == texts(other) == numbered(5)


@on_postgresql
def test_a_pull_skips_nothing_while_writers_race_on_two_replicas(device, server, second_replica):
    reader = device("reader")
    writers = [device(f"w{n}", url=(server, second_replica)[n % 2].url) for n in range(4)]

    def write(n):
        for text in numbered(15, f"writer {n}"):
            say(writers[n], text)
            assert writers[n].sync.now().pending == 0

    with ThreadPoolExecutor(4) as pool:
        racing = [pool.submit(write, n) for n in range(4)]
        while not all(race.done() for race in racing):
            assert reader.sync.now().online
        for race in racing:
            race.result()
    settle(reader)
    assert texts(reader) == [text for n in range(4) for text in numbered(15, f"writer {n}")]


@pytest.mark.parametrize("server", ["own"], indirect=True)
def test_devices_refill_a_restored_server_and_then_a_wiped_one(
    device, relay, server, account, tmp_path
):
    def copy(source, target):
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)

    live, backup = server.folder / "server.db", tmp_path / "backup.db"
    ana, late = device("a"), device("late")
    say(ana, "before the backup")
    say(ana, "a secret", session="doomed")
    settle(ana, late)
    copy(live, backup)
    say(ana, "after the backup")
    ana.sessions.clear("doomed")
    settle(ana)

    copy(backup, live)
    say(late, *numbered(5))  # writes past the cursor that Ana holds
    settle(late, ana, late)
    everything = ["after the backup", "before the backup", *numbered(5)]
    assert texts(ana) == texts(late) == everything
    assert texts(late, "doomed") == []

    server.kill()
    for path in server.folder.glob("server.db*"):
        path.unlink()
    token = server.add_user(account)
    server.start()
    assert ana.sync.now().paused
    ana.login(relay.url, token=token)
    fresh = device("fresh", token=token)
    settle(ana, fresh)
    assert texts(fresh) == everything  # the other device's messages too
    assert not holds(server.folder, "a secret")


def test_a_copied_folder_and_its_original_both_get_their_writes_through(device, tmp_path):
    original = device("a")
    say(original, "synced")
    settle(original)
    say(original, "in both outboxes")
    original.close()
    shutil.copytree(tmp_path / "a", tmp_path / "copy")
    original, copy = device("a"), device("copy")
    say(original, "by the original")
    settle(original)
    say(copy, "by the copy")
    settle(copy, original)
    expected = ["by the copy", "by the original", "in both outboxes", "synced"]
    assert texts(original) == texts(copy) == expected


def test_a_wrong_clock_changes_neither_order_nor_merging(device):
    ahead, behind = device("a"), device("b")
    now, year = datetime.now(UTC), timedelta(days=365)
    say(ahead, "first", created_at=now + year)
    settle(ahead, behind)
    say(behind, "second", created_at=now)
    say(behind, "third", created_at=now - year)
    settle(behind, ahead)
    for app in (ahead, behind):
        assert [m.content for m in app.session("chat").messages()] == ["first", "second", "third"]


@pytest.mark.parametrize(
    "reply",
    [
        Reply(200, b"<html>Accept the terms to go online</html>", {"Content-Type": "text/html"}),
        Reply(302, headers={"Location": "/portal"}),
        Reply(307, headers={"Location": "/portal"}),
        Reply(200, b"{}", {"Content-Type": "application/json"}),
        Reply(403, b"<html>Blocked</html>"),
        Reply(200, b" " * 100_000, seconds_per_byte=0.05),
    ],
    ids=["html", "302", "307", "empty object", "403", "trickle"],
)
def test_a_login_page_or_a_trickle_only_means_offline(device, relay, reply):
    ana = device("a")
    say(ana, "synced")
    settle(ana)
    say(ana, "waiting")
    relay.fault = lambda call: reply
    status = ana.sync.now()
    assert (status.online, status.paused, status.pending, status.pulled) == (False, False, 1, 1)
    assert not any("portal" in call.path for call in relay.calls)
    relay.heal()
    assert ana.sync.now().pending == 0


def test_a_bad_certificate_means_offline_and_never_sees_the_token(
    device, server, stack, tmp_path, monkeypatch
):
    trusted, stranger = trustme.CA(), trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "trusted.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted.pem"))
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trusted.issue_cert("127.0.0.1").configure_cert(tls)
    relay = stack.enter_context(Relay(server.url, tls))
    ana = device("a", url=relay.url)
    say(ana, "waiting")

    stranger.issue_cert("127.0.0.1").configure_cert(tls)
    relay.calls.clear()
    status = ana.sync.now()
    assert (status.online, status.pending, relay.calls) == (False, 1, [])
    assert "certificate" in status.last_error
    trusted.issue_cert("127.0.0.1").configure_cert(tls)
    assert ana.sync.now().pending == 0


def test_an_expired_token_is_refreshed_or_pauses_with_the_queue_whole(device, token):
    stale = []
    ana = device("a", token=lambda: stale.pop() if stale else token)
    say(ana, "after one refresh")
    stale += ["expired"]
    assert ana.sync.now().pending == 0

    say(ana, *numbered(3))
    stale += ["expired"] * 100
    status = ana.sync.now()
    assert (status.paused, status.pending, status.parked, len(stale)) == (True, 3, 0, 98)
    assert "Sign in again" in status.last_error
    stale.clear()
    status = ana.sync.now()
    assert (status.paused, status.pending) == (False, 0)


def test_a_token_that_turns_into_another_accounts_crosses_nothing(device, server, token):
    current, of_ben = [token], server.add_user(f"ben-{uuid.uuid4().hex}")
    ana, ben = device("a", token=lambda: current[0]), device("ben", token=of_ben)
    say(ana, "of Ana")
    say(ben, "of Ben")
    settle(ben)
    current[0] = of_ben
    assert ana.sync.now().paused
    settle(ben)
    assert (texts(ana), texts(ben), ana.sync.status().pending) == (["of Ana"], ["of Ben"], 1)


def test_another_account_signing_in_during_a_sync_crosses_and_discards_nothing(
    device, relay, server, token
):
    of_ben = server.add_user(f"ben-{uuid.uuid4().hex}")
    shared = device("shared", background=True)
    in_flight = threading.Event()

    def hold(call):
        if not call.ops:
            return call.forward()
        in_flight.set()
        return call.hang()

    relay.fault = hold
    say(shared, "of Ana")
    assert in_flight.wait(60)
    shared.login(server.url, token=of_ben)
    say(shared, "of Ben")
    ben, ana = device("ben", token=of_ben), device("ana")
    settle(shared, ben)
    assert texts(shared) == texts(ben) == ["of Ben"]
    shared.login(server.url, token=token)
    settle(shared, ana)
    assert texts(shared) == texts(ana) == ["of Ana"]


@on_both_databases
def test_awkward_text_is_the_same_on_every_device(device):
    ana, other = device("a"), device("b")
    awkward = ["a\0b", "half \ud83d", "line\u2028break\x85", "x" * 1_000_000, "🎒" * 250_000]
    say(ana, *awkward)
    settle(ana, other)
    assert texts(other) == texts(ana) == sorted(awkward)


@on_both_databases
def test_a_delete_is_final_and_an_offline_addition_stays_on_its_device(device, server, tmp_path):
    ana, offline = device("a"), device("b")
    say(ana, "xylophone first")
    say(ana, "this one stays", session="kept")
    settle(ana, offline)
    assert offline.sessions.search("xylophone")
    ana.sessions.clear("chat")
    settle(ana)
    say(offline, "xylophone second")
    fresh = device("c")
    settle(offline, ana, fresh)
    [rescued] = offline.sessions.search("xylophone")
    assert rescued.content == "xylophone second"
    offline.sessions.clear(rescued.session_id)

    for app in (ana, offline, fresh):
        assert [session.id for session in app.sessions.list()] == ["kept"]
        assert app.sessions.search("xylophone") == []
    engine = create_engine(server.db)
    with engine.connect() as conn:
        tables = inspect(conn).get_table_names()
        rows = str([conn.exec_driver_sql(f'SELECT * FROM "{t}"').all() for t in tables])
    engine.dispose()
    assert "sync_log" in tables
    assert "xylophon" not in rows
    assert not holds(server.folder, "xylophon")
    assert not holds(tmp_path, "xylophon")


def test_a_newer_kind_of_op_is_kept_and_applied_after_the_upgrade(device, monkeypatch):
    newer = device("a")
    say(newer, "in a kind that the other lacks")
    settle(newer)
    with monkeypatch.context() as patch:
        patch.setattr(SESSIONS, "kinds", [LEAF, FIELD])
        older = device("b")
        settle(older)
        assert (texts(older), older.sync.status().pulled) == ([], 1)
        older.close()
    assert texts(device("b")) == ["in a kind that the other lacks"]


def test_sync_resumes_by_itself_when_a_request_died_in_the_laptops_sleep(device, relay):
    ana, other = device("a", background=True), device("b")
    asleep = threading.Event()

    def never_answer_once(call):
        """After sleep a connection is neither closed nor alive."""
        if call.ops and not asleep.is_set():
            asleep.set()
            return call.hang()
        return call.forward()

    relay.fault = never_answer_once
    say(ana, "written as the lid closed")
    eventually(lambda: ana.sync.status().pending == 0)
    settle(other)
    assert asleep.is_set()
    assert texts(other) == ["written as the lid closed"]


@pytest.mark.parametrize("moment", ["before the server", "after its commit", "at random"])
def test_killing_a_device_loses_no_acknowledged_write(device, relay, stack, tmp_path, moment):
    device("a").close()
    writer = start_writer(stack, tmp_path / "a", "message")

    def kill_at_the_tenth(call):
        if len(relay.calls) < 10:
            return call.forward()
        reply = call.forward() if moment != "before the server" else None
        if moment == "at random":
            threading.Timer(random.uniform(0, 0.02), writer.kill).start()
            return reply
        writer.kill()
        return None

    relay.fault = kill_at_the_tenth
    acknowledged = writer.stdout.read().split()
    relay.heal()
    ana, other = device("a"), device("b")
    settle(ana, other)
    assert len(acknowledged) >= 5
    assert set(acknowledged) <= set(texts(other))
    assert texts(other) == texts(ana) == sorted(set(texts(ana)))


@pytest.mark.parametrize("server", ["own"], indirect=True)
def test_killing_the_server_loses_nothing_that_it_acknowledged(device, server, token):
    ana = device("a", url=server.url)
    threading.Timer(0.5, server.kill).start()
    written = []
    while not written or ana.sync.now().online:
        written += numbered(20, f"round {len(written):06}")
        say(ana, *written[-20:])
    acknowledged = written[: len(written) - ana.sync.status().pending]
    server.kill()
    server.start()
    other = device("b")
    settle(other)
    assert set(acknowledged) <= set(texts(other))
    settle(ana, other)
    assert texts(other) == written


@posix_only
def test_a_full_disk_refuses_the_write_and_keeps_every_earlier_one(device, stack, tmp_path):
    device("a").close()
    writer = start_writer(stack, tmp_path / "a", "message", 1_000_000)
    printed, complaint = writer.communicate()
    assert complaint.startswith("refused:"), complaint
    ana, other = device("a"), device("b")
    settle(ana, other)
    assert texts(other) == sorted(printed.split()) != []


def test_batches_shrink_until_a_lossy_link_carries_the_queue_both_ways(device, relay):
    ana, other = device("a"), device("b")
    rng = random.Random(0)
    thread = [{"role": "user", "content": rng.randbytes(200).hex()} for _ in range(300)]
    ana.sessions.save("chat", thread)

    def break_long_transfers(call):
        reply = call.forward() if len(call.body) < 8000 else None
        return reply if reply and len(reply.body) < 8000 else None

    relay.fault = break_long_transfers
    eventually(lambda: ana.sync.now().pending == 0)
    eventually(lambda: other.sync.now().pulled == 300)
    assert other.sessions.load("chat") == thread
