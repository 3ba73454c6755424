"""`app.answer`, which is `store=false`: a turn that leaves no trace."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from satchel import BackendError, InputTooLarge, InvalidInput, Satchel
from tests.support.homes import cloud, configure, holds, local
from tests.support.sdk import HELLO, assistant, system, user

SECRET = "My locker opens with zanzibar."


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_whole_conversation_is_answered_and_no_file_changes(
    home, provider, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    thread = [system("Be brief."), user(SECRET), assistant("Noted."), user("Translate that.")]
    with Satchel(home, background=False) as app:
        app.memory.remember("The user is a vegan.")
        app.answer([user("Hi")]).reply()  # the first call notes how fast the link is
        before = files(tmp_path)
        reply = app.answer(thread, max_tokens=9).reply()
        assert (app.sessions.list(), files(tmp_path)) == ([], before)
    assert (reply.text, reply.backend, reply.id, reply.session_id) == (HELLO, "cloud", None, "")
    assert provider.requests[-1]["messages"] == thread


def test_it_fails_over_and_with_no_backend_it_fails_and_queues_nothing(tmp_path, provider, spare):
    with Satchel(configure(tmp_path / "two", cloud=cloud(provider), spare=cloud(spare))) as app:
        provider.fault = "cut"
        assert app.answer([user("Hi")]).reply().text == "Hello from the spare."
        assert app.status().backends_down == ["cloud"]
        spare.stop()
        with pytest.raises(BackendError, match="not kept") as failure:
            app.answer([user("Hi")]).reply()
        assert (failure.value.code, app.status().queued) == ("unavailable", 0)


def test_calls_run_side_by_side_and_each_sees_only_its_own_messages(app, provider):
    provider.reply = lambda body: " ".join(each["content"] for each in body["messages"][1:])
    provider.hold_after = 1
    with ThreadPoolExecutor(8) as pool:
        threads = ([system("Echo."), user(f"call {n}")] for n in range(8))
        streams = list(pool.map(app.answer, threads))
    for stream in streams:
        assert next(event.text for event in stream if event.text) == "call"
    provider.release()
    assert [stream.reply().text for stream in streams] == [f"call {n}" for n in range(8)]


def test_a_question_that_is_too_large_is_not_said_to_be_kept(app):
    with pytest.raises(InputTooLarge, match="The message is not kept"):
        app.answer([user("word " * 9000)]).reply()


def test_closing_ends_a_call_with_its_text_so_far(home, provider):
    provider.hold_after = 1
    with Satchel(home) as app:
        stream = app.answer([user("Hi")])
        next(event for event in stream if event.text)
    assert (stream.reply().status, stream.reply().text) == ("interrupted", "Hello")


@pytest.mark.parametrize(
    ("thread", "options"),
    [("Hi", {}), ([], {}), ([assistant("Hi")], {}), ([user("Hi")], {"backend": "other"})],
)
def test_bad_input_is_refused_at_once(app, thread, options):
    with pytest.raises(InvalidInput):
        app.answer(thread, **options)


def test_a_kill_in_the_middle_of_a_reply_leaves_nothing(home, provider):
    provider.reply, provider.hold_after = f"{SECRET} I will not tell.", 5
    program = (
        "import os, sys, time, satchel\n"
        "thread = [{'role': 'user', 'content': input()}]\n"
        "for event in satchel.Satchel(sys.argv[1]).answer(thread):\n"
        "    if 'zanzibar' in event.text: time.sleep(0.3); os._exit(9)"
    )
    ended = subprocess.run([sys.executable, "-c", program, home], input=SECRET, text=True)
    assert (ended.returncode, holds(home, "zanzibar")) == (9, [])


def test_the_local_model_reuses_its_cache_and_never_saves_it(tmp_path, model_file):
    home = configure(tmp_path / "h", local=local(model_file))
    with Satchel(home) as app:
        for _ in range(2):
            reply = app.answer([user(SECRET)], max_tokens=2).reply()
    assert reply.context.cached_tokens > 0
    assert [path for path in home.rglob("kv/*") if path.is_file()] == []
