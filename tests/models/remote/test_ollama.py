"""Ollama's window and controls: the real server, and mocks of what it cannot be here."""

import json

import jsonschema
import pytest

from satchel_models.backend import PromptMessage
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.errors import ContextOverflow, Rejected, Unsupported
from satchel_models.remote import provider_backend
from tests.support import model_servers
from tests.support.dialects import MockNativeOllama, MockOllama
from tests.support.replies import ask

SENTENCE = "It is the way of the world. "  # eight tokens
PLACE = {
    "type": "object",
    "properties": {"city": {"$ref": "#/$defs/City"}},
    "required": ["city"],
    "$defs": {"City": {"enum": ["Oslo", "Lima"]}},
}
TOOLS = (Tool("clock"), Tool("weather", "Today's weather.", PLACE))
SHOWN = {"model_info": {"qwen3.rope.scaling.context_length": 99, "qwen3.context_length": 40960}}


@pytest.fixture(scope="module")
def server(model_file, tmp_path_factory):
    with model_servers.ollama(model_file, tmp_path_factory.mktemp("ollama")) as client:
        yield client


def real(server, model="caller", **options):
    return provider_backend("ollama", model=model, base_url=f"{server.base_url}/v1", **options)


def connect(mock, **options):
    return provider_backend("ollama", model=mock.model, base_url=mock.base_url, **options)


def test_a_cold_model_is_loaded_with_the_configured_window(server):
    backend = real(server, context_window=256)
    assert backend.window() == 256

    assert (
        ask(backend, SENTENCE * 16, max_tokens=1).finish.prompt_tokens > 128
    )  # its default is 128
    assert [each["context_length"] for each in server.get("/api/ps").json()["models"]] == [256]


def test_the_window_is_no_larger_than_the_model_was_trained_for(server):
    assert real(server, context_window=100_000).window() == 8192


def test_a_prompt_over_the_window_is_refused_and_not_truncated(server):
    backend = real(server, context_window=256)
    turns = [PromptMessage(role, SENTENCE * 15) for role in ("user", "assistant", "user")]
    with pytest.raises(ContextOverflow):
        ask(backend, turns)

    assert backend.window() == 256


def test_a_reply_is_held_to_its_schema(server):
    controls = Controls(json=JsonFormat(PLACE))
    reply = ask(real(server, context_window=256), "Name a city.", temperature=0, controls=controls)

    jsonschema.validate(json.loads(reply.text), PLACE)


def test_a_schema_that_makes_no_grammar_is_named(server):
    with pytest.raises(Unsupported, match="`response_format`"):
        ask(real(server, context_window=256), controls=Controls(json=JsonFormat({"$ref": "#/no"})))


def test_a_required_call_is_made_and_its_result_is_read(server):
    backend, thread = (
        real(server, context_window=256),
        [PromptMessage("user", "Is it wet in Oslo?")],
    )
    reply = ask(backend, thread, 60, temperature=0, controls=Controls(TOOLS, "required", "weather"))
    [call] = reply.finish.tool_calls
    assert (reply.text, call.name) == ("", "weather")
    jsonschema.validate(json.loads(call.arguments), PLACE)

    thread += [PromptMessage("assistant", "", (call,)), PromptMessage("tool", "rain", (), call.id)]
    after = ask(backend, thread, 2, controls=Controls(TOOLS[1:]))
    assert after.finish.prompt_tokens > reply.finish.prompt_tokens + 20


def test_a_seed_repeats_a_reply_and_a_stop_ends_it(server):
    def story(**controls):
        backend = real(server, context_window=256)
        return ask(backend, "Tell a story.", 8, temperature=1, controls=Controls(**controls)).text

    whole = story(seed=7, top_p=0.9)
    assert story(seed=7, top_p=0.9, stop=(" ",)) == whole.partition(" ")[0] != whole


def test_a_model_that_cannot_think_answers_all_the_same(server):
    assert ask(real(server, context_window=256, reasoning="high"), max_tokens=2).text


def test_a_model_without_tools_says_so_and_a_missing_one_is_named(server):
    with pytest.raises(Unsupported, match="`tools`"):
        ask(real(server, "small"), controls=Controls(TOOLS))
    with pytest.raises(Rejected, match="'absent' not found"):
        ask(real(server, "absent"))


def test_without_a_setting_ollamas_own_window_is_learnt_from_its_refusal(server):
    backend = real(server)
    with pytest.raises(ContextOverflow):
        ask(backend, SENTENCE * 16)

    assert backend.window() == 128


@pytest.mark.parametrize("route", [MockNativeOllama, MockOllama])
@pytest.mark.parametrize(("configured", "window"), [(None, 40960), (32768, 32768), (10**6, 40960)])
def test_a_hosted_model_has_its_whole_window(route, configured, window):
    with route() as mock:
        mock.loaded, mock.shown = False, SHOWN | {"remote_host": "https://ollama.example"}
        backend = connect(mock, context_window=configured)

        assert ask(backend, SENTENCE * 1000).text == mock.reply
        assert backend.window() == window


def test_a_hosted_model_is_passed_over_for_a_schema():
    with MockNativeOllama() as mock:
        mock.shown |= {"remote_host": "https://ollama.example"}
        with pytest.raises(Unsupported, match="`response_format`"):
            ask(connect(mock), controls=Controls(json=JsonFormat(PLACE)))


@pytest.mark.parametrize(("parameters", "cold"), [("", 4096), ("top_k 1\nnum_ctx    8192", 8192)])
def test_without_a_setting_the_window_is_read_once_the_model_is_loaded(parameters, cold):
    with MockNativeOllama(window=32768) as mock:
        mock.loaded, mock.shown = False, SHOWN | {"parameters": parameters}
        backend = connect(mock)
        assert backend.window() == cold

        ask(backend)
        assert backend.window() == 32768
        assert "num_ctx" not in mock.requests[0]["options"]


@pytest.mark.parametrize("shown", [SHOWN, None])
@pytest.mark.parametrize("loaded", [True, False])
def test_the_compatible_route_alone_never_answers_from_a_truncated_prompt(shown, loaded):
    with MockOllama(window=4096) as mock:
        mock.loaded, mock.shown = loaded, shown
        backend = connect(mock, context_window=32768)
        if backend.window() > 4096:
            with pytest.raises(ContextOverflow):
                ask(backend, SENTENCE * 1000)

        assert backend.window() == 4096
        assert ask(backend).text == mock.reply

        mock.window = 32768  # as after a restart with a larger OLLAMA_CONTEXT_LENGTH
        backend.probe()
        assert backend.window() == 32768


def test_the_compatible_route_takes_a_long_prompt_for_a_cold_model_that_has_room():
    with MockOllama(window=32768) as mock:
        mock.loaded, mock.shown = False, SHOWN
        backend = connect(mock, context_window=16384)

        assert ask(backend, SENTENCE * 1000).text == mock.reply
        assert backend.window() == 16384
