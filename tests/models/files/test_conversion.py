"""What conversion refuses. The `model_file` fixture is its success, with a real model."""

import json

import gguf
import numpy as np
import pytest
import safetensors.numpy

from satchel_models.errors import ModelFileError

WIDTH = 32
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def random_llama(config=(), tokenizer=(), tokenizer_config=()):
    """A well-formed repository with one layer of noise."""
    letters = [*gguf.vocab.bytes_to_unicode().values(), "Ġt"]
    square = [f"self_attn.{x}_proj" for x in "qkvo"] + [
        f"mlp.{x}_proj" for x in ("gate", "up", "down")
    ]
    shapes = {
        "embed_tokens": (len(letters), WIDTH),
        "norm": WIDTH,
        "layers.0.input_layernorm": WIDTH,
        "layers.0.post_attention_layernorm": WIDTH,
        **{f"layers.0.{name}": (WIDTH, WIDTH) for name in square},
    }
    noise = np.random.default_rng(0)
    weights = {f"model.{k}.weight": noise.random(v, np.float32) for k, v in shapes.items()}
    documents = {
        "config.json": {
            "model_type": "llama",
            "vocab_size": len(letters),
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_attention_heads": 1,
            "num_hidden_layers": 1,
            "max_position_embeddings": 256,
            "rms_norm_eps": 1e-5,
            **dict(config),
        },
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": BYTE_LEVEL,
            "model": {
                "type": "BPE",
                "vocab": {letter: i for i, letter in enumerate(letters)},
                "merges": [["Ġ", "t"]],
            },
            **dict(tokenizer),
        },
        "tokenizer_config.json": {
            "chat_template": "{% for m in messages %}{{ m.content }}{% endfor %}",
            **dict(tokenizer_config),
        },
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return files | {"model.safetensors": safetensors.numpy.save(weights)}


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
