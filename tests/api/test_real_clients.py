"""Real client libraries in a tool loop whose link is cut, so that the real small model ends it.

The link leads to a real server, behind which a mock stands for the cloud provider.
"""

import asyncio
import os
import socket
from typing import Literal

import openai
import pytest
from pydantic import BaseModel

from satchel import Satchel
from tests.search.conftest import embedder, home, models_folder  # noqa: F401  (fixtures)
from tests.support.homes import configure, local
from tests.support.link import NetworkLink
from tests.support.provider import Call, MockProvider
from tests.support.sdk import sdk_of, user
from tests.support.server import ServerProcess, upstream_config
from tests.support.sidecar import TOKEN, serving

QUESTION = "What is the weather in Oslo?"
UNSEEDED = {"temperature": 0, "max_tokens": 48}
SAMPLING = UNSEEDED | {"seed": 1}


class Place(BaseModel):
    city: Literal["Oslo", "Lima"]


class Forecast(BaseModel):
    sky: Literal["rain", "sun"]


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    """No client may trace, fetch a tokenizer or use a proxy, even where it would hide a failure."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("LANGCHAIN_", "LANGSMITH_")):
            monkeypatch.delenv(name)
    foreign, look_up = [], socket.getaddrinfo

    def only_loopback(host, *args, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            foreign.append(host)
            raise socket.gaierror("Tests stay on loopback.")
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    assert foreign == []


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        MockProvider(lambda _: Call("weather", {"city": "Oslo"})) as provider,
        ServerProcess(tmp_path_factory.mktemp("s"), config=upstream_config(provider)) as running,
    ):
        yield running


@pytest.fixture
def link(server):
    with NetworkLink(server.url) as opened:
        yield opened


@pytest.fixture
def app(tmp_path, server, link, model_file):
    small = local(model_file, 1024) | {"threads": 1}  # a second would spin on a busy machine
    folder = configure(tmp_path / "home", ["proxy", "local"], local=small)
    with Satchel(folder, background=False) as opened:
        opened.login(link.url, server.add_user(tmp_path.name))
        yield opened


def with_openai(api, weather):
    def ask(**options):
        asked = {"model": "auto", "messages": thread, "tools": tools, **SAMPLING, **options}
        with sdk.chat.completions.stream(**asked) as events:
            thread.append(events.get_final_completion().choices[0].message)
        for call in thread[-1].tool_calls or ():
            said = weather(call.function.parsed_arguments.city)
            thread.append({"role": "tool", "tool_call_id": call.id, "content": said})

    thread, tools = [user(QUESTION)], [openai.pydantic_function_tool(Place, name="weather")]
    with sdk_of(api) as sdk:
        ask()
        ask(tool_choice="required", parallel_tool_calls=False)
        ask(tool_choice="none", response_format=Forecast)
    return thread[-1].parsed


def with_openai_responses(api, weather):
    def ask(input, **options):
        asked = {"model": "auto", "tools": tools, "temperature": 0, "max_output_tokens": 48}
        with sdk.responses.stream(input=input, **asked, **options) as events:
            return events.get_final_response()

    def follow(response, **options):
        (call,) = response.output
        said = weather(call.parsed_arguments.city)
        result = {"type": "function_call_output", "call_id": call.call_id, "output": said}
        return ask([result], previous_response_id=response.id, **options)

    tools = [openai.pydantic_function_tool(Place, name="weather")]
    with sdk_of(api) as sdk:
        second = follow(ask(QUESTION), tool_choice="required", parallel_tool_calls=False)
        return follow(second, tool_choice="none", text_format=Forecast).output_parsed


def with_langchain(api, weather):
    from langchain_core.messages import HumanMessage
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="auto", base_url=f"{api.base_url}/v1", api_key=TOKEN, **SAMPLING)
    thread, function = [HumanMessage(QUESTION)], tool(weather)
    with model.root_client:
        first, *rest = model.bind_tools([function]).stream(thread)
        thread += [call := sum(rest, first), *map(function.invoke, call.tool_calls)]
        call = model.bind_tools([function], tool_choice="weather", parallel_tool_calls=False)
        thread += [call := call.invoke(thread), *map(function.invoke, call.tool_calls)]
        return model.with_structured_output(Forecast).invoke(thread)


def with_langchain_responses(api, weather):
    from langchain_core.messages import HumanMessage
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    place = {"base_url": f"{api.base_url}/v1", "api_key": TOKEN}
    model = ChatOpenAI(model="auto", use_responses_api=True, **place, **UNSEEDED)
    thread, function = [HumanMessage(QUESTION)], tool(weather)
    with model.root_client:
        first, *rest = model.bind_tools([function]).stream(thread)
        thread += [call := sum(rest, first), *map(function.invoke, call.tool_calls)]
        return model.with_structured_output(Forecast).invoke(thread)


def with_pydantic_ai(api, weather, *, responses=False):
    from pydantic_ai import Agent, Tool
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def once(context, definition):
        """The small model would call it for ever."""
        return definition if context.run_step == 1 else None

    async def run():
        async with openai.AsyncOpenAI(base_url=f"{api.base_url}/v1", api_key=TOKEN) as client:
            model = OpenAIResponsesModel if responses else OpenAIChatModel
            agent = Agent(
                model("auto", provider=OpenAIProvider(openai_client=client)),
                instructions="Be brief.",
                tools=[Tool(weather, prepare=once)],
                output_type=Forecast,  # which it asks for as a required call
                model_settings=UNSEEDED | {"parallel_tool_calls": False},
            )
            async with agent.run_stream(QUESTION) as result:
                return await result.get_output()

    return asyncio.run(run())


def with_pydantic_ai_responses(api, weather):
    return with_pydantic_ai(api, weather, responses=True)


@pytest.mark.parametrize(
    ("client", "authors"),
    [
        (with_openai, ["proxy", "local", "local"]),
        (with_langchain, ["proxy", "local", "local"]),
        (with_pydantic_ai, ["proxy", "local"]),
        (with_openai_responses, ["proxy", "local", "local"]),
        (with_langchain_responses, ["proxy", "local"]),
        (with_pydantic_ai_responses, ["proxy", "local"]),
    ],
)
def test_a_tool_loop_goes_on_when_the_link_is_cut(app, link, client, authors):
    def weather(city: Literal["Oslo", "Lima"]) -> str:
        """Today's weather in a city."""
        link.cut()
        return f"There is rain in {city}."

    with serving(app) as api:
        assert isinstance(client(api, weather), Forecast)
    (session,) = app.sessions.list()
    chat = app.session(session.id)
    assert [each.backend for each in chat.messages() if each.role == "assistant"] == authors
    assert len(chat.branches()) == 1


def test_langchain_finds_a_text_by_its_meaning(home):  # noqa: F811
    from langchain_core.vectorstores import InMemoryVectorStore
    from langchain_openai import OpenAIEmbeddings

    with Satchel(home, background=False) as device, serving(device) as api, sdk_of(api) as sdk:
        model = OpenAIEmbeddings(
            model="auto", api_key=TOKEN, client=sdk.embeddings, check_embedding_ctx_length=False
        )
        texts = InMemoryVectorStore.from_texts(["Rates fell.", "The cat is napping."], model)
        (found,) = texts.similarity_search("A kitten sleeps.", k=1)
    assert found.page_content == "The cat is napping."
