"""Reads a safetensors repository's settings and tokenizer, and refuses what cannot convert."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from satchel_models.errors import ModelFileError


def unconvertible(cause: str) -> ModelFileError:
    return ModelFileError(
        f"This model cannot be converted: {cause}. Choose a GGUF repository of it instead."
    )


@dataclass(frozen=True, slots=True)
class Checkpoint:
    config: dict[str, Any]
    tokenizer: dict[str, Any]
    tokenizer_config: dict[str, Any]
    tokenizer_file: Path
    pre_tokenizer: str  # llama.cpp's name for the way that text is split into words
    chat_template: str

    @classmethod
    def read(cls, files: Mapping[str, Path]) -> Self:
        try:
            config, tokenizer, tokenizer_config = (
                json.loads(files[f"{name}.json"].read_bytes())
                for name in ("config", "tokenizer", "tokenizer_config")
            )
            _require_plain_llama(config)
            return cls(
                config,
                tokenizer,
                tokenizer_config,
                files["tokenizer.json"],
                _pre_tokenizer(tokenizer),
                _chat_template(tokenizer_config, files.get("chat_template.jinja")),
            )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise unconvertible(f"its settings are malformed ({error!r})") from error

    @property
    def rope_theta(self) -> float:
        return float((self.config.get("rope_parameters") or self.config).get("rope_theta", 10_000))


def _require_plain_llama(config: dict[str, Any]) -> None:
    if config.get("model_type") != "llama":
        raise unconvertible(f"its architecture is {config.get('model_type')}, not llama")
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise unconvertible("it scales its rotary embedding")
    if config.get("quantization_config"):
        raise unconvertible("its weights are already quantised")


def _pre_tokenizer(tokenizer: dict[str, Any]) -> str:
    """A guess from the shape of the pipeline, which verification then puts to the test."""
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    names = {
        ("Digits", "ByteLevel"): "smollm",
        ("Split", "ByteLevel"): "llama-bpe",
        ("ByteLevel",): "gpt-2",
    }
    if tokenizer["model"]["type"] != "BPE" or steps not in names:
        raise unconvertible("its tokenizer is not a byte-level BPE of a known kind")
    return names[steps]


def _chat_template(tokenizer_config: dict[str, Any], file: Path | None) -> str:
    template = file.read_text("utf-8") if file else tokenizer_config.get("chat_template")
    if isinstance(template, list):
        template = {entry["name"]: entry["template"] for entry in template}.get("default")
    if not isinstance(template, str):
        raise ModelFileError("This model has no chat template. Choose its instruct version.")
    return template
