"""Devices that write in one session while apart, and what each shows once they have synced."""

import json
import threading

import pytest

from satchel import InputTooLarge, InvalidInput, NotFound, Satchel
from tests.support.homes import holds, satchel
from tests.support.pairs import chatting_pair, settle, thread
from tests.support.provider import Call
from tests.support.tools import call, result, tool
from tests.support.waiting import eventually


@pytest.fixture
def pair(device, provider):
    return chatting_pair(device, provider, "a", "b")


def exchanges(*questions):
    return [text for each in questions for text in (each, f"re {each}")]


def ask(app, *questions):
    return [app.session("s").send(each) for each in questions]


def last_prompt(provider):
    return [each["content"] for each in provider.requests[-1]["messages"][1:]]


def test_runs_of_any_number_of_devices_are_one_thread_and_in_the_next_prompt(
    pair, device, provider
):
    a, b = pair
    c = device("c")
    settle(c)
    runs = {a: ["a1", "a2"], b: ["b1", "b2", "b3"], c: ["c1"]}
    for app, questions in runs.items():
        ask(app, *questions)
    settle(a, b, c)
    messages = a.session("s").messages()
    order = list(dict.fromkeys(each.device for each in messages[2:]))
    named = {app.status().device: questions for app, questions in runs.items()}
    expected = exchanges("start", *(question for name in order for question in named[name]))
    assert thread(a) == thread(b) == thread(c) == expected
    assert sorted(order) == ["a", "b", "c"]
    assert [each.depth for each in messages] == list(range(14))
    assert [each.parent_id for each in messages[1:]] == [each.id for each in messages[:-1]]
    assert len(a.session("s").branches()) == 1
    ask(b, "together")
    assert last_prompt(provider) == [*expected, "together"]
    settle(b, a)
    assert thread(a) == [*expected, *exchanges("together")]


@pytest.mark.parametrize("redo", ["regenerate", "improve"])
def test_a_version_stopped_before_its_first_word_hides_nothing(pair, provider, redo):
    a, b = pair
    ask(a, "next")
    chat = a.session("s")
    provider.hold_after = 0
    stream = getattr(chat, redo)(chat.messages()[1].id)
    provider.holding.wait()
    stream.stop()
    assert (stream.reply().status, stream.reply().id) == ("interrupted", None)
    settle(a, b)
    assert thread(a) == thread(b) == exchanges("start", "next")
    assert len(chat.messages(all_branches=True)) == 4
    assert a.status().queued == 0


def test_devices_that_each_started_a_session_of_one_id_share_its_thread(device):
    a, b = device("a"), device("b")
    for app in (a, b):
        app.session("s").append("user", app.status().device)
    settle(a, b)
    assert thread(a) == thread(b)
    assert sorted(thread(a)) == ["a", "b"]


def test_edits_and_regenerations_stay_versions_and_hide_no_other_run(pair, provider):
    a, b = pair
    ask(a, "a1")
    ask(b, "b1")
    provider.reply = "again"
    a.session("s").regenerate().reply()
    b.session("s").edit(b.session("s").messages()[-2].id, "b1 reworded").reply()
    settle(a, b)
    assert thread(a) == thread(b)
    assert sorted(thread(a)[2::2]) == ["a1", "b1 reworded"]
    chat = a.session("s")
    versions = {each.content: len(chat.versions(each)) for each in chat.messages()[2::2]}
    assert versions == {"a1": 1, "b1 reworded": 2}
    for question in chat.messages()[2::2]:
        chat.edit(question.id, f"{question.content}!").reply()
    settle(a, b)
    assert sorted(thread(b)[2::2]) == ["a1!", "b1 reworded!"]


def test_a_result_from_another_device_finds_its_call(pair, provider):
    a, b = pair
    provider.reply = Call("weather", {"city": "Oslo"}, "c1")
    a.session("s").send("Weather?", tools=[tool()])
    settle(a, b)
    assert b.session("s").messages()[-1].tool_calls == [call()]
    b.session("s").answer([result()], tools=[tool()]).reply()
    assert provider.requests[-1]["messages"][-1] == result()


