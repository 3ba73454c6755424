"""The real `openai` SDK and the real `llm` command, against the compatible routes."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from satchel import Satchel
from satchel.base import http as hosting
from tests.support.homes import cloud, configure, local
from tests.support.sdk import HELLO, assistant, complete, sdk_of, stored, streamed, user
from tests.support.sidecar import TOKEN, serving
from tests.support.waiting import eventually


@pytest.fixture
def sdk(api):
    with sdk_of(api) as client:
        yield client


@pytest.fixture
def with_spare(tmp_path, provider, spare):
    home = configure(tmp_path / "two", cloud=cloud(provider), spare=cloud(spare))
    with Satchel(home) as app, serving(app) as api, sdk_of(api) as client:
        yield client


def test_models_are_auto_and_the_backends(sdk):
    assert [model.id for model in sdk.models.list()] == ["auto", "cloud"]
    with pytest.raises(openai.NotFoundError, match="auto, cloud"):
        complete(sdk, user("Hi"), model="gpt-4o")


def test_a_completion_has_its_backend_usage_and_finish_reason(sdk, provider):
    system = {"role": "system", "content": "Be brief."}
    done = complete(sdk, system, user([{"type": "text", "text": "Hi"}]), temperature=0)
    assert (done.choices[0].message.content, done.choices[0].finish_reason) == (HELLO, "stop")
    assert (done.model, done.usage.completion_tokens) == ("cloud", 4)
    assert provider.requests[0]["messages"] == [system, user("Hi")]
    assert complete(sdk, user("Hi"), max_completion_tokens=2).choices[0].finish_reason == "length"


def test_a_stream_ends_with_its_finish_reason_and_usage(sdk):
    *text, finish, usage = complete(
        sdk, user("Hi"), stream=True, stream_options={"include_usage": True}
    )
    assert (streamed(text), finish.choices[0].finish_reason) == (HELLO, "stop")
    assert (usage.choices, usage.usage.completion_tokens) == ([], 4)


def test_two_conversations_that_begin_alike_each_extend_their_own_session(sdk, app):
    threads = [[user("Hi")], [user("Hi")]]
    for turn in range(3):
        for number, thread in enumerate(threads):
            thread += [complete(sdk, *thread).choices[0].message, user(f"{number}.{turn}")]
    assert stored(app) == [6, 6]


@pytest.mark.parametrize(
    ("following", "messages"),
    [
        pytest.param([user("a"), assistant(HELLO), user("other")], 6, id="edited"),
        pytest.param([user("a"), assistant(HELLO), user("b")], 5, id="regenerated"),
        pytest.param([user("b"), assistant(f" {HELLO}\n"), user("c")], 6, id="trimmed"),
        pytest.param([user("a"), assistant("Hello from"), user("c")], 7, id="stopped early"),
        pytest.param(
            [{"role": "system", "content": "It is noon."}, user("b"), assistant(HELLO), user("c")],
            9,
            id="new system prompt",
        ),
    ],
)
def test_a_conversation_that_the_client_reshapes_branches_its_session(
    sdk, app, provider, following, messages
):
    complete(sdk, user("a"))
    complete(sdk, user("a"), assistant(HELLO), user("b"))
    complete(sdk, *following)
    assert stored(app) == [messages]
    heard = provider.requests[-1]["messages"][-len(following) :]
    assert heard == [each | {"content": each["content"].strip()} for each in following]


def test_questions_after_the_same_examples_are_sessions_of_their_own(sdk, app):
    for question in ("2+3", "2+4"):
        complete(sdk, user("1+1"), assistant("2"), user(question))
    assert stored(app) == [4, 4]


def test_a_header_names_the_session(sdk, app):
    complete(sdk, user("Hi"), extra_headers={"X-Satchel-Session": "mine"})
    assert app.sessions.load("mine") == [user("Hi"), assistant(HELLO)]


@pytest.mark.parametrize(
    "option",
    [
        {"n": 2},
        {"frequency_penalty": 0.5},
        {"logprobs": True},
        {"reasoning_effort": "high"},
    ],
    ids=lambda option: next(iter(option)),
)
def test_what_cannot_be_honoured_is_refused_by_name(sdk, app, option):
    with pytest.raises(openai.BadRequestError) as refusal:
        complete(sdk, user("Hi"), **option)
    assert (refusal.value.param, stored(app)) == (next(iter(option)), [])


def test_defaults_that_are_spelled_out_pass_and_a_picture_does_not(sdk):
    assert complete(sdk, user("Hi"), n=1, top_p=1.0, presence_penalty=0, stop=None).choices
    assert complete(sdk, user("Hi") | {"images": None}, reasoning_effort=None).choices
    with pytest.raises(openai.BadRequestError, match="image_url"):
        complete(sdk, user([{"type": "image_url", "image_url": {"url": "data:,"}}]))


@pytest.mark.parametrize("stream", [False, True])
def test_offline_is_a_503_and_asking_again_stores_the_question_once(sdk, app, provider, stream):
    provider.stop()
    for _ in range(2):
        with pytest.raises(openai.InternalServerError, match="The question is stored"):
            complete(sdk, user("Hi"), stream=stream)
    assert (stored(app), app.status().queued) == ([1], 1)


def test_a_long_history_is_fitted_to_the_window(sdk, provider):
    provider.window = 4096
    history = [each(f"{n} " + "word " * 100) for n in range(80) for each in (user, assistant)]
    assert complete(sdk, *history, user("Hi")).usage.prompt_tokens < 4096


def test_auto_fails_over(with_spare, provider):
    provider.fault = "cut"
    assert complete(with_spare, user("Hi")).choices[0].message.content == "Hello from the spare."


def test_a_stream_never_joins_the_words_of_two_backends(with_spare, provider, spare):
    provider.fault, spare.reply = "cut", "Quite another reply."
    with pytest.raises(openai.APIError, match="broke off"):
        streamed(complete(with_spare, user("Hi"), stream=True))


def test_a_stream_goes_on_where_the_second_backend_agrees(with_spare, provider, spare):
    provider.fault, spare.reply = "cut", HELLO
    assert streamed(complete(with_spare, user("Hi"), stream=True)) == HELLO


def test_a_stream_that_breaks_off_is_finished_by_the_local_model(tmp_path, provider, model_file):
    provider.reply, provider.fault = "One, two, three, four, five, six, seven, eight", "cut"
    home = configure(tmp_path / "two", cloud=cloud(provider), local=local(model_file))
    with Satchel(home) as app, serving(app) as api, sdk_of(api) as sdk:
        chunks = list(complete(sdk, user("Count."), stream=True, max_tokens=16, temperature=0))
        assert streamed(chunks) == app.sessions.load(app.sessions.list()[0].id)[-1]["content"]
    assert streamed(chunks).startswith("One, two, three, four, five")
    assert (chunks[0].model, chunks[-1].model) == ("cloud", "local")


def test_hanging_up_stops_the_reply_and_keeps_its_text(sdk, app, provider):
    provider.hold_after = 2
    with complete(sdk, user("Hi"), stream=True) as chunks:
        next(chunks)
    chat = app.session(app.sessions.list()[0].id)
    eventually(lambda: chat.messages()[-1].status == "interrupted")


def test_a_retried_first_request_makes_one_session(sdk, app, provider):
    for _ in range(2):
        complete(sdk, user("Hi"), extra_headers={"Idempotency-Key": "k1"})
    assert (stored(app), len(provider.requests)) == ([2], 1)


def test_requests_that_wait_for_a_model_hold_up_no_other(api, provider):
    provider.hold_after, waiting = 0, 41  # one more than the framework has threads
    with ThreadPoolExecutor(waiting) as pool:
        for number in range(waiting):
            pool.submit(api.post, "/v1/chat/completions", json={"messages": [user(str(number))]})
        try:
            eventually(lambda: len(api.get("/sessions").json()) == waiting)
        finally:
            provider.release()


def test_a_request_that_a_shutdown_cuts_short_is_told_so(app, provider, monkeypatch):
    monkeypatch.setattr(hosting, "SHUTDOWN_SECONDS", 0)
    provider.hold_after = 1
    with ThreadPoolExecutor() as pool:
        with serving(app) as api:
            sdk = sdk_of(api)
            asked = pool.submit(complete, sdk, user("Hi"))
            provider.holding.wait()
        with sdk, pytest.raises(openai.InternalServerError, match="stopped before") as refusal:
            asked.result()
    assert refusal.value.status_code == 503


def test_llm_continues_a_conversation_with_the_real_model(tmp_path, model_file):
    def llm(*arguments):
        env = os.environ | {"LLM_USER_PATH": str(tmp_path), "NO_PROXY": "127.0.0.1"}
        command = [sys.executable, "-m", "llm", *arguments, "--key", TOKEN, "-o", "max_tokens", "8"]
        done = subprocess.run(command, env=env, input="", capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    with Satchel(configure(tmp_path / "h", local=local(model_file))) as app, serving(app) as api:
        entry = {"model_id": "satchel", "model_name": "auto", "api_key_name": "satchel"}
        entry["api_base"] = f"{api.base_url}/v1"
        (tmp_path / "extra-openai-models.yaml").write_text(json.dumps([entry]))
        said = [llm("-m", "satchel", "Name a fruit."), llm("-c", "--no-stream", "And another?")]
        (session,) = app.sessions.list()
        assert [m["content"].strip() for m in app.sessions.load(session.id)[1::2]] == said
    assert all(said)
