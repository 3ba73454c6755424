"""The passages for students' own questions, and their cost: python -m tests.benchmarks.syllabi

SATCHEL_SAMPLE_DATA names a folder with `syllabi/`, from SyllabusQA (Fernandez, Scarlatos and Lan,
2024), and `retrieval/xquad.en.json`, whose questions are the off-topic ones. Each message is a
real turn in a new session. Exits 1 if a target is missed.

`--cost` times the first token on a local model. It uses only the public API, so running this file
against another checkout gives that one's figures.
"""

import argparse
import html
import json
import os
import re
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, pairwise, product
from pathlib import Path
from statistics import mean, median

from satchel import Satchel
from tests.benchmarks.retrieval import report, wait_indexed
from tests.support.homes import cloud, config_text
from tests.support.provider import MockProvider

WINDOW = 4096
TARGETS = {False: 0.75, True: 0.80}
LEAST_SPAN_WORDS = 4
SERVED = 0.6  # of the span's word pairs
OFF_TOPIC_STRIDE = 4
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL_TALK = [
    "Hi!",
    "Hello, how are you today?",
    "Good morning, professor",
    "Thanks!",
    "Thank you so much for your time.",
    "Great, thanks, see you in class!",
    "Bye, have a good weekend",
]


def word_pairs(text):
    return set(pairwise(re.findall(r"\w+", html.unescape(text).casefold())))


def is_served(span, chunks):
    wanted = word_pairs(span)
    sent = {pair for chunk in chunks for pair in word_pairs(chunk.text)}
    return len(wanted & sent) >= SERVED * len(wanted)


def real_questions(data):
    return [
        each
        for each in json.loads((data / "syllabi" / "questions.json").read_bytes())
        if each["type"] in ("single factual", "yes/no")
        and len((each["span"] or "").split()) >= LEAST_SPAN_WORDS
    ]


def off_topic_questions(data):
    articles = json.loads((data / "retrieval" / "xquad.en.json").read_bytes())["data"]
    asked = [q["question"] for a in articles for p in a["paragraphs"] for q in p["qas"]]
    return asked[::OFF_TOPIC_STRIDE]


@contextmanager
def app_with_syllabi(data, questions, backend, vectors):
    with tempfile.TemporaryDirectory() as home:
        config = config_text(only=backend) + f"[retrieval]\nvectors = {json.dumps(vectors)}\n"
        Path(home, "config.toml").write_text(config)
        with Satchel(home, background=False) as app:
            for name in {each["file"] for each in questions}:
                app.topics.add(name, data / "syllabi" / name)
            app.topics.add_sample("sample")
            wait_indexed(app, vectors)
            yield app


def ask(app, topic, text):
    return app.session(topic=topic).send(text, max_tokens=1)


def quality(data, vectors):
    questions, foreign = real_questions(data), off_topic_questions(data)
    topics = sorted({each["file"] for each in questions})
    with (
        MockProvider() as provider,
        app_with_syllabi(data, questions, cloud(provider, WINDOW), vectors) as app,
    ):

        def cited(pairs):
            return [ask(app, topic, text).citations for topic, text in pairs]

        sent = cited((each["file"], each["question"]) for each in questions)
        shares = {
            "real questions": sent,
            "small talk": cited(product(topics, SMALL_TALK)),
            "off topic, syllabi": cited(zip(cycle(topics), foreign)),
            "off topic, sample course": cited(product(["sample"], foreign)),
        }
    served = mean(map(is_served, (each["span"] for each in questions), sent))
    met = report(f"Served, of {len(questions)}", vectors, served, TARGETS[vectors])
    print(f"  passages for a real question, mean {mean(map(len, sent)):.2f}")
    for label, citations in shares.items():
        print(f"  given any passage, {label}: {mean(map(bool, citations)):.3f}")
    return met and not any(shares["small talk"])


def cost(data, vectors, model, stride):
    """The model is loaded and has the instructions cached, and no draft has been read."""
    questions = real_questions(data)
    backend = {"kind": "llama", "model": model, "context_window": WINDOW}
    tokens, seconds, cpu_seconds, served = [], [], [], []
    with app_with_syllabi(data, questions, backend, vectors) as app:
        ask(app, "sample", "What is momentum?")
        for each in questions[::stride]:
            started, cpu_started = time.perf_counter(), time.process_time()
            reply = ask(app, each["file"], each["question"])
            seconds.append(time.perf_counter() - started)
            cpu_seconds.append(time.process_time() - cpu_started)
            tokens.append(reply.context.prompt_tokens)
            served.append(is_served(each["span"], reply.citations))
    print(
        f"Cost {'vectors' if vectors else 'text':8} {len(tokens)} questions, {mean(served):.3f} "
        f"served: {mean(tokens):.0f} prompt tokens, first token after {mean(seconds):.2f} s "
        f"(median {median(seconds):.2f} s, {mean(cpu_seconds):.2f} s of CPU)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text-only", action="store_true", help="skip the runs with vectors")
    parser.add_argument("--cost", action="store_true", help="measure the cost, not the quality")
    parser.add_argument("--model", default=SMALL_MODEL, help="a GGUF file or hub repository")
    parser.add_argument("--stride", type=int, default=4, help="time every so many questions")
    args = parser.parse_args()
    if not (data := os.environ.get("SATCHEL_SAMPLE_DATA")):
        sys.exit("Set SATCHEL_SAMPLE_DATA to the folder that holds syllabi/ and retrieval/.")
    methods = [False] if args.text_only else [False, True]
    if args.cost:
        for vectors in methods:
            cost(Path(data), vectors, args.model, args.stride)
        return 0
    met = [quality(Path(data), vectors) for vectors in methods]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
