"""What each kind of provider needs, beyond its wire format."""

import os
from dataclasses import replace
from pathlib import Path

from satchel_models.backend import Backend
from satchel_models.errors import Rejected
from satchel_models.remote import discovery
from satchel_models.remote.anthropic import AnthropicDialect
from satchel_models.remote.openai import OpenAIDialect
from satchel_models.remote.provider import Provider, ProviderBackend

_PRESETS = {
    "openai": Provider(
        OpenAIDialect(),
        "https://api.openai.com/v1",
        api_key_env="OPENAI_API_KEY",
        assumed_window=128_000,
    ),
    "anthropic": Provider(
        AnthropicDialect(),
        "https://api.anthropic.com/v1",
        api_key_env="ANTHROPIC_API_KEY",
        assumed_window=200_000,
        window_sources=(discovery.from_anthropic,),
    ),
    "gemini": Provider(
        OpenAIDialect(),
        "https://generativelanguage.googleapis.com/v1beta/openai",
        api_key_env="GEMINI_API_KEY",
        assumed_window=128_000,
        window_sources=(discovery.from_gemini,),
        page_key_header="x-goog-api-key",
    ),
    "ollama": Provider(
        OpenAIDialect(),
        "http://127.0.0.1:11434/v1",
        assumed_window=discovery.OLLAMA_DEFAULT_WINDOW,
        window_sources=(discovery.from_ollama,),
        truncates=True,
    ),
    "llama-server": Provider(
        OpenAIDialect(), "http://127.0.0.1:8080/v1", window_sources=(discovery.from_llama_server,)
    ),
    "vllm": Provider(OpenAIDialect(), "http://127.0.0.1:8000/v1"),
}
# Kind "openai" at another address may be any of the self-hosted servers.
_COMPATIBLE = Provider(
    OpenAIDialect(), "", window_sources=(discovery.from_llama_server, discovery.from_ollama)
)

PROVIDER_KINDS = tuple(_PRESETS)


def provider_backend(
    kind: str,
    *,
    model: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    context_window: int | None = None,
    learned_dir: Path | None = None,
) -> Backend:
    """A backend for one of `PROVIDER_KINDS`. Without `model`, the endpoint must serve only one."""
    return ProviderBackend(
        _provider(kind, base_url, api_key_env), model, context_window, learned_dir
    )


def lacks_key(kind: str, base_url: str | None, api_key_env: str | None) -> bool:
    """Whether such a backend takes its key from a variable that is not set."""
    variable = _provider(kind, base_url, api_key_env).api_key_env
    return bool(variable and not os.environ.get(variable))


def _provider(kind: str, base_url: str | None, api_key_env: str | None) -> Provider:
    if kind not in _PRESETS:
        raise Rejected(f"Unknown backend kind {kind!r}. Use one of {', '.join(PROVIDER_KINDS)}.")
    provider = _PRESETS[kind]
    if base_url and (base_url := _with_version(kind, base_url)) != provider.base_url:
        # A provider's usual key goes to that provider only.
        template = _COMPATIBLE if kind == "openai" else provider
        provider = replace(template, base_url=base_url, api_key_env=None)
    if api_key_env:
        provider = replace(provider, api_key_env=api_key_env)
    return provider


def _with_version(kind: str, base_url: str) -> str:
    """These providers' own instructions give the address without its `/v1`."""
    base_url = base_url.rstrip("/")
    if kind in ("openai", "gemini") or base_url.endswith("/v1"):
        return base_url
    return f"{base_url}/v1"
