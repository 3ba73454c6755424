"""A client that sends only its last messages, as `/v1` lays them onto a session."""

import json

import pytest

from satchel import Satchel
from tests.support.sdk import HELLO, assistant, system, user

BRIEF = system("Be brief.")
WINDOWS = {
    "last five": lambda thread: thread[1:][-5:],
    "last four": lambda thread: thread[1:][-4:],
    "system and last five": lambda thread: [thread[0], *thread[1:][-5:]],
    "system and last four": lambda thread: [thread[0], *thread[1:][-4:]],
    "system falls out": lambda thread: thread[-5:],
}


@pytest.fixture
def app(home):
    with Satchel(home, background=False) as opened:
        yield opened


def ask(app, sent, session=None):
    chat = app.session(session or app.sessions.find(sent))
    return chat.id, chat.answer(sent).reply().text


def converse(app, questions, window=WINDOWS["last five"], session=None, thread=None):
    thread = thread or [BRIEF]
    for question in questions:
        thread.append(user(question))
        id, text = ask(app, window(thread), session)
        thread.append(assistant(text))
    return app.session(id), thread


def spoken(messages):
    return [each for each in messages if each["role"] != "system"]


@pytest.mark.parametrize(
    ("window", "questions", "session"),
    [
        ("last five", "abcdefghijkl", None),
        ("last five", "a" * 12, None),
        ("last four", "a" * 12, "named"),
        ("system and last five", "ab" * 6, "named"),
        ("system and last four", "a" * 12, None),
        ("system falls out", "abcdefghijkl", None),
    ],
)
def test_twelve_turns_store_24_messages_on_one_branch(app, provider, window, questions, session):
    chat, thread = converse(app, questions, WINDOWS[window], session)
    assert (len(app.sessions.list()), len(chat.branches())) == (1, 1)
    assert spoken(app.sessions.load(chat.id)) == thread[1:]
    assert spoken(provider.requests[-1]["messages"]) == thread[1:-1]


def test_asking_again_and_editing_make_versions_at_the_end(app):
    chat, thread = converse(app, "abcdef")
    ask(app, thread[-6:-1])
    ask(app, [*thread[-6:-2], user("other")])
    assert [each.depth for each in chat.branches()] == [11, 11, 11]
    assert (len(chat.messages(True)), len(app.sessions.list())) == (15, 1)


def test_a_window_that_is_sent_again_while_offline_stores_its_question_once(app, provider):
    chat, thread = converse(app, "abcd")
    provider.stop()
    for sent in ([user("e")], [user("e")], [user("e"), user("f")]):
        ask(app, [*thread, *sent][-5:])
    assert [each.content for each in chat.messages(True)][-3:] == [HELLO, "e", "f"]
    assert (len(app.sessions.list()), app.status().queued) == (1, 1)


def test_other_instructions_start_a_branch_that_holds_only_what_was_sent(app, provider):
    chat, thread = converse(app, "abcd", WINDOWS["system and last five"])
    thread[0] = system("Be kind.")
    converse(app, "efg", WINDOWS["system and last five"], thread=thread)
    assert provider.requests[-1]["messages"] == [thread[0], *thread[5:-1]]
    assert len(chat.branches()) == 2


def test_a_system_message_may_follow_the_question(app, provider):
    thread = [user("a"), system("The shop has closed.")]
    id, text = ask(app, thread)
    assert provider.requests[-1]["messages"][-1] == user("a\n\nThe shop has closed.")
    assert ask(app, [*thread, assistant(text), user("b")])[0] == id
    assert len(app.session(id).messages(True)) == 5


def test_a_conversation_that_begins_as_another_ends_is_not_joined_to_it(app, provider):
    ask(app, [user("Hi")])
    converse(app, ["My secret", "Hi"])
    for question in ("Who am I?", "Who am I, then?"):  # the second is an edit
        ask(app, [user("Hi"), assistant(HELLO), user(question)])
        assert "secret" not in str(provider.requests[-1])


def test_a_window_that_could_be_of_two_sessions_joins_neither(app, provider):
    for owner in ("first", "second"):
        _, thread = converse(app, [f"The {owner} secret", "a", "b"], session=owner)
    id, _ = ask(app, [*thread, user("c")][-5:])
    assert id not in ("first", "second")
    assert "secret" not in str(provider.requests[-1])


def test_a_reply_alone_joins_nothing_unless_the_session_is_named(app):
    chat, _ = converse(app, "a")
    assert app.sessions.find([assistant(HELLO), user("b")]) is None
    ask(app, [assistant(HELLO), user("b")], chat.id)
    assert len(chat.messages()) == len(chat.messages(True)) == 4


@pytest.mark.parametrize(
    ("content", "arguments", "more"),
    [
        (None, '{"city":"Z\\u00fcrich","days":2}', {}),
        ("", '{ "days": 2.0, "city": "Zürich" }', {"index": 0}),
        ([], {"city": "Zürich", "days": 2}, {"extra_content": {}}),
    ],
)
def test_an_echoed_call_matches_the_stored_one(app, content, arguments, more):
    def calling(content, arguments, **more):
        function = {"name": "weather", "arguments": arguments}
        return assistant(content) | {"tool_calls": [{"id": "c1", "function": function, **more}]}

    call = calling("", json.dumps({"city": "Zürich", "days": 2}, ensure_ascii=False))
    result = {"role": "tool", "tool_call_id": "c1", "content": "Rain"}
    app.sessions.save("s", [user("Hi"), assistant(HELLO), user("Weather?"), call])
    assert app.sessions.find([user("Weather?"), calling("", '{"days": 3}'), result]) is None
    ask(app, [user("Weather?"), calling(content, arguments, **more), result])
    assert [each.depth for each in app.session("s").messages(True)] == list(range(6))
