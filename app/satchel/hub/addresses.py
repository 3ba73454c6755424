"""Where a hub is: this computer's addresses, and an address as a person gives it."""

import socket
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from satchel.base.accounts import check_server_url, is_loopback
from satchel.base.errors import InvalidInput

DEFAULT_PORT = 8700
EVERYWHERE = "0.0.0.0"

_MDNS_GROUP = ("224.0.0.251", 5353)


def hub_url(host: str, port: int) -> str:
    return f"https://{f'[{host}]' if ':' in host else host}:{port}"


def check_hub_url(typed: object) -> str:
    """A hub speaks only HTTPS, so that may be left out, and with it the usual port."""
    text = typed.strip() if isinstance(typed, str) else ""
    scheme, _, place = text.rpartition("://")
    try:
        if scheme.lower() in ("", "http", "https"):
            parts = urlsplit(check_server_url(f"https://{place}", allow_http=False))
            port = parts.port or (443 if scheme.lower() == "https" else DEFAULT_PORT)
            return hub_url(str(parts.hostname), port)
    except InvalidInput:
        pass
    raise InvalidInput(
        f"A hub's address looks like https://192.168.1.20:{DEFAULT_PORT}. "
        "`satchel hub` prints it on the teacher's laptop."
    )


def is_on_this_computer(url: str) -> bool:
    return is_loopback(urlsplit(url).hostname or "")


def own_addresses(bound: str) -> list[str]:
    """Those at which others can reach a listener, the likeliest first. Empty with no network."""
    listening = ip_address(bound)
    if not listening.is_unspecified:
        return [] if listening.is_loopback else [bound]
    import ifaddr

    every = {
        ip_address(each.ip if isinstance(each.ip, str) else each.ip[0])
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
    }
    usable = [
        each
        for each in every
        if each.version == listening.version and not each.is_loopback
        if not (each.version == 6 and each.is_link_local)  # it means nothing without an interface
    ]
    routed = _routed_address()
    # Wi-Fi routers give out 192.168.x.x, and the bridges of virtual machines mostly do not.
    usable.sort(
        key=lambda a: (str(a) != routed, a.is_link_local, not str(a).startswith("192.168."), a)
    )
    return list(map(str, usable))


def _routed_address() -> str | None:
    """The one that the system would send from. Connecting a datagram socket sends nothing."""
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(_MDNS_GROUP)
        return str(probe.getsockname()[0])
    return None
