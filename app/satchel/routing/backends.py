"""From settings to backends, and from their errors to Satchel's."""

from collections.abc import Iterable
from pathlib import Path

from satchel.base.errors import BackendError, BackendErrorCode
from satchel.base.keys import StoreKey
from satchel.base.places import models_dir
from satchel.base.settings import PROXY, Config, LlamaSettings
from satchel_models import errors
from satchel_models.backend import Backend, Caching
from satchel_models.files import ModelFiles
from satchel_models.llama import LlamaBackend, erase_saved
from satchel_sync import Remote

KV_FOLDER = "kv"
LEARNED_FOLDER = "learned"

_CODES: dict[type[errors.ModelError], BackendErrorCode] = {
    errors.Unavailable: "unavailable",
    errors.Unauthorized: "unauthorized",
    errors.BudgetSpent: "budget_spent",
    errors.ContextOverflow: "context_overflow",
    errors.ModelFileError: "model_file",
    errors.ModelError: "rejected",
}


def configured_backends(
    config: Config, cache_dir: Path, key: StoreKey | None = None, files: ModelFiles | None = None
) -> dict[str, Backend]:
    """The backends of `config.order`, in that order. The proxy comes with a sign-in instead."""
    names = (name for name in config.order if name != PROXY)
    return {name: configured_backend(config, name, cache_dir, key, files) for name in names}


def configured_backend(
    config: Config,
    name: str,
    cache_dir: Path,
    key: StoreKey | None = None,
    files: ModelFiles | None = None,
) -> Backend:
    settings = config.backend(name)
    if isinstance(settings, LlamaSettings):
        return LlamaBackend(
            settings.model,
            files or ModelFiles(models_dir()),
            context_window=settings.context_window,
            threads=settings.threads,
            gpu_layers=settings.gpu_layers,
            flash_attention=settings.flash_attention,
            thinking=settings.thinking,
            cache_dir=cache_dir / KV_FOLDER,
            cache_bytes=settings.cache_megabytes << 20,
            cache_key=key.subkey("kv") if key else None,
            learned_dir=cache_dir / LEARNED_FOLDER,
            standby=settings.standby,
            first_token_seconds=settings.first_token_seconds,
        )
    from satchel_models.remote import provider_backend

    try:
        return provider_backend(
            settings.kind,
            model=settings.model,
            base_url=settings.base_url,
            api_key_env=settings.api_key_env,
            context_window=settings.context_window,
            reasoning=settings.reasoning,
            first_token_timeout=settings.first_token_timeout,
            learned_dir=cache_dir / LEARNED_FOLDER,
        )
    except errors.ModelError as error:
        raise backend_error(error, name) from None


def proxy_backend(remote: Remote, cache_dir: Path) -> Backend:
    from satchel_models.remote import ProxyBackend

    return ProxyBackend(
        remote.url, remote.token, learned_dir=cache_dir / LEARNED_FOLDER, pinned=remote.tls
    )


def erase_cache(backends: Iterable[Backend], cache_dir: Path, scope: str) -> None:
    """From memory and disk, also where it was saved under settings that are no longer in use."""
    for backend in backends:
        if isinstance(backend, Caching):
            backend.forget(scope)
    erase_saved(cache_dir / KV_FOLDER, scope)


def backend_error(error: errors.ModelError, backend: str | None = None) -> BackendError:
    """The one place that translates the model package's errors."""
    code = next(code for kind, code in _CODES.items() if isinstance(error, kind))
    named = backend is not None and code != "context_overflow"  # whose prefix must stay first
    return BackendError(f"{backend}: {error}" if named else str(error), code=code, backend=backend)
