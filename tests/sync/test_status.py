"""What the status says, and when."""

import re
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from satchel_sync import wire
from tests.support.link import NetworkLink
from tests.support.relay import Reply


def test_the_time_of_the_last_sync_is_shared_and_kept(device, relay):
    ana, syncer = device("a")
    assert syncer.status().last_synced_at is None
    before = datetime.now(UTC)
    first = syncer.now().last_synced_at
    assert before <= first < (second := syncer.now().last_synced_at) <= datetime.now(UTC)

    ana.add("one")
    relay.fault = lambda call: Reply(413) if call.ops else call.forward()
    assert syncer.now().last_synced_at == second  # in reach, but not level
    relay.fault = lambda call: Reply(503)
    assert syncer.now().last_synced_at == second
    syncer.disconnect()
    assert syncer.status().last_synced_at == device("a")[1].status().last_synced_at == second


def test_a_subscriber_that_syncs_does_not_go_on_for_ever(device, relay):
    _, syncer = device("a")
    syncer.subscribe(lambda _: syncer.now())
    assert syncer.now().online
    assert len(relay.calls) <= 4


def test_subscribers_hear_of_each_batch_of_a_push(device, relay):
    ana, syncer = device("a")
    ana.add(*range(3500))
    statuses = []
    syncer.subscribe(statuses.append)
    assert syncer.now() == statuses[-1]
    pending = [3500, *dict.fromkeys(status.pending for status in statuses)]
    assert [a - b for a, b in pairwise(pending)] == [len(call.ops) for call in relay.calls]


def test_a_timeout_shows_at_once_and_so_does_its_end(device, relay, monkeypatch):
    monkeypatch.setattr(wire, "MAX_BATCH_OPS", 10)
    ana, syncer = device("a", timeout=2)
    ana.add(*range(40))
    seen = []
    syncer.subscribe(lambda status: seen.append((status.online, status.pending)))
    relay.fault = lambda call: call.hang() if len(relay.calls) == 2 else call.forward()
    assert syncer.now().pending == 0
    assert seen[:2] == [(True, 30), (False, 30)]
    assert seen[2][0]
    assert seen[2][1] > 0


def test_a_server_that_hangs_costs_one_wait(device, relay):
    ana, syncer = device("a", timeout=0.5)
    ana.add("one")
    relay.fault = lambda call: call.hang()
    assert not syncer.now().online
    assert len(relay.calls) <= 1


@pytest.mark.parametrize("fault", ["refused", "broken", "token", "reported"])
def test_the_cause_is_in_plain_words(device, relay, stack, fault):
    link = stack.enter_context(NetworkLink(relay.url))
    token = (lambda: 1 / 0) if fault == "token" else (lambda: "token-of-ana")
    _, syncer = device("a", url=link.url, token=token)
    relay.fault = lambda call: None
    if fault == "refused":
        link.cut()
    syncer.now()
    if fault == "reported":
        syncer.report_outage("Cannot reach it: [Errno 104] Connection reset by peer")
    cause = syncer.status().last_error
    assert not re.search(r"Errno|[a-z]Error", cause)
    assert {"token": "token", "broken": "broke", "reported": "reset"}.get(fault, fault) in cause
