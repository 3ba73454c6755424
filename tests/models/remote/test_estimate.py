"""The token estimate, against a real tokenizer with a small, English-centred vocabulary."""

import base64
import inspect
import json
import random
import string
import sys
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from satchel_models.backend import PromptMessage
from satchel_models.controls import Controls, JsonFormat, Tool
from satchel_models.remote import estimate
from satchel_models.remote.estimate import Calibration

_random = random.Random(0)
ENGLISH = (
    "When you push a shopping trolley, it speeds up in the direction of the push. A heavier one "
    "needs more force for the same acceleration, which is why an empty trolley is easier to steer."
)
TEXTS = {
    "english": ENGLISH,
    "spanish": "¿Por qué cae la manzana? La aceleración depende de la fuerza y también de la masa.",
    "finnish": "Kappaleen kiihtyvyys on suoraan verrannollinen siihen vaikuttavaan voimaan.",
    "chinese": "物体的加速度与所受的合外力成正比,与物体的质量成反比。饕餮魑魅魍魉。",
    "japanese": "物体の加速度は力に比例し、質量に反比例します。",
    "russian": "Ускорение тела прямо пропорционально приложенной силе.",
    "amharic": "ሰላም ለዓለም እንዴት ነህ",
    "emoji": "👩‍👩‍👧 🎉🙂🇳🇴 ❤️",
    "code": inspect.getsource(textwrap.dedent),
    "numbers": " ".join(str(_random.uniform(0, 1e4)) for _ in range(20)),
    "base64": base64.b64encode(_random.randbytes(300)).decode(),
    "noise": "".join(_random.choices(string.ascii_lowercase + "    ", k=400)),
}


def prompt_of(text):
    return [PromptMessage("user", text), PromptMessage("assistant", text)] * 10


@pytest.fixture(scope="module")
def real_count(model_file, tmp_path_factory):
    from satchel_models.files import ModelFiles
    from satchel_models.llama import LlamaBackend

    backend = LlamaBackend(str(model_file), ModelFiles(tmp_path_factory.mktemp("models")))
    backend.window()
    yield backend.count
    backend.close()


def calibrated(prompt, actual):
    calibration = Calibration()
    for _ in range(8):
        calibration = calibration.observe(prompt, actual)
    return calibration


@pytest.mark.parametrize("name", TEXTS)
def test_the_first_estimate_is_cautious(real_count, name):
    prompt = prompt_of(TEXTS[name])

    assert Calibration().count(prompt) >= real_count(prompt)


@settings(max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(list(TEXTS.values())) | st.text(), max_size=6), max_size=6)
)
def test_any_mixture_is_estimated_cautiously(real_count, parts):
    prompt = [PromptMessage("user", "\n".join(each)) for each in parts]

    assert Calibration().count(prompt) >= real_count(prompt)


def test_english_wastes_little_of_the_window(real_count):
    prompt = prompt_of(ENGLISH)

    assert real_count(prompt) / Calibration().count(prompt) > 0.7


@pytest.mark.parametrize("name", ["english", "spanish", "chinese", "russian", "code"])
def test_reported_usage_brings_the_estimate_close(real_count, name):
    prompt = prompt_of(TEXTS[name])
    actual = real_count(prompt)

    assert actual <= calibrated(prompt, actual).count(prompt) < actual * 1.7


@pytest.mark.parametrize("before", ["english", "russian"])
@pytest.mark.parametrize("after", ["chinese", "emoji", "code", "amharic", "base64", "numbers"])
def test_a_cheap_script_does_not_make_another_seem_cheap(real_count, before, after):
    calibration = calibrated(prompt_of(TEXTS[before]), real_count(prompt_of(TEXTS[before])))

    assert calibration.count(prompt_of(TEXTS[after])) >= real_count(prompt_of(TEXTS[after]))


@given(st.sampled_from(list(TEXTS.values())), st.floats(0.01, 4))
def test_a_prompt_once_measured_is_never_underestimated(text, ratio):
    prompt = prompt_of(text)
    actual = round(Calibration().count(prompt) * ratio)

    assert Calibration().observe(prompt, actual).count(prompt) >= actual


