"""Naming a server and an account on it."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

_TIMEOUT_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class Remote:
    """Where to sync. `token` is called for every request, and again after a 401."""

    url: str
    account: str
    token: Callable[[], str] = field(repr=False)
    timeout: float = _TIMEOUT_SECONDS  # of silence, after which the server counts as out of reach


@dataclass(frozen=True, slots=True)
class Identity:
    account: str
    server_id: str  # random for each server database, so it survives a change of URL


def whoami(url: str, token: str) -> Identity:
    """Ask a server whose token this is. Raises `Offline` or `TokenRefused`."""
    from satchel_sync.client import Client  # httpx loads only where there is a server

    with closing(Client(url, lambda: token, _TIMEOUT_SECONDS)) as client:
        answer = client.whoami()
    return Identity(answer.account, answer.server_id)
