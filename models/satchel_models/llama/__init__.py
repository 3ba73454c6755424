"""Runs a GGUF model in this process, through llama.cpp."""

from satchel_models.llama.backend import LlamaBackend
from satchel_models.llama.saved import erase_saved

__all__ = ["LlamaBackend", "erase_saved"]
