"""Syncing in the background."""

import time
from contextlib import closing
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from satchel_sync import Remote, Syncer, background, wire
from tests.support.link import NetworkLink
from tests.support.relay import Reply
from tests.support.waiting import eventually
from tests.sync.conftest import serving
from tests.sync.notebook import Notebook


@pytest.fixture(autouse=True)
def short_ticks(monkeypatch):
    monkeypatch.setattr(background, "_TICK_SECONDS", 0.5)


def polls(relay):
    return [call for call in relay.calls if call.path == wire.WAIT_PATH]


def test_a_write_reaches_a_device_on_another_replica_within_its_long_poll(
    device, engine, relay, stack, monkeypatch
):
    monkeypatch.setattr(wire, "MAX_WAIT_SECONDS", 3600.0)
    ana, writer = device("a", background=True, url=stack.enter_context(serving(engine)))
    other, reader = device("b", background=True)
    seen = []
    reader.subscribe(lambda _: seen.append(other.texts()))
    eventually(lambda: len(polls(relay)) == 2)
    ana.add("hello")
    writer.wake()
    eventually(lambda: ["hello"] in seen)


def test_an_idle_device_only_holds_a_long_poll(device, relay, engine):
    _, syncer = device("a", background=True)
    eventually(lambda: syncer.status().online and len(polls(relay)) == 2)
    time.sleep(1.5)  # three ticks, in which nothing should happen
    assert len(relay.calls) == 3
    eventually(lambda: engine.pool.checkedout() == 0)


def test_one_syncer_works_for_a_store_and_another_takes_over(device, relay):
    _, holder = device("a", background=True)
    eventually(lambda: len(polls(relay)) == 2)
    shared, second = device("a", background=True)
    shared.add("no wake reaches the holder")
    eventually(lambda: second.status().pending == 0 and second.status().online)
    assert [call.json()["seconds"] for call in polls(relay)].count(0) == 1
    holder.close()
    shared.add("after the holder has gone")
    eventually(lambda: second.status().pending == 0)


def test_a_process_without_the_role_pushes_its_own_write_and_needs_no_tick(
    device, relay, monkeypatch
):
    monkeypatch.setattr(background, "_TICK_SECONDS", 3600.0)
    _, holder = device("a", background=True)
    eventually(lambda: holder.status().online and len(polls(relay)) == 2)
    shared, second = device("a", background=True)
    shared.add("typed in the second process")
    second.wake()
    eventually(lambda: second.status().pending == 0)


def test_the_tick_is_long_unless_a_backoff_ends_sooner(tmp_path, relay, stack, monkeypatch):
    monkeypatch.undo()
    ticks = []

    def by_hand(tick):
        ticks.append(tick)
        return SimpleNamespace(wake=lambda: None, close=lambda: None)

    notebook = stack.enter_context(closing(Notebook(tmp_path / "a")))
    syncer = stack.enter_context(closing(Syncer(notebook.replica, tmp_path / "lock", by_hand)))
    syncer.connect(Remote(relay.url, "ana", lambda: "token-of-ana"))
    relay.fault = lambda call: Reply(503)
    assert ticks[0]() <= 0.5
    relay.heal()
    syncer.now()
    assert ticks[0]() == 5


def test_an_idle_device_whose_polls_keep_breaking_writes_and_says_nothing(device, relay):
    relay.fault = lambda c: c.forward() if c.is_exchange or not c.json()["seconds"] else None
    ana, syncer = device("a", background=True)
    statuses = []
    syncer.subscribe(statuses.append)
    eventually(lambda: statuses and statuses[-1].last_synced_at)
    before = len(statuses), (ana.folder / "notes.db-wal").read_bytes()
    calls = len(relay.calls)
    eventually(lambda: sum(call.is_exchange for call in relay.calls[calls:]) >= 3)
    assert (len(statuses), (ana.folder / "notes.db-wal").read_bytes()) == before


def test_the_outbox_drains_by_itself_when_the_server_is_back(device, relay):
    relay.fault = lambda call: Reply(503)
    ana, syncer = device("a", background=True)
    statuses = []
    syncer.subscribe(statuses.append)
    ana.add("written offline")
    eventually(lambda: any(s.pending == 1 and s.last_error for s in statuses))
    relay.heal()
    eventually(lambda: statuses[-1].online and statuses[-1].pending == 0)


def test_an_idle_device_notices_an_outage(device, relay, monkeypatch):
    monkeypatch.setattr(wire, "MAX_WAIT_SECONDS", 0.1)
    _, syncer = device("a", background=True)
    eventually(lambda: syncer.status().online and len(polls(relay)) >= 2)
    relay.fault = lambda call: None
    eventually(lambda: not syncer.status().online)


@pytest.mark.parametrize("holds_role", [True, False])
def test_a_reported_outage_shows_at_once_and_ends_by_itself(
    device, server_url, stack, monkeypatch, holds_role
):
    monkeypatch.setattr("satchel_sync.background._LOOKOUT_TIMEOUT_SECONDS", 0.3)
    link = stack.enter_context(NetworkLink(server_url))
    options = {"background": True, "url": link.url, "timeout": 3600}  # so no request times out
    ana, syncer = device("a", **options)
    eventually(lambda: syncer.status().online)
    if not holds_role:
        ana, syncer = device("a", **options)
    statuses = []
    syncer.subscribe(statuses.append)
    link.silence()
    ana.add("into the silence")
    time.sleep(0.6)  # a tick, whose sync hangs

    syncer.report_outage("The link has gone silent.")
    assert (syncer.status().online, syncer.status().last_error) == (
        False,
        "The link has gone silent.",
    )
    eventually(lambda: statuses and not statuses[-1].online)
    link.heal()
    eventually(lambda: statuses[-1].online and statuses[-1].pending == 0)
    assert statuses[-1].last_error is None


def test_without_the_background_a_reported_outage_lasts_until_the_next_sync(device):
    _, syncer = device("a")
    syncer.now()
    syncer.report_outage("No answer.")

    assert not syncer.status().online
    assert syncer.now().online


@pytest.mark.parametrize("jump", [timedelta(days=365), timedelta(hours=-1)], ids=["ahead", "back"])
def test_the_tick_goes_on_when_the_clock_jumps(device, monkeypatch, jump):
    ana, syncer = device("a", background=True)
    eventually(lambda: syncer.status().online)

    class Jumped(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + jump

    monkeypatch.setattr("apscheduler.schedulers.base.datetime", Jumped)
    monkeypatch.setattr("satchel.base.timers.datetime", Jumped)
    for text in ("no wake", "only the tick"):
        ana.add(text)
        eventually(lambda: syncer.status().pending == 0)


def test_a_subscriber_may_raise_or_close_the_syncer(device, caplog):
    ana, syncer = device("a", background=True)
    closed = []
    syncer.subscribe(lambda _: 1 / 0)
    syncer.subscribe(lambda status: status.pulled and closed.append(syncer.close()))
    ana.add("one")
    eventually(lambda: closed)
    assert "ZeroDivisionError" in caplog.text
    assert not syncer.status().online


def test_a_subscriber_that_has_left_hears_no_more(device):
    ana, syncer = device("a")
    statuses = []
    unsubscribe = syncer.subscribe(statuses.append)
    syncer.now()
    heard = len(statuses)
    unsubscribe()
    ana.add("one")
    syncer.now()
    assert len(statuses) == heard > 0
