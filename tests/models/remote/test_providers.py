"""Providers' formats, refusals and windows, against loopback mocks."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from threading import Event

import pytest

from satchel_models.backend import PromptMessage, ToolCall
from satchel_models.errors import BudgetSpent, ContextOverflow, Rejected, Unauthorized, Unavailable
from satchel_models.remote import exchange, provider_backend
from tests.support.dialects import MOCKS, MockAnthropic
from tests.support.provider import MockProvider, sse
from tests.support.replies import ask

LONG = "It is the way of the world. " * 300


def connect(mock, kind="openai", **options):
    return provider_backend(kind, **{"model": mock.model, "base_url": mock.base_url} | options)


def error(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.fixture
def mock():
    with MockProvider() as provider:
        yield provider


@pytest.fixture(params=MOCKS)
def each(request):
    with MOCKS[request.param](window=4096) as provider:
        provider.kind = request.param
        yield provider


@pytest.mark.parametrize("fault", ["500", "login_page", "cut", "no_finish"])
def test_a_fault_is_an_outage(each, fault):
    backend = connect(each, each.kind)
    backend.window()
    each.fault = fault

    with pytest.raises(Unavailable):
        ask(backend)


@pytest.mark.parametrize("fault", ["500", "login_page"])
def test_a_probe_notices_a_fault_and_its_end_without_chatting(mock, fault):
    backend = connect(mock, context_window=4096)
    mock.fault = fault
    with pytest.raises(Unavailable):
        backend.probe()

    mock.fault = None
    backend.probe()
    assert mock.requests == []


def test_a_wrong_key_is_named_by_its_variable_and_never_shown(each, monkeypatch):
    each.api_key = "right-key"
    backend = connect(each, each.kind, api_key_env="THE_KEY", context_window=4096)
    monkeypatch.setenv("THE_KEY", "sk-wrong-secret")
    with pytest.raises(Unauthorized, match="THE_KEY") as caught:
        ask(backend)
    assert "secret" not in str(caught.value)

    monkeypatch.setenv("THE_KEY", "right-key\n")
    assert ask(backend).finish


def test_a_key_quoted_in_any_other_error_is_blanked(mock, monkeypatch):
    monkeypatch.setenv("THE_KEY", "sk-secret")
    mock.refusals = [(500, {}, error("No route for sk-secret"))]

    with pytest.raises(Unavailable, match=r"No route for \[key\]"):
        ask(connect(mock, api_key_env="THE_KEY"))


@pytest.mark.parametrize("value", ["", "sk-one\nsk-two", "clé"])
def test_an_unusable_key_is_reported_before_anything_is_sent(mock, monkeypatch, value):
    monkeypatch.setenv("THE_KEY", value)

    with pytest.raises(Unauthorized, match="THE_KEY holds no usable"):
        ask(connect(mock, api_key_env="THE_KEY"))
    assert mock.requests == []


def test_a_providers_usual_key_is_not_sent_to_another_address(mock, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-only")
    mock.api_key = "for-openai-only"

    with pytest.raises(Unauthorized, match="api_key_env"):
        ask(connect(mock))


@pytest.mark.parametrize(
    ("status", "headers", "body", "expected"),
    [
        (429, {"Retry-After": 0}, error("No quota", code="insufficient_quota"), BudgetSpent),
        (400, {}, error("Your credit balance is too low"), BudgetSpent),
        (429, {}, error("Slow down"), Unavailable),
        (529, {}, error("Overloaded"), Unavailable),
        (302, {"Location": "/login"}, b"", Unavailable),
        (403, {"Content-Type": "text/html"}, b"<h1>Blocked</h1>", Unavailable),
        (200, {}, {}, Unavailable),
        (403, {}, error("No access to this model"), Unauthorized),
        (404, {}, error("No such model"), Rejected),
        (400, {}, {"error": "plain text"}, Rejected),
    ],
)
def test_each_refusal_has_its_error_and_is_not_retried(mock, status, headers, body, expected):
    mock.refusals = [(status, headers, body)]

    with pytest.raises(expected):
        ask(connect(mock))
    assert len(mock.requests) == 1


@pytest.mark.parametrize(
    "line",
    [
        sse(error("The engine died")) + b"data: [DONE]\n\n",
        sse({"type": "error", "error": {"type": "overloaded_error"}}, "error"),
        b"data: {broken\n\n",
        sse({"choices": [7]}),
        sse("text"),
    ],
)
def test_an_error_or_nonsense_in_mid_stream_is_an_outage(mock, line):
    mock.token = lambda _: line

    with pytest.raises(Unavailable):
        ask(connect(mock))


@pytest.mark.parametrize("header", [{"Retry-After": "0"}, {"retry-after-ms": "20"}])
def test_a_short_retry_after_is_waited_out_but_not_for_ever(mock, header):
    backend = connect(mock)
    mock.refusals = [(429, header, error("Slow down"))] * 2
    assert ask(backend).text == mock.reply

    mock.refusals = [(429, header, error("Slow down"))] * 9
    with pytest.raises(Unavailable):
        ask(backend)
    assert len(mock.requests) == 6


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_is_handed_to_the_router(mock, as_date):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=900), usegmt=True)
    mock.refusals = [(503, {"Retry-After": date if as_date else "900"}, error("Later"))]

    with pytest.raises(Unavailable) as caught:
        ask(connect(mock))
    assert 300 < caught.value.retry_after <= 900


def test_a_stop_ends_the_wait_for_a_retry(mock):
    stop = Event()
    mock.refusals = [(429, {"Retry-After": "3"}, error("Slow down"))]
    mock.prompt_tokens = lambda _: stop.set() or 1

    assert ask(connect(mock), stop=stop).finish is None
    assert len(mock.requests) == 1


@pytest.mark.parametrize("tokens_sent", [0, 2])
def test_a_stop_hangs_up_even_while_waiting(mock, tokens_sent):
    mock.hold_after, stop = tokens_sent, Event()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(ask, connect(mock), stop=stop)
        mock.holding.wait()
        stop.set()

    assert reply.result().finish is None
    assert mock.abandoned.wait(30)


def test_parameters_that_a_model_refuses_are_dropped_for_good(mock):
    mock.refusals = [
        (400, {}, error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")),
        (400, {}, error("Unsupported value: 'temperature' does not support 0 with this model.")),
    ]
    backend = connect(mock)
    for _ in range(2):
        assert ask(backend, max_tokens=2, temperature=0).finish.reason == "length"

    assert len(mock.requests) == 4
    assert not {"max_tokens", "temperature"} & set(mock.requests[-1])


def test_a_reply_keeps_every_character(each):
    each.reply = 'line\u2028sep\x85 nul\x00 "quoted"\r\n\ndata: [DONE] 你好 🎉'

    assert ask(connect(each, each.kind)).text == each.reply


@pytest.mark.parametrize("label", ["application/json", "text/event-stream; charset=latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_mislabelled_stream_with_comments_and_an_open_end_is_read(mock, label, newline):
    lines = [
        ": keep-alive",
        "",
        "event: ping",
        "",
        'data:{"choices":',
        'data: [{"delta": {"content": "你好"}, "finish_reason": "stop"}]}',
    ]
    mock.refusals = [(200, {"Content-Type": label}, newline.join(lines).encode())]

    assert ask(connect(mock)).text == "你好"


def test_an_answer_over_the_size_limit_is_cut_off(mock, monkeypatch):
    monkeypatch.setattr(exchange, "MAX_ANSWER_BYTES", 2**20)
    mock.token = lambda _: b"data: " + b"x" * 2**20

    with pytest.raises(Unavailable, match="larger than 1 MiB"):
        ask(connect(mock))


def test_a_lone_surrogate_is_replaced_on_the_way_out(mock):
    ask(connect(mock), "nul\x00 half\ud83d")

    assert mock.requests[0]["messages"][0]["content"] == "nul\x00 half\ufffd"


def test_think_tags_are_kept_apart_from_the_answer(each):
    each.reply = "<think>Let me see.</think> Four."
    reply = ask(connect(each, each.kind))

    assert (reply.reasoning, reply.text) == ("Let me see.", "Four.")


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_fields_are_kept_apart_from_the_answer(mock, field):
    mock.opening = lambda _: [mock.chunk({field: "Hmm."})]
    reply = ask(connect(mock))

    assert (reply.reasoning, reply.text) == ("Hmm.", mock.reply)


def go_on(backend, said):
    prompt = [PromptMessage("user", "Why?"), PromptMessage("assistant", said)]
    return ask(backend, prompt, continues=True).text


def test_a_reply_is_continued_only_where_the_api_can(each):
    backend, each.reply = connect(each, each.kind), " is blue."

    assert backend.can_continue == (each.kind not in ("openai", "gemini"))
    if backend.can_continue:
        assert go_on(backend, "The sky") == " is blue."
        assert go_on(backend, "The sky ") == "is blue."
        assert each.requests[0] == each.requests[1]
    else:
        with pytest.raises(Rejected, match="cannot go on"):
            go_on(backend, "The sky")


def test_vllm_is_told_to_continue_only_when_it_should():
    with MOCKS["vllm"]() as mock:
        go_on(connect(mock, "vllm"), "The sky")
        ask(connect(mock, "vllm"))

    flags = ("continue_final_message", "add_generation_prompt")
    assert [[body.get(flag) for flag in flags] for body in mock.requests] == [
        [True, False],
        [None, None],
    ]


@pytest.mark.parametrize(
    ("kind", "reply", "new"),
    [
        ("llama-server", "Row, row your boat", " your boat"),
        ("llama-server", "Row, row", ""),
        ("llama-server", "Row, then rest", "Row, then rest"),
        ("llama-server", "Row,", "Row,"),
        ("vllm", "Row, row your boat", "Row, row your boat"),
    ],
)
def test_only_an_echo_of_the_whole_start_is_left_out(kind, reply, new):
    with MOCKS[kind](reply) as mock:
        assert go_on(connect(mock, kind), "Row, row") == new


def test_a_model_that_takes_no_prefill_rejects_it():
    with MockAnthropic() as mock:
        mock.prefills = False
        with pytest.raises(Rejected, match="prefill"):
            go_on(connect(mock, "anthropic"), "The sky")


def test_anthropic_gets_its_own_shape_and_its_cached_tokens_are_counted():
    prompt = [
        PromptMessage("system", "Be brief."),
        PromptMessage("user", "Weather?"),
        PromptMessage("assistant", "", (ToolCall("t1", "weather", '{"city": "Oslo"}'),)),
        PromptMessage("tool", "rain", tool_call_id="t1"),
    ]
    with MockAnthropic() as mock:
        finish = ask(connect(mock, "anthropic", base_url=mock.base_url[:-3]), prompt).finish

    [body] = mock.requests
    [call], [result] = body["messages"][1]["content"], body["messages"][2]["content"]
    assert body["system"] == "Be brief."
    assert (call["input"], result["tool_use_id"]) == ({"city": "Oslo"}, call["id"])
    assert (finish.prompt_tokens, finish.cached_tokens) == (mock.prompt_tokens(body), 2)


@pytest.mark.parametrize("kind", ["ollama", "llama-server", "vllm"])
def test_the_plain_kind_finds_a_self_hosted_servers_model_and_window(kind):
    with MOCKS[kind](window=3000) as mock:
        assert connect(mock, model=None).window() == 3000


def test_the_model_must_be_named_where_there_are_several(mock):
    mock.pages = lambda: {"/v1/models": {"data": [{"id": "one"}, {"id": "two"}]}}

    with pytest.raises(Rejected, match="one, two"):
        connect(mock, model=None).window()


def test_an_endpoint_that_only_chats_is_usable(mock):
    mock.pages = dict

    assert ask(connect(mock)).text == mock.reply


@pytest.mark.parametrize("kind", [kind for kind in MOCKS if kind != "ollama"])
def test_an_overflow_teaches_the_window_to_later_processes(kind, tmp_path):
    with MOCKS[kind](window=1000) as mock:
        with pytest.raises(ContextOverflow) as caught:
            ask(connect(mock, kind, context_window=8192, learned_dir=tmp_path), LONG)

        assert caught.value.prompt_tokens == mock.prompt_tokens(mock.requests[0])
        assert connect(mock, kind, context_window=8192, learned_dir=tmp_path).window() == 1000
        assert connect(mock, kind, context_window=9000, learned_dir=tmp_path).window() == 9000


@pytest.mark.parametrize(
    "message",
    [
        "Your input exceeds the context window.",
        "Input exceeds the configured limit of 8,192 tokens",
    ],
)
def test_after_a_vague_overflow_the_refused_prompt_no_longer_seems_to_fit(mock, message):
    mock.refusals = [(400, {}, error(message))]
    backend = connect(mock, context_window=8192)
    with pytest.raises(ContextOverflow):
        ask(backend, LONG)

    assert backend.count([PromptMessage("user", LONG)]) + 32 > backend.window()


@pytest.mark.parametrize("damage", [b"", b"\xff{", b"[]", b'{"calibration":{"rates":{"latin":0}}}'])
def test_a_damaged_memory_is_ignored(mock, tmp_path, damage):
    prompt = [PromptMessage("user", "lorem ipsum " * 200)]
    fresh = connect(mock).count(prompt)
    ask(connect(mock, learned_dir=tmp_path), prompt)
    assert connect(mock, learned_dir=tmp_path).count(prompt) < fresh
    [file] = tmp_path.glob("*.json")
    file.write_bytes(damage)

    assert connect(mock, learned_dir=tmp_path).count(prompt) == fresh


def test_a_memory_that_cannot_be_written_costs_no_reply(mock, tmp_path):
    (tmp_path / "file").touch()

    assert ask(connect(mock, learned_dir=tmp_path / "file" / "learned"), LONG).finish


@pytest.mark.parametrize("url", ["127.0.0.1:8080", "http://", "http://[bad"])
def test_a_malformed_url_is_explained(url):
    with pytest.raises(Rejected, match="URL is not valid"):
        provider_backend("openai", model="m", base_url=url).window()
