"""Tools, schemas and sampling at `/v1/chat/completions`, with mocks for the providers."""

import json

import openai
import pytest
from pydantic import BaseModel

from satchel import Satchel
from tests.support.homes import cloud, configure
from tests.support.provider import Call
from tests.support.sdk import complete, sdk_of, stored, streamed, system, user


class Weather(BaseModel):
    city: str


TOOLS = [openai.pydantic_function_tool(Weather, name="weather")]


@pytest.fixture
def app(tmp_path, provider, spare):
    home = configure(tmp_path / "two", cloud=cloud(provider), spare=cloud(spare))
    with Satchel(home, background=False) as opened:
        yield opened


@pytest.fixture
def sdk(api):
    with sdk_of(api) as client:
        yield client


def parsed(sdk, *messages, stream, **options):
    """Through the package's own helpers, which put calls and JSON together and check them."""
    asked = {"model": "auto", "messages": list(messages), **options}
    if not stream:
        return sdk.chat.completions.parse(**asked)
    with sdk.chat.completions.stream(**asked) as events:
        return events.get_final_completion()


def result(call):
    return {"role": "tool", "tool_call_id": call.id, "content": "Rain"}


@pytest.mark.parametrize(("stream", "store"), [(False, None), (True, None), (True, False)])
def test_calls_come_whole_and_go_back_as_the_client_keeps_them(sdk, app, provider, stream, store):
    provider.reply = [Call("weather", {"city": "Zürich"}), Call("weather", {"city": "Oslo"})]
    thread, options = [user("Weather?")], {"tools": TOOLS, "stream": stream, "store": store}
    done = parsed(sdk, *thread, **options)
    (choice,) = done.choices
    calls = choice.message.tool_calls
    assert (done.model, choice.finish_reason) == ("cloud", "tool_calls")
    assert [call.function.parsed_arguments.city for call in calls] == ["Zürich", "Oslo"]

    provider.reply = '{"city": "Oslo"}'
    thread += [choice.message.model_dump(), *map(result, calls)]
    (choice,) = parsed(sdk, *thread, response_format=Weather, **options).choices
    assert (choice.message.parsed, choice.finish_reason) == (Weather(city="Oslo"), "stop")
    heard = provider.requests[-1]["messages"]
    assert [each.get("tool_call_id") for each in heard[-2:]] == [call.id for call in calls]

    parsed(sdk, *thread, choice.message.model_dump(warnings=False), user("Thanks."), **options)
    assert stored(app) == ([] if store is False else [7])


def test_a_clients_own_keys_are_ignored_unless_they_may_hold_the_question(sdk, app):
    complete(sdk, user("Hi") | {"id": "m1"}, extra_headers={"X-Satchel-Session": "s"})
    assert app.sessions.load("s")[0] == user("Hi")
    for wrong in ({"role": "user", "text": "Hi"}, user("Hi") | {"images": ["AAAA"]}):
        with pytest.raises(openai.BadRequestError, match=r"messages\.0"):
            complete(sdk, wrong)


def test_every_option_reaches_the_provider(sdk, provider):
    provider.reply = Call("weather", {"city": "Oslo"})
    options = {
        "tool_choice": {"type": "function", "function": {"name": "weather"}},
        "parallel_tool_calls": False,
        "response_format": {"type": "json_object"},
        "stop": ["END"],
        "seed": 7,
        "top_p": 0.5,
    }
    message = complete(sdk, user("Reply in JSON."), tools=TOOLS, **options).choices[0].message
    assert {name: provider.requests[0][name] for name in options} == options
    assert (message.content, message.tool_calls[0].function.name) == (None, "weather")


@pytest.mark.parametrize(
    ("option", "complaint"),
    [
        ({"tools": [{"type": "web_search"}]}, "Only functions"),
        ({"tool_choice": "required"}, "no tools"),
        ({"response_format": {"type": "yaml"}}, "response_format must be"),
        ({"stop": 5}, "stop"),
        ({"top_p": 2}, "top_p"),
    ],
)
def test_a_wrong_option_is_a_400_and_nothing_is_stored(sdk, app, option, complaint):
    with pytest.raises(openai.BadRequestError, match=complaint):
        complete(sdk, user("Hi"), **option)
    assert stored(app) == []


@pytest.mark.parametrize(
    ("fault", "reply"), [("cut", '{ "city": "New York" }'), (None, '{ "town": "Bern" }')]
)
def test_streamed_json_is_whole_after_a_hand_over(sdk, provider, spare, fault, reply):
    provider.fault, provider.reply, spare.reply = fault, reply, '{"city": "Oslo"}'
    done = parsed(sdk, user("Where?"), response_format=Weather, stream=True)
    assert done.choices[0].message.content == spare.reply


def test_a_backend_that_ignores_the_format_is_passed_over_with_a_notice(sdk, spare):
    spare.reply, wanted = "{}", {"response_format": {"type": "json_object"}}
    done = complete(sdk, user("JSON?"), **wanted)
    chunks = list(complete(sdk, user("JSON?"), stream=True, **wanted))
    assert (done.model, chunks[-1].model, json.loads(streamed(chunks))) == ("spare", "spare", {})
    assert done.notices == chunks[-1].notices
    assert done.notices[0].startswith("cloud: ")
    spare.reply = "No."
    with pytest.raises(openai.BadRequestError, match="No backend can honour"):
        complete(sdk, user("JSON?"), store=False, **wanted)


@pytest.mark.parametrize(("lead", "size"), [([], 5), ([system("Be brief.")], 4)])
def test_tool_loops_longer_than_the_clients_window_extend_one_thread(
    sdk, app, provider, lead, size
):
    thread = []
    for question in ("Today?", "Tomorrow?"):
        thread.append(user(question))
        for provider.reply in (*(Call("weather", {"city": "Oslo"}) for _ in range(3)), "Rain."):
            message = complete(sdk, *lead, *thread[-size:], tools=TOOLS).choices[0].message
            thread += [message, *map(result, message.tool_calls or ())]
    assert stored(app) == [len(lead) + len(thread)]
    assert len(provider.requests[-1]["messages"]) == len(thread)  # with a system prompt
