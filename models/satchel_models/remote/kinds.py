"""From a kind of provider to its backend."""

from pathlib import Path

from satchel_models.backend import Backend
from satchel_models.remote.dialect import Effort
from satchel_models.remote.ollama_backend import OllamaBackend
from satchel_models.remote.presets import provider_of
from satchel_models.remote.provider import ProviderBackend


def provider_backend(
    kind: str,
    *,
    model: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    context_window: int | None = None,
    reasoning: Effort | None = None,
    first_token_timeout: float = 120,
    learned_dir: Path | None = None,
) -> Backend:
    """A backend for one of `PROVIDER_KINDS`. Without `model`, the endpoint must serve only one."""
    provider = provider_of(kind, base_url, api_key_env)
    backend = OllamaBackend if kind == "ollama" else ProviderBackend
    return backend(provider, model, context_window, reasoning, first_token_timeout, learned_dir)
