"""The memory's targets, beside plugmem where it is installed: python -m tests.benchmarks.memory

SATCHEL_SAMPLE_DATA names a folder whose `retrieval/` holds locomo.json (Maharana and others, 2024)
and xquad.en.json (Artetxe, Ruder and Yogatama, 2019). Exits 1 if a target is missed.

The large memory is synthetic. Each of its facts joins the first half of one real sentence to the
second half of another, from the same LoCoMo speaker or XQuAD article. Each of its vectors is the
normalised, randomly weighted sum of the real embeddings of three LoCoMo turns. The questions, and
their embeddings, are real.
"""

import argparse
import json
import os
import random
import re
import sqlite3
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import mean, median

from satchel import Satchel
from satchel.base.settings import RetrievalSettings
from satchel.memory.queries import collection
from satchel.search import Searcher
from satchel.search import queries as index
from satchel.search.vectors import Vectors, pack

QUESTIONS = 200
EXACT_QUESTIONS = 100
WRITES = 500
K = 8


@cache
def load(name):
    if not (data := os.environ.get("SATCHEL_SAMPLE_DATA")):
        sys.exit("Set SATCHEL_SAMPLE_DATA to the folder that holds retrieval/.")
    return json.loads(Path(data, "retrieval", name).read_bytes())


def turns(sample):
    """Each turn as `speaker: text`, by its id."""
    conversation = sample["conversation"]
    return {
        tuple(turn["dia_id"].removeprefix("D").split(":")): f"{turn['speaker']}: {turn['text']}"
        for name in filter(re.compile(r"session_\d+").fullmatch, conversation)
        for turn in conversation[name]
    }


def questions(sample):
    """Each question with the ids of its evidence."""
    for each in sample["qa"]:
        evidence = set(re.findall(r"D:?(\d+):(\d+)", " ".join(each["evidence"])))
        if evidence and each["category"] <= 4:
            yield each["question"], evidence


def all_turns():
    return [text for sample in load("locomo.json") for text in turns(sample).values()]


def some_questions():
    asked = [text for sample in load("locomo.json") for text, _ in questions(sample)]
    return random.Random(0).sample(asked, QUESTIONS)


