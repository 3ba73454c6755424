"""What was typed goes first."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel_sync import drain, wire
from satchel_sync.lineup import rank
from satchel_sync.server import Log
from tests.sync.notebook import TYPED
from tests.sync.test_pieces import COURSE, noise


@pytest.fixture(autouse=True)
def small_exchanges(monkeypatch):
    monkeypatch.setattr(wire, "MAX_BATCH_BYTES", 10_000)


def logged(engine):
    with engine.connect() as conn:
        rows = conn.exec_driver_sql("SELECT payload FROM sync_log ORDER BY sequence")
        return [payload and json.loads(payload) for (payload,) in rows]


def type_during_the_third_call(relay, notebook):
    relay.calls.clear()

    def fault(call):
        if len(relay.calls) == 3:
            notebook.add("hello", scope="chat", kind=TYPED)
        return call.forward()

    relay.fault = fault


def call_with_hello(relay):
    [number] = [n for n, c in enumerate(relay.calls, 1) if any(op[4] == '"hello"' for op in c.ops)]
    return number


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.booleans())))
def test_only_urgent_ops_and_their_scopes_overtake(written):
    pending = [(position, *op) for position, op in enumerate(written, 1)]
    order = list(rank(pending))
    assert sorted(order) == [position for position, _, _ in pending]
    for position, scope, _ in pending:
        overtaken = [p for p in order[order.index(position) :] if p < position]
        assert all(written[p - 1][0] != scope for p in overtaken)
        assert not overtaken or (scope, True) in written[position - 1 :]


def test_the_scope_typed_in_last_leads_and_a_tombstone_waits_its_turn(device, engine):
    ana, syncer = device("a")
    ana.add("notes")
    ana.add("deleted", scope="gone", kind=TYPED)
    ana.add("older chat", scope="older", kind=TYPED)
    ana.delete("gone")
    ana.add("an attachment", scope="chat")
    ana.add("hello", scope="chat", kind=TYPED)
    syncer.now()
    assert logged(engine) == ["an attachment", "hello", "older chat", "notes", None, None]


def test_a_message_does_not_wait_for_a_large_op_going_up(device, relay):
    ana, syncer = device("a")
    ana.add(noise(200_000))
    type_during_the_third_call(relay, ana)
    assert syncer.now().pending == 0
    assert call_with_hello(relay) == 4
    assert sum(len(c.json().get("piece", [""])[-1]) for c in relay.calls) == 200_002


def test_a_message_does_not_wait_for_its_stream_to_catch_up(device, relay):
    (ana, first), (other, second) = device("a"), device("b")
    ana.add(*(noise(900) for _ in range(200)))
    first.now()
    type_during_the_third_call(relay, other)
    status = second.now()
    assert (status.pending, status.pulled) == (0, 201)
    assert call_with_hello(relay) <= 5 < 20 < len(relay.calls)


def test_after_a_restore_only_the_last_scope_is_offered_before_the_log_is_read(device, relay):
    ana, syncer = device("a")
    for number in range(100):
        ana.add(noise(900), scope=f"chat-{number}", kind=TYPED)
    syncer.now()
    with ana.write() as conn:
        conn.exec_driver_sql("UPDATE sync_cursors SET chain = 'of another history'")
    relay.calls.clear()
    assert syncer.now().pending == 0
    assert [op[2] for call in relay.calls for op in call.ops] == ["chat-99"]


@pytest.fixture
def course(device, engine):
    Log(engine).grants.allow_sharing("lee")
    lee, syncer = device("lee", account="lee", token=lambda: "token-of-lee")
    lee.add(noise(200_000), stream=COURSE)
    syncer.now()
    syncer.change_readers(COURSE, admit=["ana"])


def test_a_message_does_not_wait_for_a_course_coming_down(device, relay, course):
    ana, syncer = device("a")
    type_during_the_third_call(relay, ana)
    assert syncer.now().pulled == 2
    assert call_with_hello(relay) == 4 < 20 < len(relay.calls)


def test_news_is_pulled_while_a_course_comes_down(device, relay, server_url, course, monkeypatch):
    monkeypatch.setattr(drain, "_NEWS_SECONDS", 0)
    (ana, syncer), (other, writer) = device("a"), device("b", url=server_url)
    seen = []
    syncer.subscribe(lambda status: seen.append((status.pulled, ana.texts())))
    relay.calls.clear()

    def write_elsewhere(call):
        if len(relay.calls) == 3:
            other.add("news")
            writer.now()
        return call.forward()

    relay.fault = write_elsewhere
    assert syncer.now().pulled == 2
    assert (1, ["news"]) in seen
