import ctypes
import struct
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from satchel_models.backend import PromptMessage
from satchel_models.llama import layout
from satchel_models.llama import relay as relay_module
from satchel_models.llama.context import LlamaContext
from satchel_models.llama.interruption import EvaluationInterrupted, Interruption
from satchel_models.llama.layout import transpose_values
from satchel_models.llama.library import library
from satchel_models.llama.model import Model
from satchel_models.llama.relay import Relay
from satchel_models.llama.sampler import Sampling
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
    return "".join(map(model.vocabulary.decoder(), relay.generate(12, Sampling(0)))), reused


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


def test_a_repeatable_reading_keeps_to_plain_attention(model, relay):
    relay.evaluate(model.prompts.encode([PromptMessage("user", "Hello")]).tokens)
    relay.evaluate(model.prompts.encode(QUESTION).tokens, repeatably=True)
    assert fits(model, relay.snapshot(), flash=False)


@pytest.mark.parametrize("generated", [0, 4], ids=["flash", "plain"])
def test_a_snapshot_from_either_context_restores_into_a_new_relay(model, relay, generated):
    relay.evaluate(model.prompts.encode(QUESTION).tokens)
    list(relay.generate(generated, Sampling(0)))
    with closing(Relay(model, RunSettings(512), Interruption())) as fresh:
        fresh.restore(relay.snapshot())
        text, reused = answer(model, fresh)
    assert "purple elephant" in text
    assert reused > 0


def test_a_snapshot_for_a_restart_needs_no_change_of_layout(model, relay):
    relay.evaluate(model.prompts.encode(QUESTION).tokens)
    assert fits(model, relay.snapshot(), flash=True)
    assert fits(model, relay.snapshot_for_restart(), flash=False)


def test_an_unknown_snapshot_format_costs_only_speed(model, relay, monkeypatch):
    def in_another_format(snapshot):
        longer = memoryview(bytearray(snapshot.state) + b"more")
        return transpose_values(KvSnapshot(snapshot.tokens, longer))

    relay.evaluate(model.prompts.encode(QUESTION).tokens)
    monkeypatch.setattr(relay_module, "transpose_values", in_another_format)
    assert "purple elephant" in answer(model, relay)[0]
    assert fits(model, relay.snapshot(), flash=True)


def stays_plain(model, relay):
    relay.evaluate(model.prompts.encode(QUESTION).tokens)
    return fits(model, relay.snapshot(), flash=False)


@pytest.mark.parametrize(
    ("name", "belief"),
    [("_CELL_BYTES", 16), ("_OPENING", struct.Struct("=4xII")), ("_F16", 30), ("_F16_BYTES", 4)],
)
def test_other_fields_in_a_snapshot_keep_it_to_one_context(model, relay, monkeypatch, name, belief):
    monkeypatch.setattr(layout, name, belief)
    assert stays_plain(model, relay)
    assert "purple elephant" in answer(model, relay)[0]


def test_the_same_fields_with_values_in_another_order_are_noticed(model, relay, monkeypatch):
    transpose = layout._transpose

    def relabel_only(state, tokens):
        """Gives what llama.cpp would accept, and misread."""
        with monkeypatch.context() as patch:
            patch.setattr(np, "frombuffer", lambda *a, view=np.frombuffer: view(*a).copy())
            transpose(state, tokens)

    monkeypatch.setattr(layout, "_transpose", relabel_only)
    assert stays_plain(model, relay)
    assert "purple elephant" in answer(model, relay)[0]


def test_no_memory_for_a_second_context_costs_only_speed(model, relay, monkeypatch):
    monkeypatch.setattr(library(), "llama_init_from_model", lambda *_: None)
    assert "purple elephant" in answer(model, relay)[0]


@pytest.mark.parametrize("call", ["llama_state_seq_set_data", "llama_memory_seq_rm"])
def test_a_cache_that_cannot_be_restored_or_cut_is_read_again(model, relay, monkeypatch, call):
    answer(model, relay)
    monkeypatch.setattr(library(), call, lambda *_: 0)
    relay.restore(relay.snapshot())
    text, reused = answer(model, relay)
    assert ("purple elephant" in text, reused) == (True, 0)


@pytest.mark.parametrize(
    "functions", [{}, {"strlen": ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)(lambda _: True)}]
)
def test_without_a_fit_strlen_it_answers_and_stops_between_batches(model, monkeypatch, functions):
    monkeypatch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(**functions))
    interruption = Interruption()
    with closing(Relay(model, RunSettings(512), interruption)) as relay:
        assert "purple elephant" in answer(model, relay)[0]
        interruption.set()
        with pytest.raises(EvaluationInterrupted):
            answer(model, relay)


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
