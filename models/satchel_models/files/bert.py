"""Turns a BERT checkpoint into a GGUF that llama.cpp can embed with, or refuses it with the reason.

The result holds no vocabulary. The checkpoint's own tokenizer makes the tokens, so none can differ.
"""

import json
from pathlib import Path
from typing import Any

import gguf
from safetensors import SafetensorError, safe_open

from satchel_models.errors import ModelFileError
from satchel_models.files.conversion import add_quantised

_UNUSED = ("pooler.", "cls.", "embeddings.position_ids")
_ADDED_UP = ("position_embd.weight", "token_types.weight")  # llama.cpp needs these unquantised


def read_config(file: Path) -> dict[str, Any]:
    """The settings of a checkpoint, known to be of a kind that converts."""
    try:
        config = dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError) as error:
        raise _unconvertible(f"its config.json is malformed ({error!r})") from error
    expected = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    for key, value in expected.items():
        if config.get(key, value) != value:
            raise _unconvertible(f"its {key} is {config[key]}, not {value}")
    return config


def convert(config: dict[str, Any], weights: Path, target: Path) -> None:
    writer = gguf.GGUFWriter(target, "bert", use_temp_file=True)
    try:
        _add_shape(writer, config)
        _add_weights(writer, config, weights)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (SafetensorError, ValueError, LookupError, TypeError) as error:
        raise _unconvertible(f"its files are malformed ({error!r})") from error
    finally:
        writer.close()
        if writer.temp_file:
            writer.temp_file.close()


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_token_type_count(config["type_vocab_size"])


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], file: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    with safe_open(file, framework="numpy") as tensors:
        for key in tensors.offset_keys():
            if (own := key.removeprefix("bert.")).startswith(_UNUSED):
                continue
            if not (name := names.get_name(own, try_suffixes=(".weight", ".bias"))):
                raise _unconvertible(f"the tensor {key} is no part of a BERT model")
            if name in _ADDED_UP:
                writer.add_tensor(name, tensors.get_tensor(key).astype("float32"))
            else:
                add_quantised(writer, name, tensors.get_tensor(key))


def _unconvertible(cause: str) -> ModelFileError:
    return ModelFileError(
        f"This embedding model cannot be converted: {cause}. Set [retrieval] model to a "
        "repository that has it as onnx/model.onnx."
    )
