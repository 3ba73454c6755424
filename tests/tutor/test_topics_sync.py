import json
import random
from contextlib import closing

import pytest

from satchel import Satchel
from satchel.documents import Passage
from satchel.search import Searcher
from satchel.store.store import Store
from satchel.tutor import topic_ops as ops
from satchel.tutor.library import Library
from satchel_sync import Op, new_id
from tests.support.homes import holds
from tests.support.ops import receive
from tests.support.server import ServerProcess


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "fed.db", [ops.TOPICS])) as opened:
        yield opened


def version(topic, counter, *texts):
    scope = new_id()
    bodies = ops.source_payloads(topic, "notes", None, [Passage(text) for text in texts])
    return [Op(new_id(), ops.SOURCE.name, scope, counter, json.dumps(body)) for body in bodies]


def titled(topic, counter, title):
    return Op(
        new_id(), ops.TITLE.name, new_id(), counter, json.dumps({"topic": topic, "value": title})
    )


def test_two_devices_that_replace_one_source_agree_and_erase_the_old_text(tmp_path):
    with (
        ServerProcess(tmp_path / "server") as server,
        Satchel(tmp_path / "a", background=False) as a,
        Satchel(tmp_path / "b", background=False) as b,
    ):
        token = server.add_user("learner")
        a.topics.add_text("t", "A glockenspiel rings.", source="notes")
        a.topics.describe("t", title="Music", rubric=["Listen"])
        for app in (a, b):
            app.login(server.url, token)
            app.sync.now()
        assert b.topics.search("t", "ring") == a.topics.search("t", "ring") != []

        a.topics.add_text("t", "A marimba rings.", source="notes")
        b.topics.add_text("t", "A vibraphone rings.", source="notes")
        b.topics.describe("t", title="Percussion")
        for app in (a, b, a):
            app.sync.now()
        assert a.topics.get("t") == b.topics.get("t")
        assert a.topics.get("t").title == "Percussion"
        assert len(a.topics.search("t", "rings")) == 1
        assert a.topics.search("t", "rings") == b.topics.search("t", "rings")
        assert holds(tmp_path, "glockenspiel") == []

        a.topics.remove("t")
        for app in (a, b):
            app.sync.now()
        assert b.topics.list() == []
        assert holds(tmp_path, "marimba") == holds(tmp_path, "vibraphone") == []


def test_any_order_of_arrival_gives_the_same_topic(store, monkeypatch):
    monkeypatch.setattr(ops, "PART_BYTES", 20)
    library, outcomes = Library(store, Searcher(None)), set()
    for seed in range(12):
        topic = f"t{seed}"
        erased = version(topic, 9, "erased mass", "shared mass")
        pulled = [
            *version(topic, 1, "old mass", "shared mass"),
            *version(topic, 2, "new mass", "shared mass", "shared mass", "more"),
            *version(topic, 3, "incomplete mass", "never arrives")[:1],
            *erased,
            titled(topic, 1, "Old"),
            titled(topic, 2, "New"),
        ]
        receive(store, random.Random(seed).sample(pulled, len(pulled)))
        with store.transaction() as transaction:
            transaction.erase([erased[0].scope])
        assert [chunk.text for chunk in library.chunks(topic)] == [
            "new mass",
            "shared mass",
            "more",
        ]
        assert library.find(topic).title == "New"
        outcomes.add((library.find(topic).version, *library.search(topic, "mass", 8)))
    assert len(outcomes) == 1


def test_a_large_source_travels_in_small_ops():
    parts = version("t", 1, *(f"{number} {'力' * 400}" for number in range(400)))
    assert len(parts) > 1
    assert max(len(op.payload) for op in parts) < ops.PART_BYTES + 1024


def test_a_damaged_op_is_skipped_and_the_rest_apply(store):
    (good,) = version("t", 1, "mass")
    half_emoji = good.payload.replace("mass", r"\ud83d")
    payloads = ["[]", "{", '{"topic": "t"}', half_emoji, "[" * 100_000]
    receive(store, [*(Op(new_id(), ops.SOURCE.name, new_id(), 5, each) for each in payloads), good])
    assert [chunk.text for chunk in Library(store, Searcher(None)).chunks("t")] == ["mass"]