def test_a_hidden_system_prompt_is_not_blamed_on_the_text():
    short, long = [PromptMessage("user", "Hi")], prompt_of(ENGLISH)
    calibration = Calibration().observe(short, 300)

    assert calibration.count(short) >= 300
    assert calibration.count(long) - Calibration().count(long) < 300


def test_counting_keeps_no_text():
    text = f"My secret is {_random.random()} 秘密"
    holders = sys.getrefcount(text)
    Calibration().count(prompt_of(text))

    assert sys.getrefcount(text) == holders


def test_a_text_is_measured_once_and_only_so_many_are_remembered(monkeypatch):
    measured = []
    monkeypatch.setattr(estimate, "_costs_by_script", lambda text: measured.append(text) or {})
    monkeypatch.setattr(estimate, "_remembered", {})
    Calibration().count(prompt_of(ENGLISH))
    assert measured.count(ENGLISH) == 1

    Calibration().count([PromptMessage("user", str(n)) for n in range(2 * estimate.MAX_REMEMBERED)])
    assert len(estimate._remembered) <= estimate.MAX_REMEMBERED


def tool(number, description=ENGLISH):
    city = {"type": "string", "description": "The city, such as Lisbon", "maxLength": 80}
    fields = {"city": city, "unit": {"enum": ["celsius", "fahrenheit"]}}
    schema = {"type": "object", "properties": fields, "required": ["city"]}
    return Tool(f"get_weather_{number}", description, schema)


TOOLS = Controls(tools=tuple(map(tool, range(8))))


@pytest.mark.parametrize("name", ["english", "finnish", "chinese", "code"])
def test_tools_and_a_schema_are_estimated_cautiously(real_count, name):
    given = tool(1, TEXTS[name])
    function = {"name": given.name, "description": TEXTS[name], "parameters": given.parameters}

    def written(value):
        text = json.dumps(value, ensure_ascii=False)
        return real_count([PromptMessage("user", text)]) - real_count([PromptMessage("user", "")])

    def estimated(**controls):
        return Calibration(briefing=0).count([], Controls(**controls)) - Calibration().count([])

    real = written({"type": "function", "function": function})
    assert real <= estimated(tools=(given,)) < real * 2
    assert written(given.parameters) <= estimated(json=JsonFormat(given.parameters))


@pytest.mark.parametrize("prompt", [[PromptMessage("user", "Hi")], prompt_of(ENGLISH)])
def test_what_a_provider_adds_for_tools_is_not_blamed_on_plain_prompts(prompt):
    actual = Calibration().count(prompt, TOOLS) + 500
    calibration = Calibration().observe(prompt, actual, TOOLS)

    assert calibration.count(prompt, TOOLS) >= actual
    assert calibration.count(prompt) == Calibration().count(prompt)


def test_tools_that_were_blamed_wrongly_are_cleared_by_a_small_prompt():
    blamed = Calibration(briefing=estimate.MAX_BRIEFING)
    assert blamed.observe([], 200, Controls(tools=(tool(1),))).briefing == 200


def test_a_schema_that_never_reaches_the_prompt_does_not_make_text_or_tools_seem_cheap(real_count):
    prompt = prompt_of(TEXTS["spanish"])
    schema = Controls(json=JsonFormat({"anyOf": [each.parameters for each in TOOLS.tools] * 9}))
    calibration = Calibration()
    for _ in range(8):
        calibration = calibration.observe(prompt, real_count(prompt), schema)

    assert calibration.count(prompt) >= real_count(prompt)
    assert calibration.count([], TOOLS) == Calibration().count([], TOOLS)
    assert calibration.count([], schema) < Calibration().count([], schema) / 2


@given(st.sampled_from(["", *TEXTS.values()]), st.lists(st.floats(0.01, 3), min_size=1, max_size=2))
def test_a_prompt_with_tools_once_measured_is_never_underestimated(text, ratios):
    prompt, calibration = prompt_of(text), Calibration()
    for ratio in ratios:
        actual = round(Calibration().count(prompt, TOOLS) * ratio)
        calibration = calibration.observe(prompt, actual, TOOLS)
        assert calibration.count(prompt, TOOLS) >= actual
