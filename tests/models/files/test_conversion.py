"""Conversion of noise. The `model_file` fixture is its success with a real model."""

import gguf
import numpy as np
import psutil
import pytest
import safetensors.numpy

from satchel_models.errors import HubRefused, ModelFileError
from satchel_models.files import DEFAULT, conversion
from satchel_models.files.catalogue import CATALOGUE
from satchel_models.files.quantisation import quantise
from tests.support.checkpoints import random_llama

QWEN, SMOL = CATALOGUE[:2]


@pytest.fixture
def refusal(hub, files):
    """Pulls a repository that must be refused; gives the reason and whether weights were sent."""

    def pull(repository):
        hub.repositories["owner/model"] = repository
        with pytest.raises(ModelFileError) as error:
            files.pull("owner/model")
        assert files.find("owner/model") is None
        return str(error.value), any("safetensors" in seen.path for seen in hub.downloads)

    return pull


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"config": {"model_type": "gpt2"}}, "architecture is gpt2"),
        ({"config": {"rope_scaling": {"rope_type": "llama3"}}}, "rotary"),
        ({"tokenizer": {"pre_tokenizer": {"type": "Metaspace"}}}, "byte-level"),
        ({"tokenizer": {"model": None}}, "malformed"),
        ({"tokenizer_config": {"chat_template": None}}, "no chat template"),
    ],
)
def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(refusal, change, cause):
    reason, fetched_weights = refusal(random_llama(**change))
    assert cause in reason
    assert not fetched_weights


def test_a_conversion_that_tokenises_differently_is_refused(refusal):
    reason, _ = refusal(random_llama(tokenizer={"normalizer": {"type": "Lowercase"}}))
    assert "tokenizer disagrees" in reason


def test_a_conversion_that_talks_nonsense_is_refused(refusal):
    reason, _ = refusal(random_llama())
    assert "the result answers" in reason


def test_malformed_weights_are_refused(refusal):
    reason, _ = refusal(random_llama() | {"model.safetensors": b"not tensors"})
    assert "malformed" in reason


@pytest.fixture
def _nonsense_passes(monkeypatch):
    monkeypatch.setattr(conversion, "_ANSWER", "")


@pytest.mark.usefixtures("_nonsense_passes")
def test_a_refused_gguf_is_made_from_its_weights_and_found_again_offline(hub, files):
    hub.repositories[SMOL.original] = random_llama()
    files.probe(SMOL.name)
    notices, steps = [], {}
    path = files.pull(SMOL.name, notice=notices.append, progress=lambda s, *n: steps.update({s: n}))
    assert notices[0] == f"The hub refused {SMOL.repository}; taking {SMOL.original} instead."
    assert "GB" in notices[1]
    assert list(steps)[-3:] == ["Converting", "Quantising", "Verifying"]
    assert all(done == total for done, total in steps.values())
    result = gguf.GGUFReader(path)
    assert result.fields["general.file_type"].contents() == gguf.LlamaFileType.MOSTLY_Q4_K_M
    assert gguf.GGMLQuantizationType.Q4_K in {tensor.tensor_type for tensor in result.tensors}
    assert list(files.directory.rglob("*.gguf")) == [path]

    hub.seen.clear()
    assert files.pull(SMOL.name) == files.pull(SMOL.repository) == files.pull(DEFAULT) == path
    assert [entry.name for entry in files.list() if entry.path] == [SMOL.name]
    assert hub.seen == []


def test_weights_are_not_fetched_for_the_default_or_beside_an_offered_gguf(hub, files):
    hub.repositories[SMOL.original] = random_llama()
    with pytest.raises(HubRefused):
        files.pull(DEFAULT)
    hub.repositories[SMOL.repository] = {"a.gguf": b"ready"}
    assert files.pull(SMOL.name).read_bytes() == b"ready"
    assert not any(f"{SMOL.original}/" in seen.path for seen in hub.seen)


def test_an_interrupted_quantisation_leaves_no_model_and_no_process(hub, files):
    def interrupt(step, *_):
        if step == "Quantising":
            raise KeyboardInterrupt

    hub.repositories[QWEN.original] = random_llama()
    children = set(psutil.Process().children())
    with pytest.raises(KeyboardInterrupt):
        files.pull(QWEN.name, progress=interrupt)
    assert files.find(QWEN.name) is None
    assert set(psutil.Process().children()) <= children


def test_a_failed_quantisation_names_its_cause(tmp_path):
    (tmp_path / "in").write_bytes(b"not a model")
    with pytest.raises(ModelFileError, match=r"could not be quantised .*(failed|error)"):
        quantise(tmp_path / "in", tmp_path / "out", lambda *_: None)


@pytest.mark.usefixtures("_nonsense_passes")
@pytest.mark.parametrize(("architecture", "second_row"), [("llama", 128), ("qwen2", 1)])
def test_only_llama_has_its_rotary_rows_interleaved(hub, files, architecture, second_row):
    repository = random_llama(config={"model_type": architecture})
    hub.repositories["owner/model"] = repository | {"imatrix.gguf": b"no model"}
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(files.pull("owner/model")).tensors}
    query = tensors["blk.0.attn_q.weight"]
    original = safetensors.numpy.load(repository["model.safetensors"])
    expected = original["model.layers.0.self_attn.q_proj.weight"][second_row]
    assert np.allclose(gguf.dequantize(query.data, query.tensor_type)[1], expected, atol=0.01)
