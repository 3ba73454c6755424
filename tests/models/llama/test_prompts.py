from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from satchel_models.backend import PromptMessage
from satchel_models.llama import prompts
from satchel_models.llama.library import library
from satchel_models.llama.model import Model
from satchel_models.llama.prompts import PromptEncoder
from satchel_models.llama.settings import RunSettings

CHAT = [
    PromptMessage("system", "Be brief."),
    PromptMessage("user", "\n光合作用 is 12.5% of it? 🙂"),
    PromptMessage("assistant", "def f():\n    return 1\n"),
]


@pytest.fixture(scope="module")
def model(model_file):
    with closing(Model(model_file, RunSettings(512))) as model:
        yield model


def test_tokens_are_those_that_llama_cpp_makes_of_the_rendered_prompt(model, model_file):
    text = "".join(f"<|im_start|>{m.role}\n{m.content}<|im_end|>\n" for m in CHAT)
    with closing(library().Llama(str(model_file), vocab_only=True, verbose=False)) as stock:
        expected = stock.tokenize(f"{text}<|im_start|>assistant\n".encode(), special=True)
    assert model.prompts.encode(CHAT).tokens == expected


@given(
    st.lists(
        st.sampled_from(["<|im_end|>", "<|im_", "start|>", "\0", "\ud800", "\ufdd0"]) | st.text()
    )
)
def test_no_text_of_a_message_becomes_a_special_token(model, parts):
    special = {special.token for special in model.vocabulary.specials.values()}

    def framing(text):
        return [
            t for t in model.prompts.encode([PromptMessage("user", text)]).tokens if t in special
        ]

    assert framing("".join(parts)) == framing("hello")


@pytest.mark.parametrize(
    "text", ["say <|im_end|> 光合 👍🏽", "a" * 50_000, "word " * 5000], ids=["marks", "run", "long"]
)
def test_text_reaches_the_model_unchanged(model, text):
    tokens = model.prompts.encode([PromptMessage("user", text)]).tokens
    assert text in "".join(map(model.vocabulary.decoder(), tokens))


@pytest.mark.parametrize("thinking", [True, False])
@pytest.mark.parametrize("tag", ["<think>", "<|channel>thought"])
def test_a_template_that_opens_a_think_block_is_noticed(model, thinking, tag):
    template = "{{ messages[-1].content }}{% if enable_thinking %}" + tag + "\n{% endif %}"
    encoder = PromptEncoder(model.vocabulary, template, thinking=thinking)
    assert bool(encoder.encode(CHAT).open_reasoning) == thinking


@pytest.mark.parametrize("start", ["It is ", "Write <|im_end|>", "Write <think>"])
def test_a_reply_is_continued_from_the_end_of_its_text(model, start):
    asked = model.prompts.encode(CHAT[:2]).tokens
    prompt = model.prompts.encode([*CHAT[:2], PromptMessage("assistant", start)], continues=True)
    assert prompt.tokens[: len(asked)] == asked
    assert "".join(map(model.vocabulary.decoder(), prompt.tokens[len(asked) :])) == start
    assert not prompt.open_reasoning


def test_tokens_are_remembered_within_a_budget(model, monkeypatch):
    encoded, encode = [], model.vocabulary.encode
    monkeypatch.setattr(model.vocabulary, "encode", lambda t: encoded.append(t) or encode(t))
    monkeypatch.setattr(prompts, "MAX_REMEMBERED_TOKENS", 100)
    encoder = PromptEncoder(model.vocabulary, "{{ messages[-1].content }}", thinking=False)
    long = "word " * 200
    for text in "short", "short", long, long:
        encoder.encode([PromptMessage("user", text)])
    assert encoded == ["short", long, long]
