"""What is deleted also leaves the real model's KV caches, and nothing else does."""

import subprocess
import sys

import pytest

from satchel import Satchel
from tests.support.homes import configure, local

DELETIONS = {
    "session": "app.sessions.clear('s')",
    "fact": "app.memory.forget(1)",
    "passage": "app.topics.remove('t', 'nuts')",
}


@pytest.fixture
def home(tmp_path, model_file):
    return configure(tmp_path / "home", local=local(model_file, 1024))


def caches(home):
    return set((home / "cache" / "kv").glob("*.kv"))


def talk(app, session, question):
    """Returns the cache that this leaves."""
    before, chat = caches(app.home), app.session(session, topic="t")
    reply = chat.send(question, max_tokens=1)
    assert (len(reply.context.facts), len(reply.citations)) == (1, 1)
    chat.warm()
    (cache,) = caches(app.home) - before
    return cache


def furnish(app):
    facts = ["The learner fears peanuts.", "The learner plays chess."]
    app.memory.remember_many([*facts, *(f"Filler number {n}." for n in range(20))])
    app.topics.add_text("t", "Peanuts are legumes.", source="nuts")
    app.topics.add_text("t", "Chess has six kinds of piece.", source="games")


def elsewhere(home, program):
    opening = "import os, sys; from satchel import Satchel; from satchel.store import erasures\n"
    opening += "app = Satchel(sys.argv[1], background=False)\n"
    return subprocess.run([sys.executable, "-c", opening + program, home]).returncode


@pytest.mark.parametrize("deletion", DELETIONS.values(), ids=DELETIONS)
def test_a_crash_after_the_commit_erases_just_the_cache_that_held_the_text(home, deletion):
    with Satchel(home, background=False) as app:
        furnish(app)
        holding, other = talk(app, "s", "Peanuts?"), talk(app, "other", "Chess?")
    crash = "erasures.Erasures.catch_up = lambda *_: os._exit(9)\n"
    assert (elsewhere(home, crash + deletion), caches(home)) == (9, {holding, other})
    Satchel(home, background=False).close()
    assert caches(home) == {other}


@pytest.mark.parametrize("deletion", DELETIONS.values(), ids=DELETIONS)
def test_a_process_does_not_save_again_what_another_has_erased(home, deletion):
    with Satchel(home, background=False) as app:
        furnish(app)
        talk(app, "s", "Peanuts?")
        app.session("s").send("More?", max_tokens=1)  # so that it has something to save
        assert (elsewhere(home, deletion), caches(home)) == (0, set())
    assert caches(home) == set()
