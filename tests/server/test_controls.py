"""Tools, schemas and sampling through the proxy, to each kind of upstream."""

import json
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from satchel.server import app as server_app
from satchel.server import queries
from satchel_models.backend import Finish, PromptMessage, Text, ToolCall
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.errors import BudgetSpent, Rejected, Unavailable, Unsupported
from satchel_models.remote import endpoint
from satchel_models.remote import proxy_wire as wire
from satchel_models.remote.estimate import Calibration
from tests.support.dialects import MockAnthropic, MockGemini, MockNativeOllama
from tests.support.homes import cloud, config_text, local
from tests.support.provider import Call, MockProvider
from tests.support.replies import ask

EVER = datetime(2000, 1, 1, tzinfo=UTC)
TEXT_ONLY = "[retrieval]\nvectors = false\n"
CITY = {
    "type": "object",
    "properties": {"city": {"enum": ["Oslo", "Lima"]}},
    "required": ["city"],
    "additionalProperties": False,
}
WEATHER = Tool("weather", "The weather now.", CITY)
CALL = ToolCall("call_1", "weather", '{"city": "Oslo \\u0000 \ud83d"}')
EVERYTHING = Controls(
    tools=(replace(WEATHER, description="Odd\x00 \ud83d", strict=False), Tool("clock")),
    tool_choice="required",
    forced_tool="weather",
    parallel_calls=False,
    json=JsonFormat({"const": None, "title": "\ud83d"}, "answer", "The answer.", strict=True),
    stop=("\n\n", "\ud83d"),
    seed=0,
    top_p=0.0,
)


class Scripted:
    """An upstream that reports no usage, and gives these pieces or raises this error."""

    on_device = can_continue = False
    count = staticmethod(Calibration().count)

    def __init__(self, *pieces, error=None):
        self.pieces, self.error, self.asked = pieces, error, []

    def window(self):
        return 8192

    def stream(self, request, stop):
        self.asked.append(request)
        if self.error:
            raise self.error
        yield from self.pieces

    def probe(self):
        if isinstance(self.error, Unavailable):
            raise self.error

    def close(self):
        pass


@pytest.fixture
def proxy_to(school, monkeypatch):
    def proxy(config="", **upstreams):
        monkeypatch.setattr(server_app, "configured_backends", lambda *_: upstreams)
        return school.open(config).proxy("ana")

    return proxy


def test_controls_and_calls_cross_unchanged_and_are_charged_for(school, proxy_to):
    upstream = Scripted(Text("Looking."), Finish("stop", tool_calls=(CALL,)))
    proxy = proxy_to(cloud=upstream)
    thread = [PromptMessage("assistant", "", (CALL,)), PromptMessage("tool", "Rain", (), CALL.id)]
    reply = ask(proxy, thread, 200, controls=EVERYTHING)

    [asked] = upstream.asked
    assert (asked.controls, list(asked.messages)) == (EVERYTHING, thread)
    assert (reply.text, reply.finish.tool_calls) == ("Looking.", (CALL,))
    [call] = queries.audit(school.engine, EVER, "ana", 9)
    assert call.prompt_tokens == proxy.count(thread, EVERYTHING) > proxy.count(thread)
    said = PromptMessage("assistant", "Looking.", (CALL,))
    assert call.completion_tokens == upstream.count([said]) - upstream.count([])


def test_a_tool_loop_goes_through_each_kind_of_provider(school):
    kinds = {
        "openai": MockProvider,
        "anthropic": MockAnthropic,
        "gemini": MockGemini,
        "ollama": MockNativeOllama,
    }
    with ExitStack() as stack:
        mocks = {kind: stack.enter_context(mock()) for kind, mock in kinds.items()}
        tables = {kind: cloud(mock) | {"kind": kind} for kind, mock in mocks.items()}
        school.open(config_text(**tables) + TEXT_ONLY)
        app = school.device("ana", config_text(["proxy"]) + TEXT_ONLY)
        tools = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
        for kind, mock in mocks.items():
            chat, mock.reply = app.session(kind), ["Looking.", Call("weather", {"city": "Oslo"})]
            [call] = chat.send("Is it wet in Oslo?", tools=tools).tool_calls
            assert json.loads(call["function"]["arguments"]) == {"city": "Oslo"}

            mock.reply = "It rains."
            result = {"role": "tool", "tool_call_id": call["id"], "content": "Drizzle"}
            reply = chat.answer([*app.sessions.load(kind), result], tools=tools).reply()
            assert (reply.backend, reply.text) == ("proxy", "It rains.")
            assert all(word in json.dumps(mock.requests[-1]) for word in ("Drizzle", "Lima"))
            mock.fault = "500"
    calls = queries.audit(school.engine, EVER, "ana", 99)
    assert Counter(call.upstream for call in calls) == dict.fromkeys(kinds, 2)