def test_a_saved_list_loads_as_it_was_saved_after_a_weave(pair):
    a, b = pair
    ask(a, "a1")
    ask(b, "b1")
    settle(a, b)
    for length in (5, 4, 3):
        wanted = [*a.sessions.load("s")[:length], {"role": "user", "content": f"after {length}"}]
        a.sessions.save("s", wanted)
        settle(a, b)
        assert a.sessions.load("s") == b.sessions.load("s") == wanted


def test_a_branch_from_a_former_version_ends_there_whatever_was_woven_in(pair):
    for app in pair:
        ask(app, "apart")
        app.session("s").regenerate().reply()
    settle(*pair)
    chat = pair[0].session("s")
    former = chat.versions(chat.messages()[3])[0]
    chat.branch(former)
    assert chat.messages()[-1].id == former
    chat.append("user", "onward")
    settle(*pair)
    assert [each.parent_id for each in pair[1].session("s").messages()[4:]] == [former]


@pytest.mark.parametrize("edits", [False, True])
def test_a_sync_during_a_reply_leaves_its_question_in_sight(pair, provider, edits):
    a, b = pair
    if edits:
        b.session("s").edit(b.session("s").messages()[0].id, "other start").reply()
    ask(b, "b1", "b2")
    provider.hold_after = 1
    stream = a.session("s").stream("a1")
    provider.holding.wait()
    settle(b, a)
    assert "a1" in thread(a)
    provider.release()
    stream.reply()
    assert thread(a)[thread(a).index("a1") + 1] == "re a1"
    assert ("b2" in thread(a)) != edits


def test_a_question_that_another_device_answered_is_not_answered_again(pair, device, provider):
    a, b = pair
    provider.stop()
    assert ask(a, "queued")[0].status == "queued"
    settle(a, b)
    a.close()
    waiting = b.session("s").messages()[-1]
    assert (waiting.status, waiting.device, b.status().queued) == ("queued", "a", 0)
    provider.start()
    b.session("s").regenerate().reply()
    ask(b, "b1")
    settle(b)
    calls = len(provider.requests)
    a = device("a", background=True)
    eventually(lambda: not a.status().queued and len(thread(a)) == 6)
    assert thread(a) == exchanges("start", "queued", "b1")
    assert {each.status for each in a.session("s").messages()} == {"complete"}
    assert len(provider.requests) == calls


def test_a_second_answer_made_apart_is_a_version_and_hides_nothing(pair, provider):
    a, b = pair
    provider.stop()
    ask(a, "queued")
    settle(a, b)
    provider.start()
    b.session("s").regenerate().reply()
    ask(b, "b1")
    a.answer_queued()
    ask(a, "a1")
    settle(a, b)
    assert thread(a) == thread(b)
    assert thread(a)[:4] == exchanges("start", "queued")
    assert sorted(thread(a)[4:]) == sorted(exchanges("a1", "b1"))
    assert len(a.session("s").versions(a.session("s").messages()[3])) == 2


def test_a_question_that_was_refused_does_not_wait_on_the_other_device(pair):
    a, b = pair
    with pytest.raises(InputTooLarge):
        ask(a, "word " * 9000)
    settle(a, b)
    assert b.session("s").messages()[-1].status == "complete"


def test_looking_at_another_version_moves_no_other_device_until_it_is_written_in(pair):
    a, b = pair
    chat = a.session("s")
    first = chat.messages()[0]
    chat.edit(first.id, "reworded").reply()
    settle(a, b)
    assert [each.content for each in chat.messages(through=first.id)] == exchanges("start")
    assert thread(a) == exchanges("reworded")
    chat.switch(first.id)
    assert a.status().pending == 0
    settle(a, b)
    assert (thread(a), thread(b)) == (exchanges("start"), exchanges("reworded"))
    ask(a, "onward")
    settle(a, b)
    assert thread(b) == exchanges("start", "onward")


