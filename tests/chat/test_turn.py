import _thread
import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from satchel import BackendError, InputTooLarge, InvalidInput, NotFound, Satchel, SatchelError
from satchel_models.backend import PromptMessage
from tests.support.homes import cloud, command, configure
from tests.support.waiting import eventually


def said(chat):
    return [(m.role, m.content, m.status) for m in chat.messages(all_branches=True)]


def partial_text(app):
    with app._current().store.db.read() as conn:
        return conn.exec_driver_sql("SELECT partial FROM turn").scalar()


@pytest.fixture
def two(tmp_path, provider, spare):
    backends = {"cloud": cloud(provider, 8192, api_key_env="KEY"), "spare": cloud(spare, 1024)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KEY", "secret-key")
        with Satchel(configure(tmp_path / "two", **backends)) as app:
            yield app


def test_a_reply_is_stored_under_its_question_with_backend_and_counts(app):
    chat = app.session("s")
    reply = chat.send("Hi")
    question, answer = chat.messages()
    assert (reply.text, reply.backend, reply.status) == (answer.content, "cloud", "complete")
    assert (answer.id, answer.parent_id, answer.backend) == (reply.id, question.id, "cloud")
    assert (answer.prompt_tokens, answer.completion_tokens) == (reply.context.prompt_tokens, 4)
    assert app.sync.status().pending == 2


def test_the_question_is_on_disk_before_the_model_is_called(app, home, provider):
    def look(_):
        with Satchel(home, background=False) as other:
            return f"{other.sessions.load('s')[0]['content']} {other.sync.status().pending}"

    provider.reply = look
    assert app.session("s").send("Durable?").text == "Durable? 1"


def test_a_stream_gives_backend_then_tokens_then_the_reply(app):
    events = list(app.session().stream("Hi", max_tokens=2))
    assert [e.type for e in events] == ["backend", "token", "token", "done"]
    assert (events[-1].reply.text, events[-1].reply.status) == ("Hello from", "truncated")


def test_a_greeting_needs_no_question_and_reaches_the_next_prompt(app, provider):
    chat = app.session("s")
    chat.append("assistant", "Welcome aboard!")
    assert chat.send("Thanks").context.dropped_messages == 0
    system, user = provider.requests[0]["messages"]
    assert ("Welcome aboard!" in system["content"], user["role"]) == (True, "user")


def test_a_listener_that_goes_away_changes_nothing(app, provider):
    provider.hold_after = 1
    chat = app.session("s")
    next(chat.stream("Hi"))
    provider.holding.wait()
    rejoined = chat.listen()
    provider.release()
    assert "".join(event.text for event in rejoined) == provider.reply
    assert said(chat)[-1] == ("assistant", provider.reply, "complete")


def test_stopping_keeps_the_partial_text_and_hangs_up(app, provider):
    provider.hold_after = 2
    stream = app.session("s").stream("Hi")
    for _ in range(3):
        next(stream)
    stream.stop()
    assert stream.reply().status == "interrupted"
    assert said(app.session("s"))[-1] == ("assistant", "Hello from", "interrupted")
    assert provider.abandoned.wait(30)


def test_ctrl_c_keeps_the_partial_text(app, provider):
    provider.hold_after = 2

    def press():
        eventually(lambda: partial_text(app) == "Hello from")
        _thread.interrupt_main()

    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt):
        app.session("s").send("Hi")
    assert said(app.session("s"))[-1] == ("assistant", "Hello from", "interrupted")


def test_a_crash_keeps_the_partial_text_but_a_live_turn_is_left_alone(home, provider):
    provider.hold_after = 2
    with subprocess.Popen(command(home, "ask", "Hi", "--session", "s")) as process:
        provider.holding.wait()
        with Satchel(home) as app:
            eventually(lambda: partial_text(app) == "Hello from")
            app.answer_queued()
            assert len(said(app.session("s"))) == 1
        process.kill()
    with Satchel(home) as app:
        assert said(app.session("s")) == [
            ("user", "Hi", "complete"),
            ("assistant", "Hello from", "interrupted"),
        ]


