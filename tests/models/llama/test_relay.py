from contextlib import closing

import pytest

from satchel_models.backend import PromptMessage
from satchel_models.llama import relay as relay_module
from satchel_models.llama.context import LlamaContext
from satchel_models.llama.interruption import EvaluationInterrupted, Interruption
from satchel_models.llama.layout import transpose_values
from satchel_models.llama.model import Model
from satchel_models.llama.relay import Relay
from satchel_models.llama.saved import KvSnapshot
from satchel_models.llama.settings import RunSettings

SECRET = "The password is purple elephant."
QUESTION = [PromptMessage("user", f"{SECRET} What is the password?")]


@pytest.fixture(scope="module")
def model(model_file):
    with closing(Model(model_file, RunSettings(512))) as model:
        yield model


@pytest.fixture
def relay(model, monkeypatch):
    """Hands over at every chance."""
    for threshold in "DEEP", "LONG_PROMPT", "LONG_REPLY":
        monkeypatch.setattr(relay_module, threshold, 2)
    with closing(Relay(model, RunSettings(512), Interruption())) as relay:
        yield relay


def answer(model, relay):
    reused = relay.evaluate(model.prompts.encode(QUESTION).tokens)
    return "".join(map(model.vocabulary.decoder(), relay.generate(12, 0))), reused


def fits(model, snapshot, *, flash):
    with closing(
        LlamaContext(model, RunSettings(512, flash_attention=flash), Interruption())
    ) as context:
        return context.restore(snapshot)


def test_the_cache_keeps_its_meaning_when_handed_over_and_back(model, relay):
    assert "purple elephant" in answer(model, relay)[0]
    assert fits(model, relay.snapshot(), flash=False)

    held = len(model.prompts.encode(QUESTION).tokens) - 4
    relay.keep(held)
    assert relay.evaluate(model.prompts.encode(QUESTION).tokens) == held
    assert fits(model, relay.snapshot(), flash=True)
    assert "purple elephant" in answer(model, relay)[0]


@pytest.mark.parametrize("generated", [0, 4], ids=["flash", "plain"])
def test_a_snapshot_from_either_context_restores_into_a_new_relay(model, relay, generated):
    relay.evaluate(model.prompts.encode(QUESTION).tokens)
    list(relay.generate(generated, 0))
    with closing(Relay(model, RunSettings(512), Interruption())) as fresh:
        fresh.restore(relay.snapshot())
        text, reused = answer(model, fresh)
    assert "purple elephant" in text
    assert reused > 0


def test_an_unknown_snapshot_format_costs_only_speed(model, relay, monkeypatch):
    def in_another_format(snapshot):
        longer = memoryview(bytearray(snapshot.state) + b"more")
        return transpose_values(KvSnapshot(snapshot.tokens, longer))

    monkeypatch.setattr(relay_module, "transpose_values", in_another_format)
    assert "purple elephant" in answer(model, relay)[0]
    assert fits(model, relay.snapshot(), flash=True)


def test_an_interruption_aborts_the_batch_in_progress(model):
    class SetAsTheBatchStarts(Interruption):
        def check(self):
            super().check()
            self.set()

    interruption = SetAsTheBatchStarts()
    with closing(LlamaContext(model, RunSettings(512), interruption)) as context:
        with pytest.raises(EvaluationInterrupted):
            context.append(range(100, 200))
        assert context.tokens == []
