"""The kinds of provider, one row each. Settings import this, so it must not import httpx."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from satchel_models.errors import Rejected
from satchel_models.remote import discovery
from satchel_models.remote.anthropic import AnthropicDialect
from satchel_models.remote.dialect import Dialect, Effort
from satchel_models.remote.ollama import OllamaCompatibleDialect
from satchel_models.remote.openai import (
    GeminiDialect,
    LlamaServerDialect,
    OpenAIDialect,
    VllmDialect,
)


@dataclass(frozen=True, slots=True)
class Provider:
    base_url: str
    dialect: Callable[[Effort | None], Dialect] = OpenAIDialect
    api_key_env: str | None = None
    assumed_window: int = 32_768  # generous, since a refusal corrects it and silence would not
    window_sources: tuple[discovery.WindowSource, ...] = ()
    page_key_header: str | None = None  # where those sources want the key, if not as for chat
    may_be_llama_server: bool = False  # which ignores some controls without saying so
    version_path: str = "/v1"  # added to an address that lacks it, as providers' guides often do
    continues: bool = False  # goes on from a last message of the assistant's
    continuing_flags: Mapping[str, bool] = field(default_factory=dict)  # if it has to be told to
    echoes: bool = False  # some versions send that message back first


_PRESETS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        api_key_env="OPENAI_API_KEY",
        assumed_window=128_000,
        version_path="",
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        AnthropicDialect,
        api_key_env="ANTHROPIC_API_KEY",
        assumed_window=200_000,
        window_sources=(discovery.from_anthropic,),
        continues=True,
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        GeminiDialect,
        api_key_env="GEMINI_API_KEY",
        assumed_window=128_000,
        window_sources=(discovery.from_gemini,),
        page_key_header="x-goog-api-key",
        version_path="",
    ),
    "ollama": Provider("http://127.0.0.1:11434/v1", OllamaCompatibleDialect, continues=True),
    "llama-server": Provider(
        "http://127.0.0.1:8080/v1",
        LlamaServerDialect,
        may_be_llama_server=True,
        window_sources=(discovery.from_llama_server,),
        continues=True,
        echoes=True,
    ),
    "vllm": Provider(
        "http://127.0.0.1:8000/v1",
        VllmDialect,
        continues=True,
        continuing_flags={"continue_final_message": True, "add_generation_prompt": False},
    ),
}
# Kind "openai" at another address may be any of the self-hosted servers.
_COMPATIBLE = Provider(
    "",
    window_sources=(discovery.from_llama_server, discovery.from_ollama),
    may_be_llama_server=True,
)

PROVIDER_KINDS = tuple(_PRESETS)


def lacks_key(kind: str, base_url: str | None, api_key_env: str | None) -> bool:
    """Whether such a backend takes its key from a variable that is not set."""
    variable = provider_of(kind, base_url, api_key_env).api_key_env
    return bool(variable and not os.environ.get(variable))


def provider_of(kind: str, base_url: str | None, api_key_env: str | None) -> Provider:
    if kind not in _PRESETS:
        raise Rejected(f"Unknown backend kind {kind!r}. Use one of {', '.join(PROVIDER_KINDS)}.")
    provider = _PRESETS[kind]
    version = provider.version_path
    url = (base_url or provider.base_url).rstrip("/").removesuffix(version) + version
    if url != provider.base_url:
        # A provider's usual key goes to that provider only.
        template = _COMPATIBLE if kind == "openai" else provider
        provider = replace(template, base_url=url, api_key_env=None)
    return replace(provider, api_key_env=api_key_env or provider.api_key_env)
