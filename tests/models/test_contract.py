"""What every backend promises. The llama backend, llama-server and the proxy are the real ones."""

import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from threading import Event

import pytest

from satchel_models.backend import Finish, PromptMessage, Text, ToolCall
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.errors import ContextOverflow, Unavailable, Unsupported
from satchel_models.remote import ProxyBackend, provider_backend
from tests.support.dialects import MOCKS
from tests.support.postgres import free_port
from tests.support.provider import Call
from tests.support.replies import ask, request
from tests.support.server import ServerProcess, upstream_config

WINDOW = 512
STORY = "Once upon a time there was a very long story that went on and on. " * 4
TELL_A_STORY = "Write a long story about a dragon."
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Oslo", "Lima"]}},
    "required": ["city"],
    "additionalProperties": False,
}
TOOLS = (Tool("weather", "The weather in a city.", CITY), Tool("clock", "The time."))
LACKS = {
    "anthropic": "seed",
    "gemini": "seed",
    "ollama": "tool_choice",  # on the route that the mock serves
    "real llama-server": "tools",  # with a template like the small model's
}


def answer(body):
    """A mock can call a tool, or keep to a schema, only if that has reached it."""
    if body.get("tool_choice") not in (None, "auto", "none", {"type": "auto"}, {"type": "none"}):
        return Call("weather", {"city": "Oslo"})
    if "Lima" in json.dumps({key: body[key] for key in body.keys() - {"messages", "tools"}}):
        return '{"city": "Oslo"}'
    stops = body.get("stop") or body.get("stop_sequences") or body.get("options", {}).get("stop")
    return STORY.partition(stops[0])[0] if stops else STORY


@contextmanager
def mocked(kind):
    with MOCKS[kind](answer, window=WINDOW) as mock:
        configured = WINDOW if kind == "openai" else None  # the others report theirs
        yield provider_backend(
            kind, model=mock.model, base_url=mock.base_url, context_window=configured
        )


@contextmanager
def proxied(folder):
    with (
        MOCKS["vllm"](answer, window=WINDOW) as mock,
        ServerProcess(folder, config=upstream_config(mock)) as server,
    ):
        token = server.add_user("learner")
        yield ProxyBackend(server.url, lambda: token)


@contextmanager
def in_process(model_file, folder):
    from satchel_models.files import ModelFiles
    from satchel_models.llama import LlamaBackend

    yield LlamaBackend(str(model_file), ModelFiles(folder), context_window=WINDOW)


@contextmanager
def llama_server(program, model_file):
    port = free_port()
    command = [program, "--model", model_file, "--port", str(port), "--threads", "1"]
    command += ["--ctx-size", str(2 * WINDOW), "--parallel", "2", "--no-warmup"]
    backend = provider_backend("llama-server", base_url=f"http://127.0.0.1:{port}")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _answers(backend):
                assert process.poll() is None, "llama-server did not start"
                time.sleep(0.1)
            yield backend
        finally:
            process.kill()


def _answers(backend):
    try:
        backend.probe()
    except Unavailable:
        return False
    return True


