"""Retrieval quality on public data, through the public API: python -m tests.benchmarks.retrieval

SATCHEL_SAMPLE_DATA names a folder whose `retrieval/` holds xquad.{en,es,zh}.json (Artetxe, Ruder
and Yogatama, 2019) and locomo.json (Maharana and others, 2024). Exits 1 if a target is missed.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from satchel import Satchel
from satchel.tutor.passages.selection import Selection
from satchel_models.embedder import DEFAULT_MODEL

XQUAD_TARGETS = {"en": 0.935, "es": 0.91, "zh": 0.93}
LOCOMO_TARGETS = {False: 0.75, True: 0.78}
MAX_VECTOR_COST = 0.005
MATERIAL_LIMIT = 1024  # the share of a 4,096-token window


@contextmanager
def fresh_app(vectors, model=DEFAULT_MODEL):
    with tempfile.TemporaryDirectory() as home:
        settings = f"[retrieval]\nvectors = {json.dumps(vectors)}\nmodel = {json.dumps(model)}\n"
        Path(home, "config.toml").write_text(settings)
        with Satchel(home, background=False) as app:
            yield app


def wait_indexed(app, vectors):
    if app.wait_indexed() != vectors:
        sys.exit(
            "There is no embedder. Install satchel[vectors] and go online, or use --text-only."
        )


def paragraphs_of(articles):
    """Each with the name that it has as a source."""
    paragraphs = (each for article in articles for each in article["paragraphs"])
    return [(str(number), each) for number, each in enumerate(paragraphs)]


def questions_on(articles):
    return [
        (q["question"], source) for source, each in paragraphs_of(articles) for q in each["qas"]
    ]


def add_articles(app, articles):
    """Each paragraph as a source. Returns (question, its source) pairs."""
    for source, paragraph in paragraphs_of(articles):
        app.topics.add_text("xquad", paragraph["context"], source=source)
    return questions_on(articles)


def material_of(app):
    return Selection(app._current().library, "xquad", "explain", [], None, MATERIAL_LIMIT)


def xquad_recall(articles, vectors):
    with fresh_app(vectors) as app:
        asked = add_articles(app, articles)
        wait_indexed(app, vectors)
        return mean(
            [hit.source for hit in app.topics.search("xquad", question, k=1)] == [source]
            for question, source in asked
        )


def material_rates(articles, vectors):
    """With every other article as the course, what goes with its questions and with the rest's."""
    with fresh_app(vectors) as app:
        asked = add_articles(app, articles[::2])
        wait_indexed(app, vectors)
        material = material_of(app)
        sent = [([c.source for c in material.search(text)], source) for text, source in asked]
        foreign = [text for text, _ in questions_on(articles[1::2])]
        return (
            mean(source in sources for sources, source in sent),
            mean(len(sources) for sources, _ in sent),
            mean(not material.search(text) for text in foreign),
        )


def locomo_recall(samples, vectors):
    shares = []
    for sample in samples:
        with fresh_app(vectors) as app:
            turns = add_conversation(app, sample["conversation"])
            wait_indexed(app, vectors)
            for each in sample["qa"]:
                evidence = set(re.findall(r"D:?(\d+):(\d+)", " ".join(each["evidence"])))
                if evidence and each["category"] <= 4:
                    found = {turns[m.id] for m in app.sessions.search(each["question"], k=10)}
                    shares.append(len(evidence & found) / len(evidence))
    return mean(shares)


def add_conversation(app, conversation):
    """Each sitting as a session. Returns the dataset's id for each message id."""
    turns = {}
    for name in filter(re.compile(r"session_\d+").fullmatch, conversation):
        when = conversation[f"{name}_date_time"]
        at = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for turn in conversation[name]:
            role = "user" if turn["speaker"] == conversation["speaker_a"] else "assistant"
            text = f"{turn['speaker']}: {turn['text']}"
            message = app.session(name).append(role, text, created_at=at)
            turns[message.id] = tuple(turn["dia_id"].removeprefix("D").split(":"))
    return turns


def report(label, vectors, figure, target):
    met = figure >= target
    method = "vectors" if vectors else "text"
    print(f"{label:20} {method:8} {figure:.4f}  target {target:.4f}  {'met' if met else 'MISSED'}")
    return met


def main():
    parts = ["xquad", "locomo", "material"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--text-only", action="store_true", help="skip the runs with vectors")
    args = parser.parse_args()
    if not (data := os.environ.get("SATCHEL_SAMPLE_DATA")):
        sys.exit("Set SATCHEL_SAMPLE_DATA to the folder that holds retrieval/.")
    methods = [False] if args.text_only else [False, True]

    def load(name):
        return json.loads(Path(data, "retrieval", name).read_bytes())

    met = []
    for language, target in XQUAD_TARGETS.items() if "xquad" in args.only else ():
        for vectors in methods:
            figure = xquad_recall(load(f"xquad.{language}.json")["data"], vectors)
            met.append(report(f"XQuAD {language} recall@1", vectors, figure, target))
            target = max(target, figure - MAX_VECTOR_COST)
    for vectors in methods if "locomo" in args.only else ():
        figure = locomo_recall(load("locomo.json"), vectors)
        met.append(report("LoCoMo recall@10", vectors, figure, LOCOMO_TARGETS[vectors]))
    for language in XQUAD_TARGETS if "material" in args.only else ():
        for vectors in methods if language == "en" else [False]:
            found, chunks, silent = material_rates(load(f"xquad.{language}.json")["data"], vectors)
            print(
                f"Material {language} {'vectors' if vectors else 'text':8} right paragraph sent "
                f"{found:.3f}, chunks sent {chunks:.2f}, nothing sent off topic {silent:.3f}"
            )
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