def test_the_servers_own_model_is_held_to_a_schema_and_a_call(school, model_file):
    school.open(config_text(local=local(model_file, 1024) | {"threads": 1}))
    proxy, cities = school.proxy("ana"), ({"city": "Oslo"}, {"city": "Lima"})
    shaped = ask(proxy, "Name a city.", controls=Controls(json=JsonFormat(CITY)))
    assert json.loads(shaped.text) in cities

    forced = Controls((WEATHER,), "required", "weather", parallel_calls=False)
    [call] = ask(proxy, "Is it wet?", 64, controls=forced).finish.tool_calls
    assert call.name == "weather"
    assert json.loads(call.arguments) in cities


def test_tools_cannot_slip_past_a_budget(proxy_to):
    upstream = Scripted(Finish("stop"))
    proxy = proxy_to("[proxy]\ndaily_token_budget = 1000", cloud=upstream)
    with pytest.raises(BudgetSpent):
        ask(proxy, controls=Controls(tools=(Tool("essay", "word " * 1000),)))
    assert not upstream.asked
    assert ask(proxy).finish


def test_an_upstream_that_cannot_honour_a_request_is_passed_over(proxy_to):
    unable = Scripted(error=Unsupported("It takes no seed."))
    other = Scripted(Text("Seeded."), Finish("stop"))
    proxy, seeded = proxy_to(first=unable, second=other), Controls(seed=1)
    assert ask(proxy, controls=seeded).text == "Seeded."

    other.error = Unsupported("Nor does this.")
    with pytest.raises(Unsupported, match=r"'first' .* It takes no seed"):
        ask(proxy, controls=seeded)

    other.error = Unavailable("Down.", retry_after=60)
    for _ in range(2):  # found to be down, and then known to be: it may yet answer
        with pytest.raises(Unavailable):
            ask(proxy, controls=seeded)
    assert len(unable.asked) == 4


def test_the_silence_in_which_a_call_is_written_is_no_stall(proxy_to, monkeypatch):
    watched = []
    monkeypatch.setattr(endpoint.HttpAnswer, "note", lambda _, piece: watched.append(piece))
    proxy = proxy_to(cloud=Scripted(Text("Looking."), Finish("stop")))
    ask(proxy, controls=Controls(tools=(WEATHER,)))
    assert watched == []
    ask(proxy, controls=Controls(seed=1))
    assert watched == [Text("Looking.")]


def nested(depth):
    return json.loads('{"not":' * (depth - 1) + "{}" + "}" * (depth - 1))


def test_controls_over_a_limit_or_at_odds_are_refused_by_name(school, proxy_to):
    upstream = Scripted(Finish("stop"))
    proxy = proxy_to(cloud=upstream)
    client = school.client("ben")
    refused = {
        "tools: Tuple should": {"tools": [{"name": f"t{n}"} for n in range(wire.MAX_TOOLS + 1)]},
        "tools.0.name": {"tools": [{"name": "two words"}]},
        "one name": {"tools": [{"name": "a"}] * 2},
        "not among": {"tools": [{"name": "a"}], "forced_tool": "b"},
        "must be called": {"tool_choice": "required"},
        "nested at most": {"json": {"schema": nested(wire.MAX_SCHEMA_DEPTH + 1)}},
        "bytes of JSON": {"json": {"description": "x" * wire.MAX_CONTROLS_BYTES}},
        "float": {"json": {"schema": {"const": float("nan")}}},
        "1 to 256": {"stop": [""]},
        "a stop text": {"stop": ["x" * (wire.MAX_STOP_LENGTH + 1)]},
        "stop: Tuple should": {"stop": ["x"] * (wire.MAX_STOPS + 1)},
        "seed": {"seed": 2**64},
        "top_p": {"top_p": float("nan")},
        "logit_bias: Extra": {"logit_bias": {}},
    }
    for cause, controls in refused.items():
        body = {"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 9}
        answer = client.post(wire.CHAT_PATH, content=json.dumps(body | {"controls": controls}))
        assert answer.status_code == 400
        assert cause in answer.json()["message"]
    with pytest.raises(Unsupported, match="nested at most"):
        ask(proxy, controls=Controls(json=JsonFormat(nested(wire.MAX_SCHEMA_DEPTH + 1))))
    for flawed in (
        Controls(json=JsonFormat({"type": "text"})),
        Controls(tools=(Tool("a", parameters={"$ref": "other.json"}),)),
    ):
        with pytest.raises(Rejected, match="valid JSON Schema"):
            ask(proxy, controls=flawed)
    assert not upstream.asked
    assert ask(proxy, controls=Controls(json=JsonFormat(nested(wire.MAX_SCHEMA_DEPTH)))).finish
