"""A tiny model writes random bytes and never stops, so only the grammar makes its replies right."""

import json
from dataclasses import replace
from threading import Event

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel_models.backend import PromptMessage, ToolCall
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.errors import Rejected, Unsupported
from satchel_models.llama.answers import AnswerFilter
from satchel_models.llama.prompts import PromptEncoder
from satchel_models.llama.sampler import Sampler
from tests.models.llama.schemas import SCHEMAS, validate
from tests.models.llama.support import SYSTEM, turns, user
from tests.support.replies import ask

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = (Tool("weather", "The weather in a city.", CITY), Tool("clock"))
CALL = '<tool_call>\n{"name": "weather", "arguments": {"city": "</tool_call>"}}\n</tool_call>'
AS_CITY = JsonFormat(CITY)


@pytest.fixture
def backend(start):
    return start(threads=1)


@pytest.fixture
def wish(backend, monkeypatch):
    """Has the model want a text, byte by byte, and then the end of its turn."""

    def wish(text):
        backend.window()
        spellings = backend._engine.model.vocabulary.spellings
        tokens = iter(spellings.tokens(text.encode()))
        monkeypatch.setattr(Sampler, "sample", lambda *_: next(tokens, min(spellings.ends)))

    return wish


def reply(backend, max_tokens=200, prompt="Hello", **controls):
    return ask(backend, prompt, max_tokens, controls=Controls(**controls))


@pytest.mark.parametrize("name", ["Person", "Bounded", "Patterned", "strict Tree", "any object"])
def test_json_is_closed_within_max_tokens(backend, name):
    for seed, limit in enumerate([85, 100]):
        said = reply(backend, limit, json=JsonFormat(SCHEMAS[name]), seed=seed)
        validate(said.text, SCHEMAS[name])
        assert said.finish.reason == "stop"
        assert said.finish.completion_tokens <= limit


def test_a_budget_is_refused_only_if_the_shortest_value_does_not_fit(backend):
    assert reply(backend, 11, json=AS_CITY).text == '{"city":""}'
    with pytest.raises(Unsupported, match=r"room for 10 tokens.* takes 11\. Raise max_tokens"):
        reply(backend, 10, json=AS_CITY)


def test_json_is_closed_within_the_window(start):
    backend = start(context_window=80, threads=1)
    assert isinstance(json.loads(reply(backend, 1000, json=JsonFormat()).text), dict)


def test_a_stop_text_never_cuts_json(backend, wish):
    wish('{"city": "New York"}')
    text = reply(backend, 30, json=AS_CITY, stop=("York",)).text
    assert json.loads(text)["city"].startswith("New Yor")
    assert "York" not in text
    with pytest.raises(Unsupported, match="`stop`"):
        reply(backend, json=AS_CITY, stop=("}",))


@pytest.mark.parametrize("seed", range(4))
def test_a_required_call_is_always_whole(backend, seed):
    said = reply(backend, 150, tools=TOOLS, tool_choice="required", seed=seed)
    calls = said.finish.tool_calls
    assert (said.text, said.finish.reason) == ("", "stop")
    assert 0 < len(calls) == len({call.id for call in calls})
    for call in calls:
        validate(call.arguments, {"weather": CITY, "clock": {"const": {}}}[call.name])


@pytest.mark.parametrize(
    ("controls", "names"),
    [
        ({}, ["weather", "weather"]),
        ({"parallel_calls": False}, ["weather"]),
        ({"tool_choice": "required", "forced_tool": "clock"}, ["clock"]),
        ({"json": AS_CITY}, ["weather", "weather"]),
        ({"stop": ("\n", "call")}, ["weather", "weather"]),
    ],
)
def test_the_controls_say_which_calls_may_be_made(backend, wish, controls, names):
    wish(f"{CALL}\n{CALL}")
    said = reply(backend, tools=TOOLS, **controls)
    assert (said.text, [call.name for call in said.finish.tool_calls]) == ("", names)


@pytest.mark.parametrize(
    ("wanted", "text", "calls"),
    [("1 < 2 <tool", "1 < 2 <tool", 0), (f"Wait.{CALL}", "Wait.", 1), ("<tool_call>no", "", 1)],
)
def test_the_model_chooses_between_text_and_a_call(backend, wish, wanted, text, calls):
    wish(wanted)
    said = reply(backend, tools=TOOLS, parallel_calls=False)
    assert (said.text, len(said.finish.tool_calls)) == (text, calls)


