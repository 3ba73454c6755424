"""Turns a Llama or Qwen2 checkpoint into a Q8_0 GGUF, or refuses it with the reason."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that most checkpoints use)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from satchel_models.backend import PromptMessage
from satchel_models.errors import ModelFileError
from satchel_models.files.staging import Progress
from satchel_models.llama.interruption import Interruption
from satchel_models.llama.model import Model
from satchel_models.llama.relay import Relay
from satchel_models.llama.sampler import Sampling
from satchel_models.llama.settings import RunSettings

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "qwen2": gguf.MODEL_ARCH.QWEN2}
_SAMPLES = (
    "It's 12,345.67 metres, isn't it?  We'll see.\n\nYes!",
    "def f(x):\n\treturn x**2  # square\r\n    pass",
    "¿Dónde está el niño? Größe, naïve. Привет, мир.",
    "光合作用是什么。こんにちは 🙂👍🏽",
)
_QUESTION = "What is the capital of France? Answer in English."
_ANSWER = "Paris"
_MAX_TOKENS = 48


class Checkpoint:
    """A repository's settings and tokenizer, known to be of a kind that converts."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self.tokenizer_file = files["tokenizer.json"]
        try:
            self.config = json.loads(files["config.json"].read_bytes())
            self.tokenizer = json.loads(self.tokenizer_file.read_bytes())
            self.tokenizer_config = json.loads(files["tokenizer_config.json"].read_bytes())
            _require_plain(self.config)
            self.pre_tokenizer = _pre_tokenizer(self.tokenizer, self.config["model_type"])
            self.template = _chat_template(self.tokenizer_config, files.get("chat_template.jinja"))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise _unconvertible(f"its settings are malformed ({error!r})") from error


def convert(
    checkpoint: Checkpoint, shards: Sequence[Path], target: Path, progress: Progress
) -> None:
    # Tensors wait in a temporary file, so that memory holds one at a time.
    writer = gguf.GGUFWriter(target, checkpoint.config["model_type"], use_temp_file=True)
    try:
        _add_shape(writer, checkpoint)
        _add_tokenizer(writer, checkpoint)
        _add_weights(writer, checkpoint.config, shards, progress)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise _unconvertible(f"its files are malformed ({error!r})") from error
    finally:
        writer.close()
        if writer.temp_file:
            writer.temp_file.close()


def _require_plain(config: dict[str, Any]) -> None:
    if config.get("model_type") not in _ARCHITECTURES:
        raise _unconvertible(f"its architecture is {config.get('model_type')}, not llama or qwen2")
    if config.get("use_sliding_window"):
        raise _unconvertible("its attention has a sliding window")
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise _unconvertible("it scales its rotary embedding")
    if config.get("quantization_config"):
        raise _unconvertible("its weights are already quantised")


def _pre_tokenizer(tokenizer: dict[str, Any], architecture: str) -> str:
    """llama.cpp's name for the way that text splits into words: a guess, verified afterwards."""
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    names = {
        ("Digits", "ByteLevel"): "smollm",
        ("Split", "ByteLevel"): "qwen2" if architecture == "qwen2" else "llama-bpe",
        ("ByteLevel",): "gpt-2",
    }
    if tokenizer["model"]["type"] != "BPE" or steps not in names:
        raise _unconvertible("its tokenizer is not a byte-level BPE of a known kind")
    return names[steps]


def _chat_template(tokenizer_config: dict[str, Any], file: Path | None) -> str:
    template = file.read_text("utf-8") if file else tokenizer_config.get("chat_template")
    if isinstance(template, list):
        template = {entry["name"]: entry["template"] for entry in template}.get("default")
    if not isinstance(template, str):
        raise ModelFileError("This model has no chat template. Choose its instruct version.")
    return template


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
    writer.add_rope_freq_base(
        float((config.get("rope_parameters") or config).get("rope_theta", 10_000))
    )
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
    writer.add_chat_template(checkpoint.template)
    for key, add in ("bos_token", writer.add_bos_token_id), ("eos_token", writer.add_eos_token_id):
        if named := settings.get(key):
            add(texts.index(named["content"] if isinstance(named, dict) else named))


def _add_weights(
    writer: gguf.GGUFWriter, config: dict[str, Any], shards: Sequence[Path], progress: Progress
) -> None:
    architecture = config["model_type"]
    names = gguf.get_tensor_name_map(_ARCHITECTURES[architecture], config["num_hidden_layers"])
    heads = config["num_attention_heads"]
    done, total = 0, sum(shard.stat().st_size for shard in shards)
    for shard in shards:
        with safe_open(shard, framework="numpy") as tensors:
            for key in tensors.offset_keys():
                if key.endswith(".inv_freq"):  # derived, not learnt
                    continue
                name = names.get_name(key, try_suffixes=(".weight", ".bias"))
                if name is None:
                    raise _unconvertible(f"the tensor {key} is no part of a {architecture} model")
                weights = tensors.get_tensor(key)
                if architecture == "llama" and ".attn_q." in name:
                    weights = _interleave(weights, heads)
                elif architecture == "llama" and ".attn_k." in name:
                    weights = _interleave(weights, config.get("num_key_value_heads") or heads)
                add_quantised(writer, name, weights)
                done += weights.nbytes
                progress("Converting", done, total)
    progress("Converting", total, total)


def _interleave(weights: NDArray[Any], heads: int) -> NDArray[Any]:
    """Transformers rotates row i of a head with row i + half; llama.cpp's Llama, neighbours."""
    halves = weights.reshape(heads, 2, -1, *weights.shape[1:])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def add_quantised(writer: gguf.GGUFWriter, name: str, weights: NDArray[Any]) -> None:
    block_size, _ = gguf.GGML_QUANT_SIZES[_Q8_0]
    if weights.ndim == 2 and weights.shape[1] % block_size == 0:
        # The library widens a few rows at a time, so no float32 copy of the whole is made.
        writer.add_tensor(name, gguf.quantize(weights, _Q8_0), raw_dtype=_Q8_0)
    else:
        writer.add_tensor(name, weights.astype(np.float32))


def verify(converted: Path, tokenizer_file: Path) -> None:
    """Check that the result reads text as the original does, and still makes sense."""
    original = _original_tokenizer(tokenizer_file)
    settings = RunSettings(context_window=512)
    with closing(Model(converted, settings)) as model:
        for text in _SAMPLES:
            expected = original.encode(text, add_special_tokens=False).ids
            if list(model.vocabulary.encode(text)) != list(expected):
                raise _unconvertible(f"the converted tokenizer disagrees on {text!r}")
        with closing(Relay(model, settings, Interruption())) as relay:
            prompt = model.prompts.encode([PromptMessage("user", _QUESTION)]).tokens
            relay.evaluate(prompt)
            decode, answer = model.vocabulary.decoder(), ""
            for token in relay.generate(_MAX_TOKENS, Sampling(temperature=0)):
                answer += decode(token)
                if _ANSWER in answer:
                    return
    raise _unconvertible(f"asked {_QUESTION!r}, the result answers {answer!r}")


def _original_tokenizer(file: Path) -> Any:
    try:
        tokenizer: Any = Tokenizer.from_file(str(file))
        # tokenizers 1.0 encodes only once compiled; earlier versions have no such step.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # the library raises nothing more specific
        raise _unconvertible(f"its tokenizer.json is malformed ({error})") from error


def _unconvertible(cause: str) -> ModelFileError:
    return ModelFileError(
        f"This model cannot be converted: {cause}. Choose a GGUF repository of it instead."
    )