def test_a_crash_before_the_first_token_leaves_the_question_queued(home, provider):
    provider.hold_after = 0
    with subprocess.Popen(command(home, "ask", "Hi", "--session", "s")) as process:
        provider.holding.wait()
        process.kill()
    provider.release()
    with Satchel(home) as app:
        eventually(lambda: said(app.session("s"))[-1] == ("assistant", provider.reply, "complete"))


def test_a_queued_question_is_answered_once_when_a_backend_returns(app, home, provider):
    provider.stop()
    chat = app.session("s")
    assert chat.send("Hi", max_tokens=3).status == "queued"
    assert app.status().backends_down == ["cloud"]
    with Satchel(home) as rival:
        provider.start()
        eventually(lambda: len(said(chat)) == 2)
        assert rival.answer_queued() == []
    assert said(chat) == [("user", "Hi", "complete"), ("assistant", "Hello from the", "truncated")]
    assert len(provider.requests) == 1


def test_questions_queued_in_a_row_get_one_reply_that_saw_them_all(home, provider):
    provider.stop()
    with Satchel(home, background=False) as app:
        chat = app.session("s")
        chat.send("One")
        chat.send("Two")
        assert said(chat) == [("user", "One", "complete"), ("user", "Two", "queued")]
        provider.start()
        assert len(app.answer_queued()) == 1
        assert [m.role for m in chat.messages()] == ["user", "user", "assistant"]
    assert provider.requests[0]["messages"][-1]["content"] == "One\n\nTwo"


@pytest.mark.parametrize("fault", ["500", "hang", "login_page", "cut", "no_finish"])
def test_each_fault_fails_over_and_is_remembered(two, provider, spare, fault):
    provider.fault = fault
    chat = two.session("s")
    text = ""
    for event in chat.stream("Hi"):
        text = "" if event.type == "restart" else text + event.text
    assert (text, event.reply.backend) == (spare.reply, "spare")
    asked = len(provider.requests)
    assert chat.send("Again").backend == "spare"
    assert len(provider.requests) == asked
    assert [m.content for m in chat.messages(all_branches=True)][1::2] == [spare.reply] * 2


def test_the_preferred_backend_is_used_again_once_it_is_back(two, provider):
    provider.stop()
    assert two.session().send("Hi").backend == "spare"
    provider.start()
    eventually(lambda: not two.status().backends_down)
    assert two.session().send("Hi").backend == "cloud"


def test_a_failover_refits_the_prompt_to_the_smaller_window(two, provider, spare):
    chat = two.session("s")
    for n in range(60):
        chat.append(("user", "assistant")[n % 2], f"message {n} " + "word " * 30)
    provider.fault, spare.window = "cut", 1024
    context = chat.send("Hi").context
    assert len(provider.requests[0]["messages"]) == 62
    [request] = spare.requests
    assert (context.window, context.dropped_messages) == (1024, 62 - len(request["messages"]))


def test_a_wrong_key_is_reported_although_the_next_backend_answers(two, provider, caplog):
    provider.api_key = "another"
    events = list(two.session().stream("Hi"))
    [error] = [event for event in events if event.type == "error"]
    assert (error.exception.code, events[-1].reply.backend) == ("unauthorized", "spare")
    assert events[-1].reply.notices == [error.error]
    assert "KEY" in caplog.text
    assert "secret-key" not in caplog.text


def test_a_wrong_key_with_no_fallback_raises_and_the_question_waits(home, provider):
    provider.api_key = "another"
    with Satchel(home, background=False) as app:
        with pytest.raises(BackendError, match="cloud"):
            app.session("s").send("Hi")
        provider.api_key = None
        assert [reply.text for reply in app.answer_queued()] == [provider.reply]


def test_an_input_over_every_window_is_kept_and_the_error_gives_both_sizes(two):
    chat = two.session("s")
    chat.send("First")
    with pytest.raises(InputTooLarge) as caught:
        chat.send("word " * 20_000)
    assert caught.value.tokens > caught.value.window == 8192
    assert str(caught.value.tokens) in str(caught.value)
    assert said(chat)[-1] == ("user", "word " * 20_000, "complete")
    assert chat.send("Something short").context.dropped_messages == 1


def test_an_input_too_large_for_the_fallback_waits_for_the_larger_window(two, provider):
    provider.stop()
    reply = two.session("s").send("word " * 2000)
    assert (reply.status, "1024" in reply.notices[-1]) == ("queued", True)


