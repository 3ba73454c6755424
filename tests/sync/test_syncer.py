"""Syncing on demand, over a relay that misbehaves."""

import gzip
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event

from satchel_sync import Remote
from satchel_sync.op import MAX_PAYLOAD_BYTES
from tests.support.homes import holds
from tests.support.relay import Reply
from tests.support.waiting import eventually


def noise(count, size=400):
    rng = random.Random(count)
    return [rng.randbytes(size // 2).hex() for _ in range(count)]


def test_a_long_first_sync_shows_progress_and_resumes(device, relay):
    ana, pusher = device("a")
    ana.add(*range(3500))
    assert pusher.now().pending == 0
    fresh, puller = device("b")
    progress = []
    puller.subscribe(lambda status: progress.append((status.pulled, status.total)))
    relay.fault = lambda call: call.forward() if len(progress) < 2 else Reply(503)
    assert not puller.now().online
    relay.heal()
    assert puller.now().online
    steps = list(dict.fromkeys(progress))
    assert steps == sorted(steps)
    assert len(steps) >= 4
    assert {total for _, total in steps} == {3500}
    assert fresh.texts() == list(range(3500))


def test_a_write_costs_one_request(device, relay):
    ana, syncer = device("a")
    ana.add("one")
    assert syncer.now().pending == 0
    assert len(relay.calls) == 1


def test_the_largest_payload_syncs_though_quoting_doubles_it(device):
    (ana, pusher), (other, puller) = device("a"), device("b")
    text = "\\" * (MAX_PAYLOAD_BYTES // 2 - 1)
    ana.add("before", text, "after")
    pusher.now(), puller.now()
    assert other.texts() == ["before", text, "after"]


def test_a_pulled_erasure_reaches_the_disk(device):
    (ana, first), (other, second) = device("a"), device("b")
    ana.add("a secret")
    first.now(), second.now()
    ana.delete("scope")
    first.now(), second.now()
    assert not holds(other.folder, "a secret")


@pytest.mark.parametrize("status", [413, 500])
def test_an_op_that_breaks_its_batch_waits_alone_and_is_never_dropped(device, relay, status):
    (ana, pusher), (other, puller) = device("a"), device("b")
    poison = ana.add(*range(40))[7].id
    relay.fault = lambda c: Reply(status) if any(op[0] == poison for op in c.ops) else c.forward()
    stuck = pusher.now()
    assert (stuck.online, stuck.pending, stuck.parked) == (True, 1, 0)
    assert str(status) in stuck.last_error
    relay.heal()
    assert pusher.now().last_error is None
    puller.now()
    assert other.texts() == list(range(40))


def test_a_server_that_fails_everything_is_not_asked_once_for_each_op(device, relay):
    ana, syncer = device("a")
    ana.add(*range(100))
    relay.fault = lambda call: Reply(500)
    assert not syncer.now().online
    assert len(relay.calls) == 4


def test_a_full_server_disk_keeps_the_queue_and_still_serves_pulls(device, engine):
    (ana, first), (other, second) = device("a"), device("b")
    ana.add("early")
    first.now()

    def fill(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size

    event.listen(engine, "checkout", fill)
    other.add(*noise(100))
    status = second.now()
    assert (status.pending, status.parked, status.pulled) == (100, 0, 1)
    assert "cannot store" in status.last_error
    event.remove(engine, "checkout", fill)
    engine.dispose()
    assert second.now().pending == 0


@pytest.mark.parametrize(
    "change",
    [
        {"nonce": "replayed"},
        {"cursor": [2, "forged"]},
        {"page": [0, 5]},
        {"verdicts": []},
        {"head": 0},
        {"diverged": True},
        {"page": [], "cursor": [0, ""]},
    ],
    ids=str,
)
def test_an_answer_that_does_not_add_up_changes_nothing(device, relay, change):
    ana, syncer = device("a")
    ana.add("one", "two")
    relay.fault = lambda c: Reply(200, json.dumps(json.loads(c.forward().body) | change).encode())
    status = syncer.now()
    assert (status.online, status.pending, status.pulled) == (False, 2, 0)


def test_an_answer_that_unzips_without_end_is_ignored(device, relay):
    _, syncer = device("a")
    bomb = gzip.compress(b" " * 3 * MAX_PAYLOAD_BYTES, 1)
    relay.fault = lambda call: Reply(200, bomb, {"Content-Encoding": "gzip"})
    assert not syncer.now().online


def test_a_trickling_answer_runs_out_of_time(device, relay):
    ana, syncer = device("a", timeout=0.5)
    ana.add("one", "two")
    relay.fault = lambda call: Reply(200, b" " * 100_000, seconds_per_byte=0.05)
    status = syncer.now()
    assert (status.online, status.pending) == (False, 2)
    assert "in time" in status.last_error


def test_batches_shrink_until_a_slow_link_carries_them(device, relay):
    ana, syncer = device("a", timeout=0.5)
    ana.add(*noise(300))
    relay.fault = lambda call: call.hang() if len(call.body) > 40_000 else call.forward()
    eventually(lambda: syncer.now().pending == 0)


def test_a_failing_token_callable_means_offline_and_leaks_nothing(device):
    def token():
        raise ConnectionError("refresh_token=hunter2")

    status = device("a", token=token)[1].now()
    assert (status.online, status.paused) == (False, False)
    assert "hunter2" not in status.last_error + repr(Remote("url", "ana", lambda: "hunter2"))


def test_loopback_ignores_the_proxy_of_the_environment(device, server_url, relay, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("HTTP_PROXY", "http_proxy"):
        monkeypatch.setenv(name, relay.url)
    assert device("a", url=server_url)[1].now().online
    assert relay.calls == []


def test_closing_ends_a_request_in_flight(device, relay):
    ana, syncer = device("a", timeout=3600)
    ana.add("one")
    relay.fault = lambda call: call.hang()
    with ThreadPoolExecutor(1) as pool:
        syncing = pool.submit(syncer.now)
        eventually(lambda: relay.calls)
        syncer.close()
        syncer.close()
        assert syncing.result().pending == 1


def test_an_answer_overtaken_by_another_syncer_on_the_store_is_not_applied_twice(device, relay):
    ana, pusher = device("a")
    ana.add("one")
    pusher.now()
    (shared, slow), (_, quick) = device("b"), device("b")
    overtaken = threading.Event()

    def overtake(call):
        reply = call.forward()
        relay.heal()
        quick.now()
        ana.add("two")
        pusher.now(), quick.now()
        overtaken.set()
        return reply

    relay.fault = overtake
    assert slow.now().pulled == 2
    assert overtaken.is_set()
    assert shared.texts() == ["one", "two"]


def test_a_rejected_op_that_the_server_already_holds_is_not_parked(device, relay):
    ana, syncer = device("a")
    ana.add("one")

    def lose_the_answer_then_damage_the_retry(call):
        if len(relay.calls) == 1:
            call.forward()
            return None
        request = call.json()
        request["ops"][0][3] = -1
        call.rewrite(request)
        return call.forward()

    relay.fault = lose_the_answer_then_damage_the_retry
    status = syncer.now()
    assert (status.pulled, status.pending, status.parked) == (1, 0, 0)
