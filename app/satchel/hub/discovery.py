"""Finding a hub. mDNS only suggests addresses: a hub is known by the certificate that it shows."""

import queue
import ssl
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from satchel.hub.addresses import hub_url
from satchel.hub.card import HubCard

SERVICE = "_satchel._tcp.local."
MAX_SERVICES = 64  # that one search looks into
MAX_ADDRESSES = 8  # of one service


def hub_at(url: str, seconds: float) -> HubCard | None:
    """Whatever answers at an address, with the certificate that it shows. It is sent nothing."""
    parts = urlsplit(url)
    try:
        address = str(parts.hostname), parts.port or 443
        return HubCard(ssl.get_server_certificate(address, timeout=seconds), url)
    except (OSError, ValueError):
        return None


def announced_hubs(seconds: float) -> Generator[HubCard]:
    """Each address that is announced and answers, as soon as it has. Close it to stop early."""
    found = queue.SimpleQueue[HubCard]()
    deadline = time.monotonic() + seconds

    def visit(url: str) -> None:
        if card := hub_at(url, seconds):
            found.put(card)

    with _browsing(lambda url: _aside(visit, url), seconds), suppress(queue.Empty):
        while True:
            yield found.get(timeout=max(0, deadline - time.monotonic()))


@contextmanager
def _browsing(suggest: Callable[[str], None], seconds: float) -> Iterator[None]:
    from zeroconf import DNSQuestionType, Error, ServiceBrowser, Zeroconf

    # Processes on one computer share the port, and only a multicast answer reaches them all.
    asking = DNSQuestionType.QM
    names: set[str] = set()

    def resolve(name: str) -> None:
        with suppress(Error, RuntimeError, CancelledError):  # the search has ended meanwhile
            info = zeroconf.get_service_info(SERVICE, name, int(seconds * 1000), asking)
            for host in info.parsed_addresses()[:MAX_ADDRESSES] if info else ():
                if info and info.port and not ip_address(host).is_loopback:
                    suggest(hub_url(host, info.port))

    def hear(name: str, **_: object) -> None:
        if name not in names and len(names) < MAX_SERVICES:
            names.add(name)
            _aside(resolve, name)

    try:
        zeroconf = Zeroconf()
    except (OSError, RuntimeError):  # there is no network to ask
        yield
        return
    with zeroconf, ServiceBrowser(zeroconf, SERVICE, [hear], question_type=asking):
        yield


def _aside(work: Callable[[str], None], subject: str) -> None:
    """So that an address which is silent holds up no other."""
    threading.Thread(target=work, args=[subject], name="satchel-search", daemon=True).start()
