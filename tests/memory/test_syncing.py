import random
import uuid
from contextlib import closing

import pytest

from satchel.memory import queries
from satchel.memory.ops import FACT, MEMORY
from satchel.store import Store
from satchel_sync import Op
from tests.memory.conftest import open_home, texts
from tests.support.homes import holds
from tests.support.ops import receive
from tests.support.server import ServerProcess


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def sync(server, app, other):
    token = server.add_user(uuid.uuid4().hex)
    for device in (app, other):
        device.login(server.url, token)

    def both_ways():
        assert all(device.sync.now().online for device in (app, other, app))

    return both_ways


def test_named_memories_travel_while_handles_stay_put(app, other, sync):
    mine, theirs = app.memory.named("work"), other.memory.named("work")
    own = theirs.remember("made here")
    sent = mine.remember("is an engineer", entity="Ana", links=[("at", "Acme")])
    mine.describe("The job", owner="Ana")
    sync()
    assert (theirs.show(own.id).text, theirs.show(sent.uid).id) == ("made here", 2)
    assert texts(theirs.recall(entities=["Acme"])) == ["is an engineer"]
    assert other.memory.workspace_list() == app.memory.workspace_list()


@pytest.fixture
def export(tmp_path):
    with open_home(tmp_path / "source") as source:
        source.memory.revise(source.memory.remember("lives in Lisbon").id, "lives in Rome")
        source.memory.remember_many(["likes tea", "likes tea"])
        source.data.export(tmp_path / "export.jsonl")
    return tmp_path / "export.jsonl"


def test_two_devices_that_import_one_export_hold_each_fact_once(app, other, sync, export):
    for device in (app, other):
        assert device.data.import_(export).facts == 4
    sync()
    for device in (app, other):
        assert sorted(texts(device.memory.recall())) == ["likes tea", "likes tea", "lives in Rome"]
        assert (device.memory.verify().closed, device.memory.stats().conflicts) == (1, 0)
    other.memory.forget(other.memory.recall("Rome").facts[0].id)
    sync()
    assert texts(app.memory.recall("Rome")) == []


@pytest.mark.parametrize("purged", [False, True])
def test_importing_again_brings_back_a_forgotten_fact(app, other, sync, export, purged):
    app.data.import_(export)
    app.memory.forget(app.memory.recall("Rome").facts[0].id)
    if purged:
        app.memory.maintain()
    sync()
    assert other.data.import_(export).facts == 1
    sync()
    assert texts(app.memory.recall("Rome")) == ["lives in Rome"]


def test_two_offline_revisions_both_survive_and_the_devices_agree(app, other, sync):
    uid = app.memory.remember("lives in Lisbon", entity="Ana").uid
    sync()
    app.memory.revise(uid, "lives in Berlin")
    other.memory.revise(uid, "lives in Rome")
    sync()
    here, there = app.memory.recall("Ana"), other.memory.recall("Ana")
    assert texts(here) == texts(there)
    (current,) = here.facts
    (rival,) = map(app.memory.show, current.conflicts)
    assert {current.text, rival.text} == {"lives in Berlin", "lives in Rome"}
    assert rival.state == "conflict"
    assert f"conflicts with f{rival.id}" in here.rendered
    for device in (app, other):
        copy = device.memory.named(f"copy-{device.home.name}")
        copy.import_(device.memory.export(history=True))
        assert texts(copy.recall("Ana")) == [current.text]
    app.memory.revise(rival.id, "lives in Paris")
    sync()
    assert [(f.text, f.conflicts) for f in other.memory.recall("Ana").facts] == [
        ("lives in Paris", [])
    ]


def test_a_purge_reaches_the_other_device_its_generations_and_the_server(app, other, server, sync):
    fact = app.memory.remember("the code word is zanzibar")
    sync()
    other.memory.checkpoint()
    app.memory.forget(fact.id)
    sync()
    assert other.memory.recall("zanzibar").facts == []
    app.memory.maintain()
    sync()
    assert [holds(folder, "zanzibar") for folder in (app.home, other.home, server.folder)] == [
        []
    ] * 3


def held_ops(app):
    with app._current().store.db.read() as conn:
        rows = conn.exec_driver_sql("SELECT id, kind, scope, counter, payload FROM sync_ops")
        return [Op(*row) for row in rows]


def merged(path, ops):
    with closing(Store(path, [MEMORY])) as store:
        receive(store, ops)
        with store.read() as conn:
            held = {(f.uid, f.state, f.valid_to) for f in queries.history(conn, "default")}
            return held, [(e.dst, e.valid_from, e.valid_to) for e in queries.edges(conn, "default")]


def test_the_order_of_arrival_does_not_matter(app, other, sync, tmp_path):
    uid = app.memory.remember("first").uid
    sync()
    for memory in (app.memory, other.memory):
        memory.revise(memory.revise(uid, "second").id, "third")
        memory.forget(memory.remember("mistake").id)
        for change in (memory.link, memory.unlink, memory.link):
            change("Ana", "at", "Acme")
    sync()
    ops = held_ops(app)
    expected = merged(tmp_path / "in-order.db", ops)
    assert sorted(state for _, state, _ in expected[0]) == [*["closed"] * 3, "conflict", "open"]
    for seed in range(5):
        assert (
            merged(tmp_path / f"{seed}.db", random.Random(seed).sample(ops, len(ops))) == expected
        )


def test_a_damaged_op_is_skipped(app, tmp_path):
    app.memory.remember("kept")
    app.memory.forget(app.memory.remember("gone").id)
    payloads = ["[]", "7", "{", '{"db":"default","at":1}']
    damaged = [Op(f"id{n}", FACT.name, "scope", 1, each) for n, each in enumerate(payloads)]
    held, _ = merged(tmp_path / "b.db", damaged + held_ops(app))
    assert len(held) == 1