def test_going_to_another_question_and_back_finds_the_reply_that_was_chosen(pair, provider):
    chat = pair[0].session("s")
    question, chosen = chat.messages()
    provider.reply = "newer"
    chat.regenerate().reply()
    other = chat.edit(question.id, "reworded").reply().id
    for place in (chosen.id, other, question.id):
        chat.switch(place)
    assert chat.messages() == [question, chosen]


@pytest.mark.parametrize("pushed", [False, True])
def test_a_delete_spares_what_the_deleter_had_not_seen(pair, device, caplog, pushed):
    a, b = pair
    ask(b, "zebra", "okapi")
    settle(b, a)
    ask(b, "gnu")
    ask(a, "unseen")
    a.session("s").pin("note", "typed apart")
    if pushed:
        a.sync.now()
    b.sessions.clear("s")
    settle(b, a)
    [rescued] = a.sessions.list()
    assert (rescued.rescued_from, rescued.local_only, b.sessions.list()) == ("s", True, [])
    assert thread(a, rescued.id) == exchanges("unseen")
    assert a.session(rescued.id).pins() == ({} if pushed else {"note": "typed apart"})
    assert rescued.id in caplog.text
    assert rescued.id in satchel(a.home, "sessions", "list").stderr
    assert [word for word in ("zebra", "okapi", "gnu") if holds(a.home, word)] == []

    assert satchel(a.home, "sessions", "keep", rescued.id).returncode == 0
    settle(a, b)
    assert [(s.id, s.rescued_from, s.local_only) for s in b.sessions.list()] == [
        (rescued.id, None, False)
    ]
    assert a.sessions.list() == b.sessions.list()
    assert thread(b, rescued.id) == exchanges("unseen")


def test_a_delete_of_what_was_all_seen_rescues_nothing(pair):
    a, b = pair
    a.session("s").pin("note", "seen")
    settle(a, b)
    ask(b, "b1")
    b.sessions.clear("s")
    settle(b, a)
    assert a.sessions.list() == b.sessions.list() == []


def test_only_a_rescued_session_can_be_kept(app):
    app.session("private", local_only=True).append("user", "secret")
    with pytest.raises(InvalidInput, match="not rescued"):
        app.sessions.keep("private")
    with pytest.raises(NotFound):
        app.sessions.keep("absent")
    assert app.status().pending == 0


def test_a_file_that_two_devices_import_apart_shows_once(device, tmp_path):
    texts = ["zebra", "again", "again"]
    messages = [{"role": "user", "content": text} for text in texts]
    (path := tmp_path / "chat.json").write_text(json.dumps([{"id": "s", "messages": messages}]))
    a, b = device("a"), device("b")
    for app in (a, b):
        app.data.import_(path)
        [imported] = app.sessions.list()
        app.session(imported.id).append("user", f"on {app.status().device}")
    settle(a, b)
    for app in (a, b):
        chat = app.session(imported.id)
        assert chat.messages(all_branches=True) == chat.messages()
        assert thread(app, chat.id)[:3] == texts
        assert sorted(thread(app, chat.id)[3:]) == ["on a", "on b"]
        assert len(app.sessions.search("zebra")) == 1
        assert app.data.import_(path).messages == 0


def test_a_second_process_waits_for_the_turn_of_the_first(home, provider):
    provider.reply = lambda request: f"re {request['messages'][-1]['content']}"
    provider.hold_after = 1
    with Satchel(home) as first, Satchel(home) as second:
        stream = first.session("s").stream("one")
        provider.holding.wait()
        journal, refused = second._current().engine.journal, threading.Event()
        journal.recover = refused.set
        waiting = threading.Thread(target=ask, args=[second, "two"])
        waiting.start()
        refused.wait()
        assert thread(first) == ["one"]
        provider.release()
        waiting.join()
        assert stream.reply().status == "complete"
        assert thread(first) == exchanges("one", "two")
        assert last_prompt(provider) == ["one", "re one", "two"]
