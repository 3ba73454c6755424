"""Backends that reach a model over HTTP: providers' own APIs, and a Satchel server's proxy."""

from satchel_models.remote.presets import provider_backend
from satchel_models.remote.proxy import ProxyBackend

__all__ = ["ProxyBackend", "provider_backend"]
