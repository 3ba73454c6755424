"""Real client libraries at `/v1/responses`, in a tool loop that the real small model has to end."""

import asyncio
from typing import Literal

import openai
import pytest

from satchel import Satchel
from tests.api.test_real_clients import (  # noqa: F401  (fixtures)
    QUESTION,
    Forecast,
    Place,
    _only_loopback,
    app,
    link,
    server,
)
from tests.search.conftest import embedder, home, models_folder  # noqa: F401  (fixtures)
from tests.support.sdk import sdk_of
from tests.support.sidecar import TOKEN, serving

SAMPLING = {"temperature": 0, "max_tokens": 48}


def with_openai(api, weather):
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

    place = {"base_url": f"{api.base_url}/v1", "api_key": TOKEN}
    model = ChatOpenAI(model="auto", use_responses_api=True, **place, **SAMPLING)
    thread, function = [HumanMessage(QUESTION)], tool(weather)
    with model.root_client:
        first, *rest = model.bind_tools([function]).stream(thread)
        thread += [call := sum(rest, first), *map(function.invoke, call.tool_calls)]
        return model.with_structured_output(Forecast).invoke(thread)


def with_pydantic_ai(api, weather):
    from pydantic_ai import Agent, Tool
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def first_step_only(context, definition):
        return definition if context.run_step == 1 else None

    async def run():
        async with openai.AsyncOpenAI(base_url=f"{api.base_url}/v1", api_key=TOKEN) as client:
            agent = Agent(
                OpenAIResponsesModel("auto", provider=OpenAIProvider(openai_client=client)),
                instructions="Be brief.",
                tools=[Tool(weather, prepare=first_step_only)],
                output_type=Forecast,
                model_settings=SAMPLING | {"parallel_tool_calls": False},
            )
            async with agent.run_stream(QUESTION) as result:
                return await result.get_output()

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("client", "offline_steps"), [(with_openai, 2), (with_langchain, 1), (with_pydantic_ai, 1)]
)
def test_a_tool_loop_goes_on_when_the_link_is_cut(app, link, client, offline_steps):  # noqa: F811
    def weather(city: Literal["Oslo", "Lima"]) -> str:
        """Today's weather in a city."""
        link.cut()
        return f"There is rain in {city}."

    with serving(app) as api:
        assert isinstance(client(api, weather), Forecast)
    (session,) = app.sessions.list()
    replies = [m for m in app.session(session.id).messages(True) if m.role == "assistant"]
    assert [each.backend for each in replies] == ["proxy", *["local"] * offline_steps]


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
