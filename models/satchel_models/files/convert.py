"""Writes a Llama-architecture checkpoint as a Q8_0 GGUF."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that most checkpoints use)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from satchel_models.files.checkpoint import Checkpoint, unconvertible

_Q8_0 = gguf.GGMLQuantizationType.Q8_0


def convert(
    checkpoint: Checkpoint,
    shards: Sequence[Path],
    target: Path,
    progress: Callable[[str, int, int], None],
) -> None:
    # Tensors wait in a temporary file, so that memory holds one at a time.
    writer = gguf.GGUFWriter(target, "llama", use_temp_file=True)
    try:
        _add_shape(writer, checkpoint)
        _add_tokenizer(writer, checkpoint)
        _add_weights(writer, checkpoint.config, shards, progress)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (SafetensorError, ValueError, LookupError, TypeError) as error:
        raise unconvertible(f"its files are malformed ({error!r})") from error
    finally:
        writer.close()
        if writer.temp_file:
            writer.temp_file.close()


def _add_shape(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    config = checkpoint.config
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config.get("num_key_value_heads") or heads)
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(checkpoint.rope_theta)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Checkpoint) -> None:
    model, settings = checkpoint.tokenizer["model"], checkpoint.tokenizer_config
    texts = [f"[PAD{token}]" for token in range(checkpoint.config["vocab_size"])]
    types = [gguf.TokenType.UNUSED] * len(texts)
    for text, token in model["vocab"].items():
        texts[token], types[token] = text, gguf.TokenType.NORMAL
    for added in checkpoint.tokenizer.get("added_tokens", ()):
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        texts[added["id"]], types[added["id"]] = added["content"], kind

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(checkpoint.pre_tokenizer)
    writer.add_token_list(texts)
    writer.add_token_types(types)
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in model["merges"]])
    writer.add_add_bos_token(bool(settings.get("add_bos_token")))
    writer.add_chat_template(checkpoint.chat_template)
    for key, add in ("bos_token", writer.add_bos_token_id), ("eos_token", writer.add_eos_token_id):
        if named := settings.get(key):
            add(texts.index(named["content"] if isinstance(named, dict) else named))


def _add_weights(
    writer: gguf.GGUFWriter,
    config: dict[str, Any],
    shards: Sequence[Path],
    progress: Callable[[str, int, int], None],
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = config["num_attention_heads"]
    done, total = 0, sum(shard.stat().st_size for shard in shards)
    for shard in shards:
        with safe_open(shard, framework="numpy") as tensors:
            for key in tensors.offset_keys():
                if key.endswith(".inv_freq"):  # derived, not learnt
                    continue
                name = names.get_name(key, try_suffixes=(".weight", ".bias"))
                if name is None:
                    raise unconvertible(f"the tensor {key} is no part of a Llama model")
                stored = tensors.get_tensor(key)
                weights = stored.astype(np.float32)
                if ".attn_q." in name:
                    weights = _interleave(weights, heads)
                elif ".attn_k." in name:
                    weights = _interleave(weights, config.get("num_key_value_heads") or heads)
                _add_quantised(writer, name, weights)
                done += stored.nbytes
                progress("Converting", done, total)
    progress("Converting", total, total)


def _interleave(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    halves = weights.reshape(heads, 2, -1, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def _add_quantised(writer: gguf.GGUFWriter, name: str, weights: NDArray[np.float32]) -> None:
    block_size, _ = gguf.GGML_QUANT_SIZES[_Q8_0]
    if weights.ndim == 2 and weights.shape[1] % block_size == 0:
        writer.add_tensor(name, gguf.quantize(weights, _Q8_0), raw_dtype=_Q8_0)
    else:
        writer.add_tensor(name, weights)