@pytest.fixture(scope="module", params=[*MOCKS, "proxy", "llama", "real llama-server"])
def backend(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    if request.param in MOCKS:
        running = mocked(request.param)
    elif request.param == "proxy":
        running = proxied(folder)
    elif request.param == "llama":
        running = in_process(request.getfixturevalue("model_file"), folder)
    elif program := os.environ.get("SATCHEL_LLAMA_SERVER") or shutil.which("llama-server"):
        running = llama_server(program, request.getfixturevalue("model_file"))
    else:
        pytest.skip("llama-server is neither on PATH nor named by SATCHEL_LLAMA_SERVER")
    with running as backend, closing(backend):
        backend.probe()
        yield backend


def test_it_knows_its_window(backend):
    assert backend.window() == WINDOW


def test_a_reply_cut_by_max_tokens_says_so_and_reports_its_counts(backend):
    reply = ask(backend, TELL_A_STORY, max_tokens=5, temperature=0)

    assert reply.text.strip()
    assert (reply.finish.reason, reply.finish.completion_tokens) == ("length", 5)


def test_a_whole_reply_ends_with_stop(backend):
    reply = ask(backend, "What is the capital of France? Answer in one word.", 100, temperature=0)

    assert reply.text.strip()
    assert reply.finish.reason == "stop"


@pytest.mark.parametrize(
    "text",
    [
        "Why is the sky blue?",
        "牛顿第二定律是什么?",
        "👩‍👩‍👧🎉",
        "x[i]+=f(0x1F,'\\n');",
        "a\x00b\u2028c\ud83d",
    ],
    ids=["english", "chinese", "emoji", "code", "control characters"],
)
def test_the_count_is_never_below_the_real_one(backend, text):
    prompt = [PromptMessage("system", "Be brief."), PromptMessage("user", text * 3)]
    backend.window()
    counted = backend.count(prompt)

    assert 0 < ask(backend, prompt, max_tokens=1).finish.prompt_tokens <= counted


def test_it_counts_any_list(backend):
    backend.window()
    alone = PromptMessage("assistant", "A greeting with no question before it.")

    assert 0 <= backend.count([]) < backend.count([alone]) < backend.count([alone, alone])


def test_it_takes_a_greeting_unanswered_questions_and_tool_calls(backend):
    prompt = [
        PromptMessage("assistant", "Welcome!"),
        PromptMessage("user", "Weather?"),
        PromptMessage("assistant", "", (ToolCall("call_1", "weather", '{"city": "Oslo"}'),)),
        PromptMessage("tool", "rain", tool_call_id="call_1"),
        PromptMessage("assistant", "It rains."),
        PromptMessage("user", "Are you there?"),
        PromptMessage("user", "Hello?"),
    ]

    assert ask(backend, prompt, max_tokens=2).finish


def held(backend, prompt, max_tokens=40, temperature=0, **controls):
    return ask(backend, prompt, max_tokens, temperature=temperature, controls=Controls(**controls))


@pytest.fixture
def or_refusal(request):
    """A backend may refuse the control that it is known to lack, and must then name it."""
    lacked = LACKS.get(request.node.callspec.params["backend"])

    def or_refusal(*controls):
        return (
            pytest.raises(Unsupported, match=f"`{lacked}`") if lacked in controls else nullcontext()
        )

    return or_refusal


def test_the_text_ends_before_a_stop_text_that_spans_tokens(backend):
    whole = held(backend, TELL_A_STORY, 6).text
    cut = whole.rindex(" ") - 1
    reply = held(backend, TELL_A_STORY, 12, stop=(whole[cut : cut + 3],))

    assert (reply.text, reply.finish.reason) == (whole[:cut], "stop")


def test_a_seed_repeats_a_reply(backend, or_refusal):
    with or_refusal("seed"):
        first, again = (held(backend, TELL_A_STORY, 4, 1, seed=7, top_p=0.9) for _ in range(2))

        assert first.text == again.text != ""


def test_a_schema_is_kept(backend):
    reply = held(backend, "Which city is in Norway?", json=JsonFormat(CITY))

    assert json.loads(reply.text) in ({"city": "Oslo"}, {"city": "Lima"})
    assert reply.finish.reason == "stop"


def test_a_forced_call_comes_whole_with_the_finish(backend, or_refusal):
    with or_refusal("tools", "tool_choice"):
        reply = held(backend, "Rain?", tools=TOOLS, tool_choice="required", forced_tool="weather")
        [call] = reply.finish.tool_calls

        assert (call.name, reply.text, reply.finish.reason) == ("weather", "", "stop")
        assert json.loads(call.arguments) in ({"city": "Oslo"}, {"city": "Lima"})
        assert call.id


def test_the_count_includes_the_tools(backend, or_refusal):
    prompt = [PromptMessage("user", "Rain?")]
    backend.window()
    plain, counted = backend.count(prompt), backend.count(prompt, Controls(TOOLS))

    assert plain < counted
    with or_refusal("tools"):
        assert held(backend, prompt, 1, tools=TOOLS).finish.prompt_tokens <= counted


def test_no_call_is_made_when_the_choice_is_none(backend):
    reply = held(backend, "Rain?", 3, tools=TOOLS, tool_choice="none")

    assert reply.text
    assert reply.finish.tool_calls == ()


def test_a_continued_reply_holds_only_new_text(backend):
    if not backend.can_continue:
        pytest.skip("This API cannot go on from the start of a reply")
    start = PromptMessage("assistant", "The capital of France is")
    prompt = [PromptMessage("user", "What is the capital of France?"), start]
    reply = ask(backend, prompt, 4, temperature=0, continues=True)

    assert reply.text.startswith((" Paris", STORY[:4]))  # a real model, or a mock


def test_a_stopped_reply_has_no_finish_and_the_next_one_works(backend):
    stop = Event()
    pieces = backend.stream(request(TELL_A_STORY, 200, temperature=0), stop)
    assert isinstance(next(pieces), Text)
    stop.set()

    assert not any(isinstance(piece, Finish) for piece in pieces)
    assert ask(backend, max_tokens=2).finish


def test_an_abandoned_reply_does_not_block_the_next(backend):
    with closing(backend.stream(request(TELL_A_STORY, 200), Event())) as pieces:
        next(pieces)

    assert ask(backend, max_tokens=2).finish


def test_threads_can_share_it(backend):
    with ThreadPoolExecutor(3) as pool:
        replies = list(pool.map(lambda _: ask(backend, TELL_A_STORY, 3, temperature=0), range(3)))

    assert [reply.finish.completion_tokens for reply in replies] == [3, 3, 3]


def test_a_prompt_over_the_window_is_an_overflow(backend, request):
    if request.node.callspec.params["backend"] == "ollama":
        pytest.skip("Ollama truncates in silence; knowing its window is the only defence")
    with pytest.raises(ContextOverflow, match=r"^context_overflow:") as caught:
        ask(backend, "It is the way of the world. " * 200)

    assert caught.value.window == backend.window() == WINDOW
