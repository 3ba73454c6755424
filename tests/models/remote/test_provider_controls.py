"""Tools, schemas, stops and sampling in each provider's format, against loopback mocks."""

import json
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel_models.backend import Finish, PromptMessage, Text, ToolCall
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.errors import Rejected, Unavailable, Unsupported
from satchel_models.remote import provider_backend, vigil
from satchel_models.remote.calls import NO_RESULT, CallDrafts, paired
from satchel_models.remote.endings import until_stop
from tests.support.dialects import MOCKS, MockNativeOllama
from tests.support.provider import Call
from tests.support.replies import ask

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER, CLOCK = Tool("weather", "Today's weather.", CITY), Tool("clock")
TOOLS = (WEATHER, CLOCK)
FORCED = Controls(TOOLS, "required", "weather")
THREE = [Call("weather", {"city": "Oslo"}), Call("weather", {"city": "Århus"}), Call("clock", "")]


@contextmanager
def served(kind, reply="Hello."):
    mock = MockNativeOllama(reply) if kind == "native ollama" else MOCKS[kind](reply)
    with mock:
        kind = kind.removeprefix("native ")
        yield mock, provider_backend(kind, model=mock.model, base_url=mock.base_url)


@pytest.fixture(params=[*MOCKS, "native ollama"])
def each(request):
    with served(request.param) as pair:
        yield pair


def sent(kind, controls, **options):
    with served(kind) as (mock, backend):
        ask(backend, controls=controls, **options)
        return mock.requests[-1]


def called(reply):
    return [(call.name, json.loads(call.arguments)) for call in reply.finish.tool_calls]


def test_parallel_calls_come_whole_and_their_results_are_taken_back(each):
    mock, backend = each
    mock.reply = ["One moment.", *THREE]
    reply = ask(backend, controls=Controls(TOOLS))
    calls = reply.finish.tool_calls

    assert (reply.text, reply.reasoning, reply.finish.reason) == ("One moment.", "", "stop")
    assert called(reply) == [(call.name, call.arguments or {}) for call in THREE]
    assert len({call.id for call in calls} - {""}) == 3

    mock.reply = "It rains."
    thread = [PromptMessage("user", "Weather?"), PromptMessage("assistant", reply.text, calls)]
    thread += [PromptMessage("tool", "rain", tool_call_id=call.id) for call in reversed(calls)]
    assert ask(backend, thread, controls=Controls(TOOLS)).text == "It rains."


def test_one_call_at_most_is_given_when_asked_even_if_the_model_makes_more(each):
    mock, backend = each
    mock.reply = THREE

    assert called(ask(backend, controls=Controls(TOOLS, parallel_calls=False))) == [
        ("weather", {"city": "Oslo"})
    ]


def test_a_reply_cut_off_among_its_calls_has_none(each):
    mock, backend = each
    mock.reply = THREE
    finish = ask(backend, max_tokens=2, controls=Controls(TOOLS)).finish

    assert (finish.reason, finish.tool_calls) == ("length", ())


def test_a_history_from_any_provider_is_taken_by_any_other(each):
    odd = ToolCall("functions.weather:0", "weather", "Oslo")
    thread = [
        PromptMessage("tool", "of a call that was trimmed away", tool_call_id="gone"),
        PromptMessage("assistant", "", (odd, ToolCall("x" * 80, "clock", ""))),
        PromptMessage("user", "Hurry up."),
        PromptMessage("tool", "rain", tool_call_id=odd.id),
        PromptMessage("assistant", "", (odd,)),
        PromptMessage("tool", "", tool_call_id=odd.id),
    ]

    assert ask(each[1], thread, controls=Controls(TOOLS)).text == "Hello."


def test_each_call_in_a_history_is_followed_by_its_own_result():
    twins = (ToolCall("", "a", "{}"), ToolCall("", "b", "{}"), ToolCall("ok", "c", "{}"))
    results = [PromptMessage("tool", text, tool_call_id="") for text in ("first", "second", "odd")]
    asked, *rest = paired([PromptMessage("assistant", "", twins), *results])

    assert [call.id for call in asked.tool_calls] == ["call_1", "call_2", "ok"]
    assert [(each.tool_call_id, each.content) for each in rest] == [
        ("call_1", "first"),
        ("call_2", "second"),
        ("ok", NO_RESULT),
        (None, "A tool returned:\nodd"),
    ]


