import random
import subprocess
import sys

import numpy as np
import pytest

from satchel.memory import queries as facts
from satchel.search import Searcher, vectors
from satchel.search import queries as index
from satchel.search.postings import Postings
from satchel.search.vectors import pack
from tests.memory.conftest import open_home, texts


def test_pruned_scores_equal_the_engines_as_facts_come_and_go(app, memory):
    rng = random.Random(1)
    # With "el", a fact is Spanish, and "cantando" has another stem than in the English ones.
    words = ["w0", "el", "cantando", *(f"w{n}" for n in range(3, 80))]
    weights = [1 / (n + 1) for n in range(80)]
    collection = facts.collection("default")
    postings = Postings(collection)

    def sentence():
        return " ".join(rng.choices(words, weights, k=rng.randint(1, 9)))

    for step in range(4):
        memory.import_([{"text": sentence()} for _ in range(150)])
        if step == 2:
            memory.forget(memory.recall().facts[0].id)
            memory.maintain()
        with app._current().store.db.read() as conn:
            postings.refresh(conn)
            for query in (sentence() for _ in range(25)):
                scores = [match.score for match in postings.best(conn, query, 5).values()]
                exact = [hit.score for hit in Searcher(None).search(conn, collection, query, 5)]
                assert [score / scores[0] for score in scores] == pytest.approx(exact)


def test_a_repeat_is_noticed_at_the_end_of_a_long_batch(memory):
    stored = memory.remember_many(["green tea", *(f"w{n}" for n in range(1200)), "Green tea!"])
    assert [fact.id for fact in stored[-1].similar] == [stored[0].id]
    assert not any(each.similar for each in stored[1:-1])


def test_recall_sees_what_another_process_wrote(app, memory):
    memory.remember("green tea")
    assert texts(memory.recall("tea")) == ["green tea"]
    with open_home(app.home) as second:
        second.memory.remember("black tea")
    assert sorted(texts(memory.recall("tea"))) == ["black tea", "green tea"]


def test_vectors_are_found_in_the_graph_after_it_and_without_it(app, monkeypatch):
    monkeypatch.setattr(vectors, "HNSW_FROM", 100)
    packed = list(map(pack, np.random.default_rng(0).normal(size=(400, 32))))
    db, file = app._current().store.db, app.home / "graph"

    def store(rows):
        with db.write() as conn:
            index.add(conn, "c", [index.Document(str(row), "") for row in rows])
            conn.exec_driver_sql(
                "INSERT INTO search_vector (entry, collection, model, vector) "
                "VALUES (?, ?, 'm', ?)",
                [(row + 1, index.tag("c"), packed[row]) for row in rows],
            )

    def load():
        loaded = vectors.Vectors("c", "m", file)
        with db.read() as conn:
            loaded.refresh(conn)
        return loaded

    store(range(300))
    assert load().extend_graph() == 300
    store(range(300, 400))
    assert load().in_graph == 300
    assert all(str(row) in load().nearest(packed[row], 1) for row in (0, 299, 300, 399))
    assert load().extend_graph() == 100
    file.write_bytes(b"damaged")
    assert (load().in_graph, load().nearest(packed[7], 1)) == (0, ["7"])


def test_the_embedders_runtime_works_when_it_loads_after_the_vector_index():
    program = """
import sys, satchel.search.hnsw
assert "usearch" in sys.modules and "onnxruntime" not in sys.modules
import onnxruntime
print(onnxruntime.get_available_providers())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, "CPUExecutionProvider" in done.stdout) == (0, True)


def test_overlaps_equal_a_comparison_of_every_pair(app, memory):
    rng = random.Random(2)
    # So few facts that all holders of a word are compared.
    said = [{f"w{n}" for n in rng.sample(range(7), rng.randint(1, 6))} for _ in range(30)]
    stored = memory.remember_many([" ".join(each) for each in said])
    facts_words = {fact.uid: words for fact, words in zip(stored, said, strict=True)}
    postings = Postings(facts.collection("default"))
    with app._current().store.db.read() as conn:
        postings.refresh(conn)
        for uid, own in facts_words.items():
            exact = {key: len(own & other) / len(own | other) for key, other in facts_words.items()}
            found = {each.key: each.jaccard for each in postings.overlaps(conn, uid, 0.5, 30)}
            assert found == {key: each for key, each in exact.items() if each >= 0.5 and key != uid}
