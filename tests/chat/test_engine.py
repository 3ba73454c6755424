"""However a turn goes wrong, it ends, and it holds up no other."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from satchel import Satchel, SatchelError
from satchel.chat.extension import TurnExtension
from satchel.chat.idle import IdleWork
from satchel.chat.journal import Journal
from satchel.chat.planner import Planner
from satchel.memory import extension
from satchel.search import Indexer


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    "faults",
    [
        [(Indexer, "paused", RuntimeError("fault"))],
        [(Planner, "revise", SystemExit("fault"))],
        [(Planner, "revise", KeyError("fault")), (Journal, "queue", MemoryError())],
        [(IdleWork, "schedule", RuntimeError("fault"))],
    ],
)
def test_an_unexpected_exception_ends_the_turn_and_frees_the_session(app, monkeypatch, faults):
    chat = app.session("s")
    with monkeypatch.context() as patch:
        for fault in faults:
            patch.setattr(*fault[:2], raising(fault[2]))
        with pytest.raises(SatchelError, match=r"question is kept.*fault"):
            chat.send("First")
    assert chat.messages()[0].content == "First"
    assert chat.send("Second").status == "complete"


def test_a_turn_that_gets_no_thread_is_queued(home, monkeypatch, provider):
    with Satchel(home, background=False) as app:
        with monkeypatch.context() as patch:
            patch.setattr(
                threading.Thread, "start", raising(RuntimeError("can't start new thread"))
            )
            with pytest.raises(RuntimeError):
                app.session("s").send("Hi")
        assert [reply.text for reply in app.answer_queued()] == [provider.reply]


def test_a_slow_subscriber_holds_up_only_the_turn_that_it_hears_of(app):
    heard, release = threading.Event(), threading.Event()

    def subscriber(change):
        if change.session_id == "slow":
            heard.set()
            release.wait()

    app.sessions.subscribe(subscriber)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(app.session("slow").send, "Hi")
        try:
            heard.wait()
            assert app.session("other").send("Hi").status == "complete"
            following = app.session("slow").listen()
        finally:
            release.set()
    assert following.reply() == slow.result()


def test_an_extension_gives_parts_filters_and_writes_with_the_reply(home, provider, monkeypatch):
    class Shouting(TurnExtension):
        def give_parts(self, brief):
            return replace(brief, contents=replace(brief.contents, context_block="Be loud."))

        def filter(self, text):
            return text.upper()

        def at_commit(self, session, reply):
            session.set_field("metadata.shouted", reply.id)
            return reply

    monkeypatch.setattr(extension, "join", lambda *_: Shouting())
    with Satchel(home) as app:
        chat = app.session("s")
        reply = chat.send("Hi")
        assert "Be loud." in provider.requests[0]["messages"][-1]["content"]
        assert (reply.text, chat.metadata()) == (provider.reply.upper(), {"shouted": reply.id})
