"""`/v1/responses`, with the real `openai` package. All that comes back is held to its types."""

import json

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

from satchel import Satchel
from tests.support.homes import cloud, configure, holds
from tests.support.provider import Call, MockProvider
from tests.support.sdk import HELLO, assistant, sdk_of, stored, system, user
from tests.support.sidecar import events, serving
from tests.support.waiting import eventually

DEFAULT = system("You are a helpful assistant.")
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"type": "function", "name": "weather", "description": "Now.", "parameters": CITY}
TEXT_EVENTS = [
    "output_item.added",
    "content_part.added",
    "output_text.delta",
    "output_text.done",
    "content_part.done",
    "output_item.done",
]
EVENT = TypeAdapter(ResponseStreamEvent)


class Place(BaseModel):
    city: str


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with MockProvider() as provider:
        home = configure(tmp_path_factory.mktemp("home"), cloud=cloud(provider))
        with Satchel(home, background=False) as app, serving(app) as api, sdk_of(api) as sdk:
            yield provider, app, api, sdk


@pytest.fixture
def provider(shared):
    provider, app, *_ = shared
    provider.reply, provider.requests = HELLO, []
    provider.release()
    for session in app.sessions.list():
        app.sessions.clear(session.id)
    return provider


@pytest.fixture
def app(shared, provider):
    return shared[1]


@pytest.fixture
def api(shared, provider):
    return shared[2]


@pytest.fixture
def sdk(shared, provider):
    return shared[3]


@pytest.fixture(params=["whole", "streamed"])
def ask(request, api):
    def respond(input, **body):
        if request.param == "streamed":
            return streamed(api, input, **body)[-1].response
        return checked(api.post("/v1/responses", json={"input": input, **body}).json())

    return respond


def checked(response):
    assert type(response.pop("store")) is bool  # OpenAI sends it too, but its type lacks it
    return Response.model_validate(response, strict=True, extra="forbid")


def streamed(api, input, **body):
    with api.stream("POST", "/v1/responses", json={"input": input, "stream": True, **body}) as sent:
        heard = list(events(sent))
    assert [event["sequence_number"] for event in heard] == list(range(len(heard)))
    for event in heard:
        event.get("response", {}).pop("store", None)
        event.pop("error", None)
    return [EVENT.validate_python(event, strict=True, extra="forbid") for event in heard]


def steps(heard):
    """The types of the events, with each run of deltas as one."""
    names = [event.type.removeprefix("response.") for event in heard]
    return [name for name, before in zip(names, [None, *names], strict=False) if name != before]


def prompt(provider):
    return provider.requests[-1]["messages"]


def numbered(provider):
    provider.reply = lambda _: f"Reply {len(provider.requests)}."


def result(call, output="Sunny"):
    return {"type": "function_call_output", "call_id": call.call_id, "output": output}


def test_a_response_has_its_text_backend_and_usage(ask, provider):
    done = ask("Hi", instructions="Be brief.", temperature=0.5, top_p=0.9, metadata={"a": "b"})
    assert (done.output_text, done.status, done.model) == (HELLO, "completed", "cloud")
    assert (done.usage.output_tokens, done.usage.total_tokens - done.usage.input_tokens) == (4, 4)
    assert (done.instructions, done.metadata) == ("Be brief.", {"a": "b"})
    assert prompt(provider) == [system("Be brief."), user("Hi")]
    assert (provider.requests[0]["temperature"], provider.requests[0]["top_p"]) == (0.5, 0.9)