def spliced_facts(count):
    groups = defaultdict(list)
    for text in all_turns():
        groups[text.partition(":")[0]].append(text.split())
    for article in load("xquad.en.json")["data"]:
        for paragraph in article["paragraphs"]:
            groups[article["title"]] += map(str.split, re.split(r"(?<=\.) ", paragraph["context"]))
    pool = [(words, group) for group in groups.values() for words in group if words]
    choose = random.Random(0).choice
    for _ in range(count):
        first, group = choose(pool)
        second = choose(group)
        yield " ".join(first[: (len(first) + 1) // 2] + second[len(second) // 2 :])


@cache
def embedder():
    if not (model := RetrievalSettings().embedder()):
        sys.exit("Install satchel[vectors], or choose cases without vectors.")
    model.fetch()
    return model


@cache
def embed(text):
    return embedder().embed(text)


@contextmanager
def fresh_app(vectors=False):
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(f"[retrieval]\nvectors = {json.dumps(vectors)}\n")
        with Satchel(home, background=False) as app:
            yield app


@contextmanager
def fresh_rival(dim=0):
    if not find_spec("plugmem"):
        yield None
        return
    from plugmem import Plugmem

    with tempfile.TemporaryDirectory() as home, Plugmem.open(f"{home}/db", dim=dim) as rival:
        yield rival


def milliseconds(call, *args, **kwargs):
    start = time.perf_counter()
    call(*args, **kwargs)
    return (time.perf_counter() - start) * 1000


def cpu_milliseconds(call, *args, **kwargs):
    """Of all threads, and with no waiting for the disk or for other programs."""
    start = time.process_time()
    call(*args, **kwargs)
    return (time.process_time() - start) * 1000


def report(label, figure, met, note=""):
    verdict = {True: "met", False: "MISSED", None: ""}[met]
    print(f"{label:34} {figure:42} {verdict:7}{note}", flush=True)
    return met is not False


def compare(label, ours, theirs, factor):
    figure = f"{median(ours):.2f} ms"
    if not theirs:
        return report(label, figure, None, "install plugmem to compare")
    ratio = median(ours) / median(theirs)
    figure += f", plugmem {median(theirs):.2f} ms: {ratio:.1f}x"
    return report(label, figure, ratio <= factor, f"target {factor}x")


def locomo(vectors, target):
    ours, theirs = [], []
    for sample in load("locomo.json"):
        said = turns(sample)

        def meaning(text):
            return {"vector": embed(text).tolist()} if vectors else {}

        with fresh_app(vectors) as app, fresh_rival(len(embed("size")) if vectors else 0) as rival:
            stored = app.memory.remember_many(list(said.values()))
            contenders = [(ours, stored, lambda text: app.memory.recall(text, k=10))]
            if vectors:  # the real indexer, with each text embedded once for both contenders
                app._current().bank.searcher.embedder.embed = embed
                app.wait_indexed()
            if rival:
                stored = rival.remember_many([{"text": t, **meaning(t)} for t in said.values()])
                contenders += [
                    (
                        theirs,
                        stored,
                        lambda t: rival.recall(t, k=10, token_budget=100_000, **meaning(t)),
                    )
                ]
            for shares, stored, recall in contenders:
                ids = dict(zip((each.id for each in stored), said, strict=True))
                for text, evidence in questions(sample):
                    found = {ids[fact.id] for fact in recall(text).facts}
                    shares.append(len(evidence & found) / len(evidence))
    figure = f"{mean(ours):.3f}" + (f", plugmem {mean(theirs):.3f}" if theirs else "")
    label = f"LoCoMo recall@10, {'vectors' if vectors else 'text'}"
    return report(label, figure, mean(ours) >= target, f"target {target}")


def text_at_scale(size):
    texts, asked = list(spliced_facts(size)), some_questions()
    with fresh_app() as app, fresh_rival() as rival:
        ours, theirs = [cpu_milliseconds(app.memory.remember_many, texts)], []
        if rival:
            theirs = [cpu_milliseconds(rival.remember_many, [{"text": text} for text in texts])]
            rival.maintain()
        loaded = compare(f"remember_many of {size:,}", ours, theirs, 8)
        app.close()
        with Satchel(app.home, background=False) as reopened:  # with nothing in its caches
            return _text_recall(reopened, rival, asked, size) & loaded


def _text_recall(app, rival, asked, size):
    first = cpu_milliseconds(app.memory.recall, "start")
    # Each question is asked once, so a word's first use pays for reading its postings.
    ours, theirs = [], []
    for text in asked:
        ours.append(cpu_milliseconds(app.memory.recall, text, k=K))
        if rival:
            theirs.append(cpu_milliseconds(rival.recall, text, k=K))
    kept = [_share_of_exact(app, text) for text in asked[:EXACT_QUESTIONS]]
    report("First recall of a process", f"{first:.0f} ms", None)
    quick = compare(f"Text recall at {size:,}", ours, theirs, 2)
    return (
        report("  of the exact top 8", f"{mean(kept):.3f}", mean(kept) >= 0.95, "target 0.95")
        & quick
    )


def _share_of_exact(app, text):
    """Against the engine, which scores every match. A fact that ties with the eighth counts."""
    with app._current().store.db.read() as conn:
        exact = Searcher(None).search(conn, collection("default"), text, 1000)
    if not exact:
        return 1.0
    top = {hit.key for hit in exact if hit.score >= exact[:K][-1].score - 1e-9}
    return sum(fact.uid in top for fact in app.memory.recall(text, k=K).facts) / len(exact[:K])


def vectors_at_scale(size):
    import numpy as np

    rng = np.random.default_rng(0)
    real = np.stack([embed(text) for text in all_turns()])
    weights = rng.dirichlet([1, 1, 1], size).astype(np.float32)
    mixed = sum(real[rng.integers(len(real), size=size)] * weights[:, [i]] for i in range(3))
    mixed /= np.linalg.norm(mixed, axis=1, keepdims=True)
    asked = [embed(text) for text in some_questions()]
    exact = [set(np.argpartition(-row, K)[:K].tolist()) for row in np.stack(asked) @ mixed.T]
    with fresh_app() as app:
        db = app._current().store.db
        _store_vectors(db, mixed)
        vectors = Vectors("bench", "bench", app.home / "graph.usearch")

        def measure(label):
            with db.read() as conn:
                vectors.refresh(conn)
            spent, kept = [], []
            for query, top in zip(map(pack, asked), exact, strict=True):
                start = time.perf_counter()
                cosines = vectors.cosines(query, vectors.nearest(query, 64))
                spent.append((time.perf_counter() - start) * 1000)
                kept.append(len(top & set(map(int, sorted(cosines, key=cosines.get)[-K:]))) / K)
            figure = f"recall@8 {mean(kept):.3f}, {median(spent):.2f} ms"
            return report(f"{label} at {size:,}", figure, mean(kept) >= 0.95, "target 0.95")

        scanned = measure("Vector scan")
        report(
            "Building the HNSW graph", f"{milliseconds(vectors.extend_graph) / 1000:.0f} s", None
        )
        return measure("HNSW") & scanned


def _store_vectors(db, vectors):
    tag = index.tag("bench")
    with db.write() as conn:
        index.add(conn, "bench", (index.Document(str(row), "") for row in range(len(vectors))))
        conn.exec_driver_sql(
            "INSERT INTO search_vector (entry, collection, model, vector) "
            "VALUES (?, ?, 'bench', ?)",
            [(row + 1, tag, pack(vector)) for row, vector in enumerate(vectors)],
        )


def durable_writes():
    """Beside the least that SQLite can do: one row in one table, committed as durably."""
    ours, theirs, bare = [], [], []
    with (
        fresh_app() as app,
        fresh_rival() as rival,
        closing(sqlite3.connect(app.home / "bare.db", isolation_level=None)) as db,
    ):
        db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (text)")
        for turn in all_turns()[:WRITES]:
            speaker, _, text = turn.partition(": ")
            ours.append(milliseconds(app.memory.remember, text, entity=speaker))
            bare.append(milliseconds(db.execute, "INSERT INTO t VALUES (?)", [turn]))
            if rival:
                theirs.append(milliseconds(rival.remember, text, entity=speaker))
    report("A bare SQLite commit", f"{median(bare):.2f} ms", None)
    return compare("A durable remember", ours, theirs, 3)


def main():
    cases = {
        "remember": lambda _: durable_writes(),
        "locomo-text": lambda _: locomo(False, 0.60),
        "locomo-vectors": lambda _: locomo(True, 0.63),
        "text-scale": text_at_scale,
        "vector-scale": vectors_at_scale,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases, nargs="+", default=list(cases))
    parser.add_argument("--size", type=int, default=100_000, help="of the large memory")
    args = parser.parse_args()
    met = [cases[name](args.size) for name in args.only]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