@pytest.mark.parametrize(
    "fragments",
    [
        [(0, "a", "f", '{"n"'), (1, "b", "f", '{"n":'), (0, None, None, ":1}"), (1, "", "", "2}")],
        [(0, "a", "f", '{"n":1}'), (0, "b", "f", '{"n":2}')],
        [(0, "a", "f", '{"n":1}'), (0, "a", "f", '{"n":2}')],
        [(None, "", "f", '{"n"'), (None, None, None, ":1}"), (None, "", "f", {"n": 2})],
        [(0, "a", "f", '{"n"'), (0, "a", "f", ":1}"), (0, "a", "f", ""), (1, "b", "f", '{"n":2}')],
        [(0, "a", "f", None), (0, "z", None, '{"n":1}'), (1, 7, "f", '{"n":2}')],
    ],
    ids=["interleaved", "one index", "one id", "no index", "name repeated", "id changes"],
)
def test_fragments_are_gathered_however_they_are_labelled(fragments):
    drafts = CallDrafts()
    for fragment in fragments:
        drafts.add(*fragment)
    first, second = drafts.calls()

    assert [json.loads(call.arguments) for call in (first, second)] == [{"n": 1}, {"n": 2}]
    assert first.name == second.name == "f"
    assert len({first.id, second.id} - {""}) == 2


@pytest.mark.parametrize("call", [Call("weather", '{"city": "Os'), Call("", "{}")])
def test_a_malformed_call_is_never_handed_on(call):
    with served("openai", call) as (_, backend), pytest.raises(Rejected, match="malformed"):
        ask(backend, controls=Controls(TOOLS))


def test_writing_a_call_is_not_a_stall(monkeypatch):
    noted = []
    monkeypatch.setattr(vigil.Vigil, "received_piece", lambda _, piece, now: noted.append(piece))
    with served("openai", ["Wait.", THREE[0]]) as (_, backend):
        ask(backend, controls=Controls(TOOLS))

    assert len(noted) > len(THREE[0].fragments)
    assert not any(isinstance(piece, Text) for piece in noted)  # after which a pause is short


def test_gemini_gets_its_own_signature_back_and_a_stand_in_for_other_calls():
    with served("gemini", THREE) as (mock, backend):
        own = ask(backend, controls=Controls(TOOLS)).finish.tool_calls
        foreign = (ToolCall("toolu_1", "clock", "{}"),)
        ask(backend, [PromptMessage("assistant", "", calls) for calls in (foreign, own)])

    calls = [call for each in mock.requests[1]["messages"] for call in each.get("tool_calls", ())]
    assert [call.get("extra_content", {}).get("google") for call in calls] == [
        {"thought_signature": "skip_thought_signature_validator"},
        {"thought_signature": mock.signature},
        None,
        None,
    ]


def test_a_plain_request_names_no_control():
    assert set(sent("openai", Controls())) == {
        *("model", "messages", "max_tokens", "stream", "stream_options")
    }


def test_openai_gets_every_control():
    wanted = JsonFormat(CITY, "place", strict=True)
    body = sent("openai", Controls(TOOLS, "required", "clock", False, wanted, ("\n",), 0, 0.5))

    assert [tool["function"] for tool in body["tools"]] == [
        {"name": "weather", "description": "Today's weather.", "parameters": CITY},
        {"name": "clock", "parameters": {"type": "object", "properties": {}}},
    ]
    assert body["tool_choice"] == {"type": "function", "function": {"name": "clock"}}
    assert body["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "place", "schema": CITY, "strict": True},
    }
    assert [body[name] for name in ("parallel_tool_calls", "stop", "seed", "top_p")] == [
        *(False, ["\n"], 0, 0.5)
    ]
    assert sent("openai", Controls(json=JsonFormat()))["response_format"] == {"type": "json_object"}


@pytest.mark.parametrize(
    ("controls", "choice"),
    [
        (Controls(TOOLS), {"type": "auto"}),
        (Controls(TOOLS, "none", parallel_calls=False), {"type": "none"}),
        (
            Controls(TOOLS, "required", parallel_calls=False),
            {"type": "any", "disable_parallel_tool_use": True},
        ),
        (FORCED, {"type": "tool", "name": "weather"}),
    ],
)
def test_anthropic_gets_its_own_tool_choice(controls, choice):
    body = sent("anthropic", controls)

    assert body["tool_choice"] == choice
    assert [tool["input_schema"]["type"] for tool in body["tools"]] == ["object", "object"]


def test_anthropic_gets_a_schema_whose_objects_are_closed():
    data = {"const": {"properties": 1}}
    schema = {"type": "object", "properties": {"properties": CITY, "data": data}}
    body = sent("anthropic", Controls(json=JsonFormat(schema), stop=("END",), top_p=0.5))

    closing = {"additionalProperties": False}
    inner = {"properties": CITY | closing, "data": data}
    assert body["output_config"]["format"] == {
        "type": "json_schema",
        "schema": {"type": "object", "properties": inner} | closing,
    }
    assert (body["stop_sequences"], body["top_p"]) == (["END"], 0.5)


def test_anthropic_gives_json_without_a_schema_through_a_tool():
    with served("anthropic") as (mock, backend):
        mock.reply = lambda body: Call(body["tools"][0]["name"], {"sky": "blue"})
        reply = ask(backend, controls=Controls(json=JsonFormat()))

    assert mock.requests[0]["tool_choice"] == {"type": "any"}
    assert (json.loads(reply.text), reply.finish.tool_calls) == ({"sky": "blue"}, ())


