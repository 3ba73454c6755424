"""Tiny repositories of safetensors weights."""

import json

import gguf
import numpy as np
import safetensors.numpy

WIDTH = 256  # the size of a Q4_K block
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}


def random_llama(config=(), tokenizer=(), tokenizer_config=(), controls=()):
    """A well-formed repository with one layer of noise."""
    letters = [*gguf.vocab.bytes_to_unicode().values(), "Ġt"]
    size = len(letters) + len(controls)
    square = [f"self_attn.{x}_proj" for x in "qkvo"] + [
        f"mlp.{x}_proj" for x in ("gate", "up", "down")
    ]
    shapes = {
        "embed_tokens": (size, WIDTH),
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
            "vocab_size": size,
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
            "added_tokens": [
                {"id": i, "content": text, "special": True}
                for i, text in enumerate(controls, len(letters))
            ],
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
