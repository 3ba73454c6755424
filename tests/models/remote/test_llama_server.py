"""Tools and schemas against the real llama-server."""

import json

import pytest

from satchel_models.backend import PromptMessage, ToolCall
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.errors import Unsupported
from satchel_models.remote import provider_backend
from tests.support import model_servers
from tests.support.replies import ask

PLACE = {"type": "object", "properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"]}


@pytest.fixture(scope="module")
def backend(model_file):
    flags = ["--ctx-size", "512", "--parallel", "1", "--jinja"]
    flags += ["--chat-template", model_servers.JINJA_TOOL_TEMPLATE]
    with model_servers.llama_server(model_file, *flags) as client:
        yield provider_backend("llama-server", base_url=str(client.base_url))


def test_a_named_tool_is_called(backend):
    question = PromptMessage("user", "Call the weather tool.")
    example = [  # without which so small a model only talks
        question,
        PromptMessage("assistant", "", (ToolCall("a", "weather", '{"city": "Oslo"}'),)),
        PromptMessage("tool", "rain", tool_call_id="a"),
    ]
    tools = (Tool("clock"), Tool("weather", parameters=PLACE))
    controls = Controls(tools, "required", "weather", parallel_calls=False)
    reply = ask(backend, [*example, question], 60, temperature=0, controls=controls)

    [call] = reply.finish.tool_calls
    assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Oslo"})


def test_a_reply_is_held_to_its_schema_or_to_any_object(backend):
    def reply(schema, tokens):
        return ask(backend, "Hi", tokens, temperature=0, controls=Controls(json=JsonFormat(schema)))

    assert json.loads(reply(PLACE, 30).text) == {"city": "Oslo"}
    assert reply(None, 8).text.lstrip().startswith("{")
    with pytest.raises(Unsupported, match="`response_format`"):
        reply({"$ref": "#/no"}, 3)
