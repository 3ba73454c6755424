"""The `reasoning` setting, the tokens that thinking costs, and replies that are not whole."""

import pytest

from satchel.base.errors import ConfigError
from satchel.base.settings import load_config
from satchel.routing.backends import configured_backend
from satchel_models.backend import PromptMessage, ToolCall
from satchel_models.controls import Controls, Tool
from satchel_models.errors import Rejected
from satchel_models.remote import provider_backend
from tests.support.dialects import MOCKS, MockAnthropic, MockGemini, MockNativeOllama
from tests.support.provider import MockProvider
from tests.support.replies import ask

NAMES = ("reasoning_effort", "chat_template_kwargs", "thinking", "output_config", "think")
CLOCK = (Tool("clock"),)
ADAPTIVE = {"type": "adaptive", "display": "summarized"}
ABNORMAL = [
    "content_filter",
    "content_filter: PROHIBITED_CONTENT",
    "content_filter: RECITATION",
    "function_call_filter: MALFORMED_FUNCTION_CALL",
    "SAFETY",
    "OTHER",
]


def connect(mock, kind, reasoning=None):
    return provider_backend(kind, model=mock.model, base_url=mock.base_url, reasoning=reasoning)


def asked_of(mock):
    return [{name: body[name] for name in NAMES if name in body} for body in mock.requests]


def refusals(*messages):
    return [(400, {}, {"error": {"message": message}}) for message in messages]


@pytest.mark.parametrize(
    ("kind", "reasoning", "fields"),
    [
        ("openai", None, {}),
        ("openai", "off", {"reasoning_effort": "none"}),
        ("gemini", "high", {"reasoning_effort": "high"}),
        ("anthropic", None, {}),
        ("anthropic", "off", {"thinking": {"type": "disabled"}}),
        ("anthropic", "low", {"thinking": ADAPTIVE, "output_config": {"effort": "low"}}),
        ("ollama", None, {"reasoning_effort": "none"}),
        (
            "llama-server",
            "off",
            {"chat_template_kwargs": {"enable_thinking": False, "reasoning_effort": "low"}},
        ),
        (
            "vllm",
            "high",
            {
                "chat_template_kwargs": {"enable_thinking": True, "reasoning_effort": "high"},
                "reasoning_effort": "high",
            },
        ),
    ],
)
def test_each_provider_is_asked_in_its_own_words(kind, reasoning, fields):
    with MOCKS[kind]() as mock:
        ask(connect(mock, kind, reasoning), temperature=0)

    assert asked_of(mock) == [fields]


def test_the_setting_takes_any_case_and_names_its_choices(tmp_path):
    path = tmp_path / "config.toml"
    with MockProvider() as mock:
        table = f'[backends.cloud]\nkind = "openai"\nbase_url = "{mock.base_url}"\n'
        path.write_text(f'{table}reasoning = "HIGH"')
        ask(configured_backend(load_config(path), "cloud", tmp_path))
    assert asked_of(mock) == [{"reasoning_effort": "high"}]

    path.write_text(f'{table}reasoning = "lots"')
    with pytest.raises(ConfigError, match=r"reasoning.*off.*low.*medium.*high"):
        load_config(path)


def test_a_model_that_must_reason_does_the_least_that_it_can_from_then_on():
    with MockProvider() as mock:
        mock.refusals = refusals(
            "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        )
        backend = connect(mock, "openai", "off")
        ask(backend), ask(backend)

    assert [body["reasoning_effort"] for body in mock.requests] == ["none", "minimal", "minimal"]


def test_a_model_that_cannot_reason_with_tools_still_does_without_them():
    with MockProvider() as mock:
        mock.refusals = refusals("Function tools with reasoning_effort are not supported.")
        backend = connect(mock, "openai", "high")
        ask(backend, controls=Controls(CLOCK)), ask(backend)

    assert [body.get("reasoning_effort") for body in mock.requests] == ["high", None, "high"]


def test_a_claude_that_always_thinks_does_so_briefly():
    with MockAnthropic() as mock:
        mock.thinking = ("adaptive",)
        ask(connect(mock, "anthropic", "off"), temperature=0)

    assert asked_of(mock)[-1] == {"thinking": ADAPTIVE, "output_config": {"effort": "low"}}


IN_A_LOOP = [
    PromptMessage("assistant", "", (ToolCall("t1", "clock", "{}"),)),
    PromptMessage("tool", "noon", tool_call_id="t1"),
]
BEGUN = [PromptMessage("user", "Why?"), PromptMessage("assistant", "The")]


@pytest.mark.parametrize(
    ("options", "budget"),
    [
        ({"temperature": 0}, 2048),
        ({"max_tokens": 1500}, 1024),
        ({"max_tokens": 1100}, None),
        ({"controls": Controls(CLOCK)}, 2048),
        ({"controls": Controls(CLOCK, "required")}, None),
        ({"controls": Controls(top_p=0.5)}, None),
        ({"prompt": IN_A_LOOP}, None),
        ({"prompt": BEGUN, "continues": True}, None),
    ],
)
def test_an_older_claude_thinks_on_a_budget_where_the_request_allows(options, budget):
    with MockAnthropic() as mock:
        mock.thinking = ("enabled", "disabled")
        ask(connect(mock, "anthropic", "medium"), **{"max_tokens": 4096} | options)

    thinking = {"thinking": {"type": "enabled", "budget_tokens": budget}}
    assert asked_of(mock)[-1] == (thinking if budget else {})


def test_ollama_thinks_only_when_told_and_as_its_model_can():
    with MockNativeOllama() as mock:
        ask(connect(mock, "ollama"))
        mock.refusals = refusals('think value "low" is not supported for this model')
        mock.opening = lambda _: [mock.line({"thinking": "Hmm."})]
        reply = ask(connect(mock, "ollama", "low"))

    assert [body["think"] for body in mock.requests] == [False, "low", True]
    assert (reply.reasoning, reply.text) == ("Hmm.", mock.reply)


def test_a_word_in_a_models_name_is_not_taken_for_an_objection():
    with MockNativeOllama() as mock:
        mock.model = "qwen3:4b-thinking"
        mock.refusals = [(404, {}, {"error": f"model '{mock.model}' not found"})]
        with pytest.raises(Rejected, match="not found"):
            ask(connect(mock, "ollama"))

    assert [body["think"] for body in mock.requests] == [False]


def test_geminis_thinking_is_counted_as_output():
    with MockGemini("Two words.") as mock:
        mock.thoughts = 900

        assert ask(connect(mock, "gemini")).finish.completion_tokens == 902


@pytest.mark.parametrize(
    ("kind", "reason"), [*(("gemini", each) for each in ABNORMAL), ("anthropic", "refusal")]
)
def test_a_filtered_reply_is_cut_short_and_an_empty_one_says_why(kind, reason):
    with MOCKS[kind]("The first half") as mock:
        backend, mock.ending = connect(mock, kind), reason
        assert ask(backend).finish.reason == "length"

        mock.reply = ""
        with pytest.raises(Rejected, match=reason):
            ask(backend)


@pytest.mark.parametrize("reason", ["STOP", "eos", "eos_token", "end_turn", "stop_sequence"])
def test_other_spellings_of_a_whole_reply_count(reason):
    with MockProvider() as mock:
        mock.ending = reason

        assert ask(connect(mock, "openai")).finish.reason == "stop"