def test_a_reply_that_is_cut_short_is_incomplete(ask):
    done = ask("Hi", max_output_tokens=2)
    assert (done.status, done.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert (done.output_text, done.output[0].status) == ("Hello from", "incomplete")


def test_a_stream_has_openais_events_for_reasoning_text_and_calls(api, provider):
    provider.reply = ["<think>Let me see.</think>One moment.", Call("weather", {"city": "Oslo"})]
    heard = streamed(api, "Hi", tools=[WEATHER])
    assert steps(heard) == [
        "created",
        "in_progress",
        *(name.replace("output_text", "reasoning_text") for name in TEXT_EVENTS),
        *TEXT_EVENTS,
        "output_item.added",
        "function_call_arguments.delta",
        "function_call_arguments.done",
        "output_item.done",
        "completed",
    ]
    output = heard[-1].response.output
    assert [e.item for e in heard if e.type == "response.output_item.done"] == output
    assert all(output[e.output_index].id == e.item_id for e in heard if hasattr(e, "item_id"))
    said = [
        "".join(getattr(e, "delta", "") for e in heard[2:-1] if e.output_index == n)
        for n in range(3)
    ]
    assert said == ["Let me see.", "One moment.", '{"city": "Oslo"}']


def test_the_packages_helpers_stream_and_parse(sdk, provider):
    provider.reply = '{"city": "Oslo"}'
    asked = {"model": "auto", "input": "Where?", "text_format": Place}
    assert sdk.responses.parse(**asked).output_parsed == Place(city="Oslo")
    assert provider.requests[0]["response_format"]["json_schema"]["name"] == "Place"
    with sdk.responses.stream(**asked) as stream:
        assert stream.get_final_response().output_parsed == Place(city="Oslo")
    provider.reply = Call("Place", {"city": "Rome"})
    tools = [openai.pydantic_function_tool(Place)]
    with sdk.responses.stream(model="auto", input="Where?", tools=tools) as stream:
        assert stream.get_final_response().output[0].parsed_arguments == Place(city="Rome")


@pytest.mark.parametrize(
    ("choice", "sent"),
    [
        ("required", "required"),
        (
            {"type": "function", "name": "weather"},
            {"type": "function", "function": {"name": "weather"}},
        ),
        ({"type": "allowed_tools", "mode": "required", "tools": [WEATHER]}, "required"),
    ],
)
def test_a_choice_of_tool_reaches_the_backend(ask, provider, choice, sent):
    provider.reply = Call("weather", {"city": "Oslo"})
    done = ask("Hi", tools=[WEATHER], tool_choice=choice, parallel_tool_calls=False)
    assert [item.type for item in done.output] == ["function_call"]
    (request,) = provider.requests
    assert (request["tool_choice"], request["parallel_tool_calls"]) == (sent, False)
    assert request["tools"][0]["function"]["parameters"] == CITY


@pytest.mark.parametrize("way", ["by id", "echoed", "by reference", "by id and echoed"])
def test_a_tool_loop_is_one_thread_however_it_is_continued(ask, app, provider, way):
    calls = [Call("weather", {"city": city}) for city in ("Oslo", "Rome")]
    provider.reply = ["<think>Hmm.</think>One moment.", *calls]
    first = ask("Hi", tools=[WEATHER])
    echoed = [item.model_dump(by_alias=True) for item in first.output]
    before = {
        "by id": [],
        "echoed": [user([{"type": "input_text", "text": "Hi"}]), *echoed],
        "by reference": [user("Hi"), *({"type": "item_reference", "id": i["id"]} for i in echoed)],
        "by id and echoed": echoed,
    }[way]
    provider.reply = "Warm."
    previous = first.id if "by id" in way else None
    results = [result(call) for call in first.output[2:]]
    done = ask([*before, *results], tools=[WEATHER], previous_response_id=previous)
    *_, asking, one, other = prompt(provider)
    assert [call["id"] for call in asking["tool_calls"]] == [call.id for call in calls]
    assert [one["tool_call_id"], other["tool_call_id"]] == [call.id for call in calls]
    assert (asking["content"], done.output_text, stored(app)) == ("One moment.", "Warm.", [5])


def test_a_result_for_no_call_is_refused(sdk, app, provider):
    provider.reply = Call("weather", {"city": "Oslo"})
    first = sdk.responses.create(model="auto", input="Hi", tools=[WEATHER])
    mistaken = result(first.output[0]) | {"call_id": first.output[0].id}
    with pytest.raises(openai.BadRequestError, match="No tool call found"):
        sdk.responses.create(model="auto", input=[mistaken], previous_response_id=first.id)
    assert stored(app) == [2]


def test_a_client_that_resends_its_history_extends_one_session(ask, app):
    history = []
    for number in range(3):
        history.append(user(f"Question {number}"))
        history += [item.to_dict() for item in ask(history, instructions="Be brief.").output]
    assert stored(app) == [7]


def test_continuing_an_older_response_branches_from_it(ask, app, provider):
    numbered(provider)
    first = ask("a")
    ask("b", previous_response_id=first.id)
    ask("c", previous_response_id=first.id)
    assert prompt(provider) == [DEFAULT, user("a"), assistant("Reply 1."), user("c")]
    assert stored(app) == [6]


def test_each_answer_to_the_same_question_is_continued_by_its_own_id(ask, provider):
    numbered(provider)
    first = ask("a")
    for version in [ask("b", previous_response_id=first.id) for _ in range(2)]:
        ask("c", previous_response_id=version.id)
        assert prompt(provider)[-3:] == [user("b"), assistant(version.output_text), user("c")]


def test_an_exchange_that_repeats_is_not_mistaken_for_the_first(ask, provider):
    first = ask("Again")
    ask("Again", previous_response_id=first.id)
    ask("Stop", previous_response_id=first.id)
    assert prompt(provider) == [DEFAULT, user("Again"), assistant(HELLO), user("Stop")]


def test_instructions_do_not_carry_over(ask, app, provider):
    numbered(provider)
    last = None
    for instructions in ("Be brief.", "Be brief.", "Rhyme.", None, None):
        last = ask("Go on", instructions=instructions, previous_response_id=last and last.id)
        told = [each["content"] for each in prompt(provider) if each["role"] == "system"]
        assert told == ([instructions] if instructions else [])
    assert (len(prompt(provider)), len(stored(app))) == (9, 1)


def test_instructions_do_not_come_back_with_a_history(ask, provider):
    ask("a", instructions="Be brief.")
    ask([user("a"), assistant(HELLO), user("b")])
    assert "Be brief." not in json.dumps(prompt(provider))


def test_a_developer_message_does_carry_over(ask, provider):
    first = ask([{"role": "developer", "content": "Rhyme."}, user("a")], instructions="Be brief.")
    ask("b", previous_response_id=first.id)
    assert prompt(provider) == [system("Rhyme."), user("a"), assistant(HELLO), user("b")]


def test_ids_survive_a_restart(home, provider):
    numbered(provider)
    with Satchel(home) as app, serving(app) as api, sdk_of(api) as sdk:
        named = {"X-Satchel-Session": "caf%C3%A9"}
        whole = sdk.responses.create(model="auto", input="a", extra_headers=named)
        earlier = [whole, streamed(api, "a")[-1].response]
    with Satchel(home) as app, serving(app) as api, sdk_of(api) as sdk:
        for each in earlier:
            sdk.responses.create(model="auto", input="b", previous_response_id=each.id)
            assert prompt(provider)[1:] == [user("a"), assistant(each.output_text), user("b")]
        assert (stored(app), len(app.sessions.load("café"))) == ([4, 4], 4)


def test_a_stored_response_can_be_read_again(ask, api, provider):
    provider.reply = ["<think>Hmm.</think>One moment.", Call("weather", {"city": "Oslo"})]
    made = ask("Hi", tools=[WEATHER])
    read = checked(api.get(f"/v1/responses/{made.id}").json())
    assert (read.id, read.output, read.usage) == (made.id, made.output, made.usage)
    assert api.get(f"/v1/responses/{made.id}?stream=true").status_code == 400


def test_store_false_keeps_nothing_even_of_a_continuation(ask, app, provider):
    first = ask("a")
    ask("A private matter", previous_response_id=first.id, store=False)
    assert prompt(provider)[1:] == [user("a"), assistant(HELLO), user("A private matter")]
    assert (stored(app), holds(app.home, "private matter")) == ([2], [])


def test_unknown_unstored_and_deleted_ids_get_openais_errors(ask, sdk, app):
    unstored, deleted = ask("a", store=False), ask("b")
    app.sessions.clear(app.sessions.list()[0].id)
    garbled = [f"resp_{'0' * 32}{tail}" for tail in ("f", "ff", "00", "61" * 300)]
    for id in (unstored.id, deleted.id, "resp_123", *garbled):
        with pytest.raises(openai.BadRequestError, match="Previous response with id") as refusal:
            sdk.responses.create(model="auto", input="c", previous_response_id=id)
        assert refusal.value.code == "previous_response_not_found"
        with pytest.raises(openai.NotFoundError):
            sdk.responses.retrieve(id)
    with pytest.raises(openai.NotFoundError, match="Item with id"):
        sdk.responses.create(model="auto", input=[{"id": deleted.output[0].id}, user("c")])
    assert stored(app) == []


def test_a_repeated_idempotency_key_gives_the_same_response(sdk, app, provider):
    asked = {"model": "auto", "input": "Hi", "extra_headers": {"Idempotency-Key": "k"}}
    assert sdk.responses.create(**asked).id == sdk.responses.create(**asked).id
    assert (stored(app), len(provider.requests)) == ([2], 1)


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ({"tools": [{"type": "web_search"}]}, "web_search"),
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "not under"),
        ({"tool_choice": {"type": "file_search"}}, "tool_choice"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"input": [user([{"type": "input_image", "image_url": "data:,"}])]}, "input_image"),
        ({"input": [{"type": "computer_call_output"}]}, "computer_call_output"),
        ({"input": [{"type": "function_call_output", "output": "x"}]}, "call_id"),
        ({"input": [{"type": ["message"]}]}, "input.0"),
        ({"input": []}, "must end with a question"),
        ({"text": {"format": {"type": "json_schema", "name": "x"}}}, "schema"),
        ({"include": ["message.output_text.logprobs"]}, "logprobs"),
        ({"reasoning": {"effort": "high"}}, "reasoning.effort"),
        ({"background": True}, "background"),
        ({"conversation": "conv_1"}, "conversation"),
        ({"max_output_tokens": 0}, "max_output_tokens"),
        ({"model": "gpt-4o"}, "aliases"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_honoured_is_refused_by_name(api, app, option, named):
    answer = api.post("/v1/responses", json={"input": "Hi"} | option)
    assert answer.is_client_error
    assert (named in answer.json()["error"]["message"], stored(app)) == (True, [])


def test_labels_and_defaults_that_are_spelled_out_pass(ask):
    labels = {"user": "u", "prompt_cache_key": "k", "include": ["reasoning.encrypted_content"]}
    defaults = {"background": False, "truncation": "disabled", "service_tier": "auto", "tools": []}
    nested = {"reasoning": {"summary": "auto"}, "text": {"format": {"type": "text"}}}
    assert ask("Hi", **labels, **defaults, **nested, conversation=None).output_text == HELLO


def test_hanging_up_stops_the_reply_and_keeps_its_text(sdk, api, provider):
    provider.hold_after = 2
    with sdk.responses.create(model="auto", input="Hi", stream=True) as heard:
        id = next(heard).response.id
    eventually(lambda: api.get(f"/v1/responses/{id}").is_success)
    kept = sdk.responses.retrieve(id)
    assert (kept.status, kept.output_text[:5]) == ("incomplete", "Hello")


@pytest.fixture
def alone(tmp_path, spare):
    """A device of its own, since a failure marks its backend as down."""
    with Satchel(configure(tmp_path / "alone", cloud=cloud(spare))) as app, serving(app) as api:
        yield app, api


def test_offline_is_a_503_and_asking_again_stores_the_question_once(alone, spare):
    app, api = alone
    first = api.post("/v1/responses", json={"input": "a"}).json()
    spare.stop()
    for stream in (False, True):
        body = {"input": "b", "previous_response_id": first["id"], "stream": stream}
        answer = api.post("/v1/responses", json=body)
        assert (answer.status_code, answer.json()["error"]["code"]) == (503, "queued")
    assert (stored(app), app.status().queued) == ([3], 1)


def test_a_failure_in_mid_stream_is_told_and_raised(alone, spare):
    _, api = alone
    spare.fault = "cut"
    *_, error, failed = heard = streamed(api, "Hi")
    assert steps(heard)[-3:] == ["output_text.delta", "error", "failed"]
    assert (error.code, failed.response.status) == ("queued", "failed")
    assert failed.response.error.message == error.message
    with sdk_of(api) as sdk, pytest.raises(openai.APIError, match="The question is stored"):
        list(sdk.responses.create(model="auto", input="Hello", stream=True))
