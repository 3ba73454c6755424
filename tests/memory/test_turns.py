"""The long-term memory in the chat."""

import pytest

from satchel import Satchel
from tests.support.homes import cloud, config_text, configure
from tests.support.server import ServerProcess

FACT = "Ana is allergic to peanuts."


def sent(provider):
    return [message["content"] for message in provider.requests[-1]["messages"]]


@pytest.fixture
def app(home):
    with Satchel(home, background=False) as opened:
        opened.memory.remember_many([f"Ana plays piece {n} on the violin." for n in range(20)])
        yield opened


def test_a_fact_rides_with_its_question_and_keeps_the_prefix(app, provider):
    fact = app.memory.remember(FACT)
    chat = app.session("s")
    [listed] = chat.send("Are peanuts safe?").context.facts
    assert (listed.source, listed.text) == (f"f{fact.id}", FACT)
    before = sent(provider)
    assert before[-1] == f"<memory>\n[f{fact.id}] {FACT}\n</memory>\n\nAre peanuts safe?"
    chat.send("And roasted peanuts?")
    assert sent(provider) == [*before, provider.reply, "And roasted peanuts?"]


def test_a_small_memory_goes_whole_and_once_with_the_best_match_first(home, provider):
    with Satchel(home, background=False) as app:
        app.memory.remember_many(["Ana hates to cook.", "Ana is vegan."])
        chat = app.session()
        assert [each.source for each in chat.send("What to cook?").context.facts] == ["f1", "f2"]
        before = sent(provider)
        chat.send("And tomorrow?")
        assert sent(provider) == [*before, provider.reply, "And tomorrow?"]


def test_a_forgotten_or_revised_fact_is_in_no_later_prompt(app, provider):
    fact = app.memory.remember(FACT)
    chat = app.session("s")
    chat.send("Are peanuts safe?")
    revised = app.memory.revise(fact.id, "Ana has outgrown her reaction to peanuts.")
    assert [each.source for each in chat.send("Peanuts?").context.facts] == [f"f{revised.id}"]
    app.memory.forget(revised.id)
    assert chat.send("Peanuts?").context.facts == []
    assert "Ana" not in str(sent(provider))


def test_facts_keep_to_their_share_of_the_window(app):
    app.memory.remember_many(
        [f"Peanuts, note {n}: " + "they are legumes and " * 20 for n in range(6)]
    )
    assert 1 <= len(app.session().send("Peanuts?").context.facts) <= 2


def test_gaps_become_facts_once_unless_the_memory_is_off(app, provider):
    provider.reply = "Hm. [PREREQUISITE_GAP: Trigonometry]"
    app.memory.remember(FACT)
    assert app.session(mode="explain", memory=False).send("Are peanuts safe?").context.facts == []
    assert app.memory.recall("trigonometry").facts == []
    for _ in range(2):
        app.session(mode="explain").send("Help")
    assert len(app.memory.recall("trigonometry").facts) == 1


def test_a_plain_chat_has_no_gaps_and_keeps_its_text_as_written(app, provider):
    provider.reply = "The tag is [PREREQUISITE_GAP: Trigonometry] in a lesson."
    chat = app.session()
    reply = chat.send("What does the tag look like?")
    assert (reply.text, reply.prerequisite_gaps) == (provider.reply, [])
    assert chat.prerequisite_gaps() == app.memory.recall("trigonometry").facts == []


def test_a_lesson_through_the_proxy_has_facts_that_have_not_synced(tmp_path, provider):
    home = configure(tmp_path / "proxied", ["proxy"])
    with (
        ServerProcess(tmp_path / "server", config=config_text(up=cloud(provider))) as server,
        Satchel(home, background=False) as app,
    ):
        app.login(server.url, server.add_user("learner"))
        app.memory.remember(FACT)
        app.memory.remember("Peanuts scare me.", local_only=True)
        reply = app.session(mode="explain").send("Peanuts?")
    assert [fact.text for fact in reply.context.facts] == [FACT]
    assert (FACT in sent(provider)[-1], "scare" in str(sent(provider))) == (True, False)
