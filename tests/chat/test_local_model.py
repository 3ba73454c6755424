"""Turns on the real small model."""

import subprocess
import sys

import pytest

from satchel import Satchel
from tests.support.homes import configure, local

BRIEF = {"max_tokens": 6, "temperature": 0}


@pytest.fixture
def home(tmp_path, model_file):
    return configure(tmp_path / "home", local=local(model_file, window=384))


def saved_caches(home):
    return [path for path in (home / "cache" / "kv").rglob("*") if path.is_file()]


def fresh_tokens(reply):
    return reply.context.prompt_tokens - reply.context.cached_tokens


def test_after_idle_work_a_turn_evaluates_only_its_question_even_across_trims(home):
    with Satchel(home, background=False) as app:
        chat = app.session("s")
        chat.send("Let us count.", **BRIEF)
        replies = []
        for n in range(14):
            chat.warm()
            replies.append(chat.send(f"Which whole number comes just after {n}?", **BRIEF))
    assert replies[-1].context.dropped_messages > 0
    assert max(map(fresh_tokens, replies)) < 25


def test_the_cache_survives_a_switch_and_a_restart_and_goes_with_its_session(home):
    with Satchel(home) as app:
        app.session("a").send("Tell me about apples. " * 20, **BRIEF)
        app.session("b", local_only=True).send("Tell me about bees. " * 20, **BRIEF)
        assert fresh_tokens(app.session("a").send("More?", **BRIEF)) < 25
    with Satchel(home) as app:
        assert fresh_tokens(app.session("b").send("More?", **BRIEF)) < 25
        assert saved_caches(home)
        app.sessions.clear("a")
        app.sessions.clear("b")
    assert saved_caches(home) == []


def test_the_local_model_summarises_a_local_only_session(home):
    with Satchel(home, background=False) as app:
        chat = app.session("s", local_only=True)
        chat.set_memory_strategy({"type": "summarized", "recent_messages_to_keep": 2})
        for n in range(6):
            chat.append(("user", "assistant")[n % 2], "My cat is called Miso.")
        chat.warm()
        assert chat.summary()
        assert chat.send("What is it called?", **BRIEF).context.dropped_messages == 4
        assert app.sync.status().pending == 0


def test_a_program_that_exits_mid_reply_keeps_the_text(home):
    program = (
        "import sys; from satchel import Satchel\n"
        "stream = Satchel(sys.argv[1]).session('s').stream('Tell a long story.', temperature=0)\n"
        "print(''.join(next(stream).text for _ in range(4)), end='')"
    )
    seen = subprocess.check_output([sys.executable, "-c", program, home], encoding="utf-8")
    with Satchel(home, background=False) as app:
        reply = app.session("s").messages()[-1]
    assert (reply.status, reply.content[: len(seen)]) == ("interrupted", seen)