@pytest.mark.parametrize("limit", [9, 30])
def test_a_call_that_has_no_room_leaves_no_markup(backend, wish, limit):
    wish(f"Wait.{CALL}")
    said = reply(backend, limit, tools=TOOLS)
    assert (said.text, said.finish.reason, said.finish.tool_calls) == ("Wait.", "length", ())


def test_no_call_is_made_when_the_choice_is_none(backend, wish):
    wish(f"Well. {CALL}")
    said = reply(backend, tools=TOOLS, tool_choice="none")
    assert said.finish.tool_calls == ()
    assert "tool_call" not in said.text


def test_markup_inside_json_is_only_text(backend, wish):
    wish('{"city": "<tool_call><think>"}')
    said = reply(backend, tools=TOOLS, json=AS_CITY)
    assert (said.text, said.finish.tool_calls) == ('{"city": "<tool_call><think>"}', ())


def think(backend, ending):
    backend.window()
    model = backend._engine.model
    template = "{# <think> #}{{ messages[-1].content }}" + ending
    model.prompts = PromptEncoder(model.vocabulary, template, thinking=True)


@pytest.mark.parametrize(("in_prompt", "in_reply"), [("<think>", ""), ("", "<think>")])
def test_a_model_may_think_before_its_json(backend, wish, in_prompt, in_reply):
    think(backend, in_prompt)
    wish(in_reply + 'Hm.</think>\n\n{"city": "Oslo"}')
    said = reply(backend, json=AS_CITY)
    assert (said.reasoning, said.text) == ("Hm.", '{"city": "Oslo"}')


def test_endless_thinking_still_ends_in_a_call(backend):
    think(backend, "<think>")
    said = reply(backend, tools=TOOLS, tool_choice="required", seed=1)
    assert said.reasoning
    assert said.finish.tool_calls


@pytest.mark.parametrize(
    "controls", [{"json": AS_CITY}, {"tools": TOOLS, "tool_choice": "required"}]
)
def test_a_grammar_is_not_continued(backend, controls):
    prompt = [user("Where?"), PromptMessage("assistant", '{"ci')]
    with pytest.raises(Unsupported, match="continue"):
        ask(backend, prompt, continues=True, controls=Controls(**controls))


@pytest.mark.parametrize(
    ("controls", "named"),
    [
        ({"top_p": 1.5}, "top_p"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": (Tool("odd", parameters={"not": {}}),)}, "`not`.*'odd'"),
    ],
)
def test_bad_controls_are_refused_before_any_reading(backend, batches, controls, named):
    with pytest.raises(Rejected, match=named):
        reply(backend, **controls)
    assert batches.finished == []


@pytest.mark.parametrize("seed", [0, -1, 2**32 - 1, 2**63])
def test_a_seed_repeats_its_reply_and_another_does_not(backend, seed):
    first, again, other = (reply(backend, 20, seed=each).text for each in (seed, seed, seed + 5))
    assert first == again != other


def test_the_least_top_p_leaves_only_the_likeliest_token(backend):
    assert reply(backend, 20, top_p=0).text == ask(backend, "Hello", 20, temperature=0).text


@settings(max_examples=60, deadline=None)
@given(
    pieces=st.lists(st.text("ab<", max_size=3), max_size=8),
    stops=st.lists(st.text("ab<", min_size=1, max_size=4), max_size=3),
)
def test_the_text_ends_before_the_first_stop_text_however_it_is_cut_up(pieces, stops):
    whole, answer = "".join(pieces), AnswerFilter(Controls(TOOLS, stop=tuple(stops)))
    said = "".join(map(answer.feed, pieces)) + answer.rest(cut_short=False)
    assert said == whole[: min((whole.find(s) for s in stops if s in whole), default=None)]


def test_the_count_is_exact_with_tools_a_schema_and_earlier_calls(backend):
    call = PromptMessage("assistant", "", (ToolCall("toolu_1", "weather", '{"city": "Oslo"}'),))
    prompt = [user("Rain?"), call, PromptMessage("tool", "Yes.", tool_call_id="toolu_1")]
    controls = Controls(TOOLS, json=AS_CITY)
    read = ask(backend, prompt, controls=controls).finish.prompt_tokens
    assert backend.count(prompt) < backend.count(prompt, replace(controls, json=None)) < read
    assert backend.count(prompt, controls) == read


def test_idle_work_reads_the_tools_that_the_session_last_had(backend):
    controls, history = Controls(TOOLS), [SYSTEM, *turns(1)]
    ask(backend, history[:2], 1, scope="a", controls=controls)
    backend.prefill(history, "a", Event())
    finish = ask(backend, [*history, user("And?")], 1, scope="a", controls=controls).finish
    assert finish.prompt_tokens - finish.cached_tokens < 20