def test_an_overflow_teaches_the_real_window_for_this_turn_and_later_runs(home, provider):
    provider.window = 700
    with Satchel(home) as app:
        chat = app.session("s")
        for n in range(60):
            chat.append(("user", "assistant")[n % 2], "word " * 30)
        reply = chat.send("Hi")
    assert (reply.status, reply.context.window, len(provider.requests)) == ("complete", 700, 2)
    with Satchel(home) as app:
        app.session("s").send("Again")
    assert len(provider.requests) == 3


def test_endless_overflows_end_in_an_error_with_the_known_prefix(app, provider):
    provider.refusals = [(400, {}, {"error": {"code": "context_length_exceeded"}})] * 50
    last = list(app.session("s").stream("Hi"))[-1]
    assert (last.type, last.error.startswith("context_overflow:")) == ("error", True)
    assert len(provider.requests) <= 4


def test_turns_sent_from_many_threads_make_one_line(app):
    chat = app.session("s")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(chat.send, "abcdefgh"))
    assert [m.role for m in chat.messages()] == ["user", "assistant"] * 8


def test_deleting_a_session_mid_reply_does_not_bring_it_back(app, provider):
    provider.hold_after = 1
    stream = app.session("s").stream("Hi")
    provider.holding.wait()
    app.sessions.clear("s")
    with pytest.raises(NotFound, match="deleted"):
        stream.reply()
    assert app.sessions.list() == []


def test_reasoning_is_kept_apart_and_never_replayed(app, provider):
    provider.reply = "<think> my musing </think> Four."
    chat = app.session("s")
    reply = chat.send("2+2?")
    assert (reply.text, reply.reasoning.strip()) == ("Four.", "my musing")
    assert chat.messages()[-1].reasoning == reply.reasoning
    chat.send("Sure?")
    assert "musing" not in str(provider.requests[-1])


def test_a_material_source_that_raises_loses_no_question(app):
    class Broken:
        def search(self, question):
            raise KeyError("index")

    with pytest.raises(SatchelError, match="question is kept: KeyError"):
        app.session("s", material=Broken()).send("Hi")
    assert app.sessions.load("s") == [{"role": "user", "content": "Hi"}]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (" ", {}, "empty"),
        ("Hi", {"max_tokens": 0}, "max_tokens"),
        ("Hi", {"temperature": float("nan")}, "temperature"),
        ("Hi", {"backend": "clowd"}, "one of: cloud"),
    ],
)
def test_a_bad_argument_is_named(app, text, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        app.session().send(text, **options)


@pytest.mark.parametrize(
    "line",
    ["Why does the apple fall from that tree? ", "苹果为什么会落下来。", "xs[i] = f(x) + 1\n"],
)
def test_a_long_conversation_uses_about_half_of_an_estimated_window(
    app, provider, real_count, line
):
    provider.window = 4096
    framing = real_count([PromptMessage("user", "")])
    provider.tokenize = lambda text: real_count([PromptMessage("user", text)]) - framing
    app.sessions.save(
        "s", [{"role": role, "content": line * 4} for role in ("user", "assistant") * 150]
    )
    used = [app.session("s").send(line * 4).context.prompt_tokens for _ in range(12)]
    assert sum(used[4:]) / len(used[4:]) > 0.45 * 4096
    assert len(provider.requests) == 12


@pytest.mark.parametrize(("moved_here", "last"), [(True, "Start"), (False, "Elsewhere")])
def test_a_late_reply_pulls_nobody_back_from_another_branch(home, provider, moved_here, last):
    provider.stop()
    with Satchel(home, background=False) as app:
        chat = app.session("s")
        start = chat.append("assistant", "Start")
        chat.send("Hi")
        if moved_here:
            chat.branch(start.id)
        else:
            store = app._current().store
            body = {"session": "s", "at": 0, "role": "user", "content": "Elsewhere", "depth": 0}
            with store.write() as conn:
                store.replica.receive(conn, [("theirs", "message/1", "g", 99, json.dumps(body))])
        provider.start()
        assert len(app.answer_queued()) == 1
        assert chat.messages()[-1].content == last
        assert chat.messages(all_branches=True)[-1].content == provider.reply
