"""Embedding models that come as safetensors, against a forward pass in numpy."""

import json
import math

import numpy as np
import pytest
import safetensors.numpy
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from satchel_models.embedder import Embedder
from satchel_models.errors import ModelFileError

WORDS = ["[UNK]", "[CLS]", "light", "bends", "in", "glass"]
WIDTH, POSITIONS = 32, 16
LAYER = "encoder.layer.0."
DENSE = [
    *(f"attention.self.{name}" for name in ("query", "key", "value")),
    *(f"{name}.dense" for name in ("attention.output", "intermediate", "output")),
]
NORMS = ["embeddings.", f"{LAYER}attention.output.", f"{LAYER}output."]


def random_weights():
    shapes = {
        "embeddings.word_embeddings.weight": (len(WORDS), WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
        "pooler.dense.bias": WIDTH,
        **{f"{LAYER}{name}.weight": (WIDTH, WIDTH) for name in DENSE},
        **{f"{LAYER}{name}.bias": WIDTH for name in DENSE},
        **{f"{name}LayerNorm.{part}": WIDTH for name in NORMS for part in ("weight", "bias")},
    }
    noise = np.random.default_rng(0)
    return {
        name: noise.normal(name.endswith("Norm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def repository(weights, first_token=False, **config):
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", None, [("[CLS]", 1)])
    settings = {
        "model_type": "bert",
        "vocab_size": len(WORDS),
        "type_vocab_size": 2,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
        "max_position_embeddings": POSITIONS,
        "layer_norm_eps": 1e-12,
    }
    return {
        "config.json": json.dumps(settings | config).encode(),
        "1_Pooling/config.json": json.dumps({"pooling_mode_cls_token": first_token}).encode(),
        "tokenizer.json": tokenizer.to_str().encode(),
        "tokenizer_config.json": b"{}",
        "special_tokens_map.json": b"{}",
        "model.safetensors": safetensors.numpy.save(weights),
    }


def forward(weights, tokens):
    def dense(name, x):
        return x @ weights[f"{LAYER}{name}.weight"].T + weights[f"{LAYER}{name}.bias"]

    def norm(name, x):
        scaled = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return scaled * weights[f"{name}LayerNorm.weight"] + weights[f"{name}LayerNorm.bias"]

    word, position, kind = (
        weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    x = norm(NORMS[0], word[tokens] + position[: len(tokens)] + kind[0])
    query, key, value = (dense(name, x) for name in DENSE[:3])
    attention = np.exp(query @ key.T / math.sqrt(WIDTH))
    x = norm(NORMS[1], x + dense(DENSE[3], attention / attention.sum(1, keepdims=True) @ value))
    wide = dense(DENSE[4], x)
    gelu = wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
    return norm(NORMS[2], x + dense(DENSE[5], gelu))


@pytest.mark.parametrize("first_token", [False, True])
def test_a_converted_model_embeds_as_the_original_does(hub, tmp_path, first_token):
    weights = random_weights()
    hub.repositories["owner/bert"] = repository(weights, first_token)
    Embedder("owner/bert", tmp_path).fetch()
    hub.status = 500
    embedder = Embedder("owner/bert", tmp_path)
    assert embedder.on_disk()
    assert list(tmp_path.rglob("*.safetensors")) == []
    too_long = "glass " * 100
    for text, tokens in ("light bends in glass", [1, 2, 3, 4, 5]), (too_long, [1, *[5] * 15]):
        states = forward(weights, tokens)
        expected = states[0] if first_token else states.mean(0)
        assert embedder.embed(text) == pytest.approx(expected / np.linalg.norm(expected), abs=0.01)


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub, tmp_path):
    hub.repositories["owner/mpnet"] = repository(random_weights(), model_type="mpnet")
    embedder = Embedder("owner/mpnet", tmp_path)
    with pytest.raises(ModelFileError, match=r"mpnet, not bert.*\[retrieval\] model"):
        embedder.fetch()
    assert not embedder.on_disk()
    assert not any("safetensors" in each.path for each in hub.downloads)


def test_damaged_weights_name_the_fix(hub, tmp_path):
    files = repository(random_weights())
    hub.repositories = {"owner/bert": files, "owner/bad": files | {"model.safetensors": b"noise"}}
    with pytest.raises(ModelFileError, match="malformed"):
        Embedder("owner/bad", tmp_path).fetch()
    Embedder("owner/bert", tmp_path).fetch()
    (converted,) = tmp_path.rglob("model.gguf")
    converted.write_bytes(b"noise")
    with pytest.raises(ModelFileError, match="Delete that folder"):
        Embedder("owner/bert", tmp_path).embed("light")
