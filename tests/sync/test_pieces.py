"""Ops that are too large for the link. These tests count bytes and requests."""

import gzip
import json
import random
import socket
import time
from contextlib import closing, suppress

import pytest

from satchel_sync import wire
from satchel_sync.client import Client
from satchel_sync.errors import TimedOut
from satchel_sync.server import Log
from tests.support.homes import holds
from tests.support.link import NetworkLink
from tests.support.relay import Reply
from tests.support.waiting import eventually
from tests.sync.notebook import NOTE

COURSE = "lee/notes"
SIZE = 200_000


def noise(size):
    return random.Random(size).randbytes(size // 2).hex()


@pytest.fixture(autouse=True)
def small_exchanges(monkeypatch):
    monkeypatch.setattr(wire, "MAX_BATCH_BYTES", 20_000)


def text_sent(relay):
    requests = (call.json() for call in relay.calls)
    return sum(len(op[-1]) for r in requests for op in [*r["ops"], r.get("piece", [""])])


def counting_answers(relay, *, until=None):
    """Give a list that gets the size of each answer. After `until` of them, the server is down."""
    sizes = []

    def fault(call):
        if len(sizes) == until:
            return Reply(503)
        sizes.append(len(plain(reply := call.forward())))
        return reply

    relay.fault = fault
    return sizes


def plain(reply):
    zipped = reply.headers.get("content-encoding") == "gzip"
    return gzip.decompress(reply.body) if zipped else reply.body


def kept_pieces(notebook):
    with notebook.read() as conn:
        return conn.exec_driver_sql("SELECT count(*) FROM sync_pieces").scalar()


@pytest.fixture
def teacher(device, engine):
    Log(engine).grants.allow_sharing("lee")
    return device("lee", account="lee", token=lambda: "token-of-lee")


def test_one_run_carries_a_large_op_over_a_link_that_breaks_every_long_transfer(device, relay):
    (ana, first), (other, second) = device("a"), device("b")
    ana.add("before", noise(SIZE), "after")

    def break_long_transfers(call):
        reply = call.forward() if len(call.body) < 4000 else None
        return reply if reply and len(reply.body) < 4000 else None

    relay.fault = break_long_transfers
    assert first.now().pending == 0
    assert second.now().pulled == 3
    assert (other.texts(), kept_pieces(other)) == (ana.texts(), 0)


def test_connections_that_die_young_still_carry_everything(device, server_url, stack):
    link = stack.enter_context(NetworkLink(server_url, bandwidth=100_000, lifetime=0.5))
    ana, syncer = device("a", url=link.url)
    ana.add(noise(SIZE))
    assert syncer.now().pending == 0
    assert link.connections > 1


def test_another_process_goes_on_with_an_upload(device, relay):
    ana, syncer = device("a")
    ana.add(noise(SIZE))
    counting_answers(relay, until=5)
    assert syncer.now().pending == 1
    relay.calls.pop()  # which did not arrive
    relay.heal()
    assert device("a")[1].now().pending == 0
    assert text_sent(relay) == SIZE + 2


def test_another_process_goes_on_with_a_download(device, relay):
    ana, pusher = device("a")
    ana.add(noise(SIZE))
    pusher.now()
    before = counting_answers(relay, until=5)
    assert device("b")[1].now().pulled == 0
    after = counting_answers(relay)
    other, syncer = device("b")
    assert (syncer.now().pulled, other.texts()) == (1, ana.texts())
    assert SIZE < sum(before + after) < 1.1 * SIZE


@pytest.mark.parametrize("fault", [None, Reply(503)], ids=["same run", "next process"])
def test_a_lost_last_answer_costs_no_second_transfer(device, relay, fault):
    ana, syncer = device("a")
    ana.add(noise(SIZE))
    sizes = []

    def lose_the_last_answer(call):
        sizes.append(len(plain(reply := call.forward())))
        return fault if b"accepted" in plain(reply) else reply

    relay.fault = lose_the_last_answer
    syncer.now()
    assert device("a")[1].now().pending == 0
    assert text_sent(relay) == SIZE + 2
    assert sum(sizes) < 0.05 * SIZE


def test_a_device_that_starts_again_pulls_one_piece_of_an_op_that_it_has(device, relay):
    ana, syncer = device("a")
    ana.add(noise(SIZE))
    syncer.now()
    with ana.write() as conn:
        conn.exec_driver_sql("UPDATE sync_cursors SET chain = 'of another history'")
    sizes = counting_answers(relay)
    status = syncer.now()
    assert (status.pending, status.pulled, len(sizes)) == (0, 1, 2)


def test_a_server_that_knows_no_pieces_gets_the_op_whole_and_once(device, relay):
    (ana, first), (other, second) = device("a"), device("b")
    ana.add(noise(SIZE))

    def as_released(call):
        unknown = ("piece", "takes_pieces", "resume")
        request = {name: value for name, value in call.json().items() if name not in unknown}
        call.rewrite(request)
        return call.forward()

    relay.fault = as_released
    assert first.now().pending == 0
    assert (len(relay.calls), text_sent(relay)) == (2, SIZE + 2)
    assert (second.now().pulled, other.texts()) == (1, ana.texts())


def push_whole(client, size):
    ops = [("id", NOTE, "scope", 1, noise(size))]
    fields = {"nonce": "n", "account": "ana", "cursor": wire.START, "page_bytes": 1000}
    return client.exchange(wire.Exchange(ops=ops, **fields))


@pytest.mark.skipif(not hasattr(socket, "TCP_NOTSENT_LOWAT"), reason="needs TCP_NOTSENT_LOWAT")
def test_a_whole_op_may_take_longer_than_the_timeout_while_its_bytes_move(server_url, stack):
    link = stack.enter_context(NetworkLink(server_url, bandwidth=100_000))
    client = stack.enter_context(closing(Client(link.url, lambda: "token-of-ana", timeout=3)))
    assert push_whole(client, 800_000).verdicts == ["accepted"]


def test_a_whole_op_gets_more_time_each_try_behind_a_proxy_that_hides_its_progress(relay, stack):
    relay.fault = lambda call: time.sleep(0.8) or call.forward()
    client = stack.enter_context(closing(Client(relay.url, lambda: "token-of-ana", timeout=0.3)))

    def attempt():
        with suppress(TimedOut):
            return push_whole(client, SIZE)

    assert eventually(attempt).head == 1


def test_pieces_shrink_to_the_body_limit_of_a_proxy(device, relay):
    ana, syncer = device("a")
    ana.add(noise(SIZE // 4))
    relay.fault = lambda call: call.forward() if len(call.body) < 3000 else Reply(413)
    assert syncer.now().pending == 0


def test_a_server_that_never_keeps_a_piece_ends_the_run(device, relay):
    ana, syncer = device("a")
    ana.add(noise(SIZE))
    relay.fault = lambda c: Reply(
        200, json.dumps(json.loads(c.forward().body) | {"received": 0}).encode()
    )
    assert (syncer.now().pending, len(relay.calls)) == (1, 7)


@pytest.mark.parametrize("change", [{4: 10}, {5: 7}, {6: ""}, {6: "é"}], ids=str)
def test_a_piece_that_does_not_add_up_is_not_kept(device, relay, change):
    (ana, first), (other, second) = device("a"), device("b")
    ana.add(noise(SIZE))
    first.now()

    def damage(call):
        answer = json.loads(plain(call.forward()))
        answer["piece"] = [change.get(n, each) for n, each in enumerate(answer["piece"])]
        return Reply(200, json.dumps(answer).encode())

    relay.fault = damage
    assert (second.now().online, kept_pieces(other)) == (False, 0)


@pytest.mark.parametrize("eraser", ["this device", "the other"])
def test_erasing_a_scope_removes_what_was_partly_pulled(device, relay, eraser):
    (ana, first), (other, second) = device("a"), device("b")
    ana.add("a secret " * 20_000)
    first.now()
    counting_answers(relay, until=3)
    second.now()
    assert holds(other.folder, "a secret")
    relay.heal()
    if eraser == "this device":
        other.delete("scope")
    else:
        ana.delete("scope")
        first.now(), second.now()
    assert not holds(other.folder, "a secret")
    assert (second.now().pulled, other.texts()) == (2, [])
    assert not holds(other.folder, "a secret")


def test_a_dismissed_reader_forgets_what_was_partly_pulled(device, relay, teacher):
    lee, writer = teacher
    lee.add("a secret " * 20_000, stream=COURSE)
    writer.now()
    writer.change_readers(COURSE, admit=["ana"])
    ana, reader = device("a")
    counting_answers(relay, until=3)
    reader.now()
    assert holds(ana.folder, "a secret")
    relay.heal()
    writer.change_readers(COURSE, dismiss=["ana"])
    reader.now()
    assert not holds(ana.folder, "a secret")


def test_a_reader_cannot_leave_a_piece_in_a_course(engine, teacher, tmp_path):
    teacher[0].add("one", stream=COURSE)
    teacher[1].now()
    teacher[1].change_readers(COURSE, admit=["ana"])
    piece = wire.Piece("id", NOTE, "scope", 1, 9000, 0, "intruding " * 200)
    fields = {"nonce": "n", "cursor": wire.START, "ops": [], "page_bytes": 1000}
    answer = Log(engine).serve(wire.Exchange(account="ana", stream=COURSE, piece=piece, **fields))
    assert answer.verdicts == ["rejected"]
    assert not holds(tmp_path, "intruding")


def test_what_was_learnt_of_the_link_outlasts_the_process(device, relay):
    ana, syncer = device("a")
    relay.fault = lambda call: None
    syncer.now()
    relay.heal()
    relay.calls.clear()
    ana.add(*(noise(400) for _ in range(100)))
    assert device("a")[1].now().pending == 0
    assert len(relay.calls[0].ops) <= 2 < len(relay.calls[-2].ops)
