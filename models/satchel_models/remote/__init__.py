"""Backends that reach a model over HTTP: providers' own APIs, and a Satchel server's proxy."""

from satchel_models.remote.presets import PROVIDER_KINDS, provider_backend
from satchel_models.remote.proxy import ProxyBackend

__all__ = ["PROVIDER_KINDS", "ProxyBackend", "provider_backend"]
