"""Telling the network where the hub is, and again whenever that changes."""

import logging
import secrets
import time
from collections.abc import Callable
from ipaddress import ip_address
from typing import TYPE_CHECKING

from satchel.base.workers import Worker
from satchel.hub.addresses import hub_url, own_addresses
from satchel.hub.discovery import SERVICE

if TYPE_CHECKING:
    from zeroconf import Zeroconf

LOOK_SECONDS = 3.0
_SLEPT_SECONDS = 30.0

log = logging.getLogger(__name__)


class Announcer:
    """A hub that listens on loopback, or has no network, announces nothing."""

    def __init__(self, bound: str, port: int, on_move: Callable[[str], None]) -> None:
        self._bound = bound
        self._port = port
        self._on_move = on_move
        self._announced: list[str] = []
        self._zeroconf: Zeroconf | None = None
        self._warned = False
        self._looked_at = 0.0
        self._worker = Worker("announcer", self._look)
        self.url = self._url(own_addresses(bound))

    def start(self) -> None:
        if not ip_address(self._bound).is_loopback:
            self._worker.wake()

    def close(self) -> None:
        self._worker.close()
        self._withdraw()

    def _url(self, addresses: list[str]) -> str:
        itself = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._bound, self._bound)
        return hub_url(addresses[0] if addresses else itself, self._port)

    def _look(self) -> float:
        addresses = own_addresses(self._bound)
        # A laptop that has slept may have its address back, but have left the multicast group.
        slept, self._looked_at = time.time() - self._looked_at > _SLEPT_SECONDS, time.time()
        if slept or addresses != self._announced:
            self._withdraw()
            if addresses:
                self._announce(addresses)
        if (url := self._url(addresses)) != self.url:
            self._on_move(url)
            self.url = url
        return LOOK_SECONDS

    def _announce(self, addresses: list[str]) -> None:
        from zeroconf import Error, InterfaceChoice, ServiceInfo, Zeroconf

        # A new name each time: nobody can take it first, and no cache holds an old address for it.
        name = f"satchel-{secrets.token_hex(6)}"
        service = ServiceInfo(
            SERVICE,
            f"{name}.{SERVICE}",
            self._port,
            parsed_addresses=addresses,
            server=f"{name}.local.",
        )
        try:
            self._zeroconf = Zeroconf(InterfaceChoice.All if ":" in self._bound else addresses)
            self._zeroconf.register_service(service, cooperating_responders=True)
        except (OSError, RuntimeError, Error) as error:
            if not self._warned:
                log.warning("Cannot announce the hub (%s). Devices can join with --url.", error)
            self._warned = True
        else:
            self._announced, self._warned = addresses, False

    def _withdraw(self) -> None:
        zeroconf, self._zeroconf, self._announced = self._zeroconf, None, []
        if zeroconf:
            zeroconf.close()
