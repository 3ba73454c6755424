"""Backends that reach a model over HTTP: providers' own APIs, and a Satchel server's proxy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from satchel_models.remote.kinds import provider_backend
    from satchel_models.remote.proxy import ProxyBackend

__all__ = ["ProxyBackend", "provider_backend"]
_HOMES = {"ProxyBackend": "proxy", "provider_backend": "kinds"}


def __getattr__(name: str) -> object:
    """The backends load on demand, so that `presets` can be read without httpx."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
