"""The memory with the real embedding model."""

import pytest

from satchel import Satchel
from satchel.search import vectors

FACTS = [
    "Maria drives a red car to work.",
    "The exam is on Friday morning.",
    "Her brother plays the piano in a band.",
    "The dog sleeps under the kitchen table.",
    "The train to work is often late.",
    "Work starts at nine, after the morning train.",
]


@pytest.fixture
def app(home):
    with Satchel(home, background=False) as opened:
        opened.memory.remember_many(
            [{"text": text, "tags": ["odd"] * (place % 2)} for place, text in enumerate(FACTS)]
        )
        yield opened


def best(reader, query):
    return [fact.text for fact in reader.recall(query, k=1).facts]


def test_a_fact_is_found_by_meaning_once_it_is_embedded_and_in_a_snapshot_too(app):
    assert (best(app.memory, "musical instrument"), app.memory.stats().vectors_pending) == ([], 6)
    app.memory.maintain("optimize-vectors")
    app.memory.checkpoint()
    for reader in (app.memory, app.memory.snapshot()):
        assert best(reader, "musical instrument") == [FACTS[2]]
        assert reader.verify().vectors == 6


def test_tags_change_no_score(app):
    app.wait_indexed()
    query = "Which car does Maria drive to work in the morning?"
    scores = {fact.id: fact.score for fact in app.memory.recall(query).facts if fact.tags}
    tagged = {fact.id: fact.score for fact in app.memory.recall(query, tags=["odd"]).facts}
    assert len(tagged) >= 2
    assert tagged == pytest.approx(scores)


def test_the_graph_follows_a_purge_and_a_reindex(app, monkeypatch):
    monkeypatch.setattr(vectors, "HNSW_FROM", 2)
    assert app.memory.maintain("optimize-vectors").hnsw_added == 6
    assert best(app.memory, "musical instrument") == [FACTS[2]]
    app.memory.forget(3)
    assert app.memory.maintain("full").hnsw_added == app.memory.verify().hnsw_indexed == 5
    assert best(app.memory, "musical instrument") == []
    assert best(app.memory, "animal asleep") == [FACTS[3]]
