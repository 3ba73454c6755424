"""Naming a server and an account on it."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ssl import SSLContext

_TIMEOUT_SECONDS = 10.0
_NO_CHECK_TIME = 0x200000  # an OpenSSL flag for which `ssl` has no name


@dataclass(frozen=True, slots=True)
class Remote:
    """Where to sync. `token` is called for every request, and again after a 401."""

    url: str
    account: str
    token: Callable[[], str] = field(repr=False)
    timeout: float = _TIMEOUT_SECONDS  # of silence, after which the server counts as out of reach
    certificate: str | None = field(default=None, repr=False)  # as PEM: the only one to trust
    # Looks for the server elsewhere. True means that the syncer has been connected to it there.
    seek: Callable[[], bool] | None = field(default=None, repr=False)

    @property
    def tls(self) -> "SSLContext | None":
        """None where the system's authorities decide. A pinned server is reached with no proxy."""
        return trusting(self.certificate) if self.certificate else None


@dataclass(frozen=True, slots=True)
class Identity:
    account: str
    server_id: str  # random for each server database, so it survives a change of URL

    @property
    def database(self) -> str:
        """Once a name has been removed, its id also has a dot and a further random part."""
        return self.server_id.partition(".")[0]

    def succeeds(self, earlier: "Identity") -> bool:
        """Whether this account only has the name of one that the same server has removed."""
        wiped = self.server_id == self.database != earlier.database
        return self.account == earlier.account and self.server_id != earlier.server_id and not wiped


@lru_cache(maxsize=16)
def trusting(certificate: str) -> "SSLContext":
    """Accepts this one certificate, whatever the host is called and the clock says."""
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= _NO_CHECK_TIME
    context.load_verify_locations(cadata=certificate)
    return context


def whoami(url: str, token: str, certificate: str | None = None) -> Identity:
    """Ask a server whose token this is. Raises `Offline` or `TokenRefused`."""
    from satchel_sync.client import Client  # httpx loads only where there is a server

    tls = trusting(certificate) if certificate else None
    with closing(Client(url, lambda: token, _TIMEOUT_SECONDS, tls)) as client:
        answer = client.whoami()
    return Identity(answer.account, answer.server_id)