@pytest.mark.parametrize(
    ("kind", "controls", "name"),
    [
        ("anthropic", Controls(seed=1), "seed"),
        ("gemini", Controls(seed=1), "seed"),
        ("ollama", FORCED, "tool_choice"),
        ("native ollama", Controls(TOOLS, json=JsonFormat()), "tools"),
        ("llama-server", Controls(TOOLS, json=JsonFormat()), "tools"),
    ],
)
def test_a_control_that_a_provider_lacks_is_named(kind, controls, name):
    with pytest.raises(Unsupported, match=f"cannot honour `{name}`"):
        sent(kind, controls)


@pytest.mark.parametrize(
    ("status", "message", "name"),
    [
        (400, "Unsupported parameter: 'top_p' is not supported with this model.", "top_p"),
        (400, "`temperature` and `top_p` cannot both be specified for this model.", "top_p"),
        (
            400,
            "Invalid schema for response_format 'reply': 'required' is missing",
            "response_format",
        ),
        (400, "Invalid schema for function 'weather': 'array' schema missing items", "tools"),
        (400, "registry.ollama.ai/library/gemma3:1b does not support tools", "tools"),
        (404, "No endpoints found that support the provided 'tool_choice' value.", "tool_choice"),
        (500, "JSON schema conversion failed: Unrecognized schema", "response_format"),
    ],
)
def test_a_control_that_is_refused_is_named_and_never_dropped(status, message, name):
    controls = Controls(TOOLS, "required", json=JsonFormat(CITY), top_p=0.5)
    with served("openai") as (mock, backend):
        mock.refusals = [(status, {}, {"error": {"message": message}})]
        with pytest.raises(Unsupported, match=f"cannot honour `{name}`") as caught:
            ask(backend, controls=controls, temperature=0)
        ask(backend, controls=controls, temperature=0)

    assert str(caught.value).endswith(f"{message.rstrip('.')}.")
    assert mock.requests[0] == mock.requests[1]


@pytest.mark.parametrize("kind", ["llama-server", "openai"])
def test_llama_server_is_never_sent_a_control_that_it_would_ignore(kind):
    with MOCKS["llama-server"]() as mock:
        backend = provider_backend(kind, model="m", base_url=mock.base_url, context_window=4096)
        ask(backend, controls=FORCED)
        mock.takes_tools = False
        with pytest.raises(Unsupported, match="`tools`"):
            ask(backend, controls=FORCED)

    [body] = mock.requests
    assert [tool["function"]["name"] for tool in body["tools"]] == ["weather"]
    assert body["tool_choice"] == "required"


def test_an_outage_is_not_blamed_on_a_control():
    with served("openai") as (mock, backend):
        backend.window()
        mock.fault = "500"
        with pytest.raises(Unavailable):
            ask(backend, controls=Controls(TOOLS, json=JsonFormat(), seed=1))


@pytest.mark.parametrize("stops", [("\n",), ("a!", "b!", "c!", "d!", "\nthr")])
def test_a_stop_that_the_provider_would_refuse_is_enforced_here(each, stops):
    mock, backend = each
    mock.reply = "one two\nthree four"
    reply = ask(backend, controls=Controls(stop=stops))

    assert (reply.text, reply.finish.reason) == ("one two", "stop")


@given(st.lists(st.text("abc", max_size=4)), st.text("abc", min_size=1, max_size=3))
def test_text_ends_before_a_stop_however_it_is_cut_up(texts, stop):
    *said, finish = until_stop(iter([*map(Text, texts), Finish("length")]), [stop])
    before, found, _ = "".join(texts).partition(stop)

    assert "".join(piece.text for piece in said) == before
    assert finish.reason == ("stop" if found else "length")


def test_a_closing_tag_in_json_stays_in_it():
    with served("openai", '{"tag": "a.</think> B"}') as (mock, backend):
        assert ask(backend, controls=Controls(json=JsonFormat())).text == mock.reply


def test_a_reply_under_a_schema_is_not_continued():
    start = [PromptMessage("user", "Where?"), PromptMessage("assistant", '{"ci')]
    with served("vllm") as (_, backend), pytest.raises(Rejected, match="whole reply"):
        ask(backend, start, continues=True, controls=Controls(json=JsonFormat(CITY)))


def test_tools_count_towards_the_prompt(each):
    mock, backend = each
    prompt, controls = [PromptMessage("user", "Weather?")], Controls(TOOLS)
    counted = backend.count(prompt, controls)

    assert backend.count(prompt) < ask(backend, prompt, controls=controls).finish.prompt_tokens
    assert mock.prompt_tokens(mock.requests[0]) <= counted
