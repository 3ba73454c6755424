"""Which addresses a token may be sent to."""

import ipaddress
from urllib.parse import urlsplit

from satchel.errors import InvalidInput

MAX_URL_CHARS = 2048


def check_server_url(url: object, *, allow_http: bool) -> str:
    """The URL in one spelling, so that it can be compared."""
    problem = InvalidInput(
        "The server's URL must look like https://chat.example.org or http://127.0.0.1:8700, "
        f"with no password or query, in at most {MAX_URL_CHARS:,} characters."
    )
    if not isinstance(url, str) or len(url) > MAX_URL_CHARS or not url.strip().isprintable():
        raise problem
    try:
        parts = urlsplit(url.strip())
        host, _ = parts.hostname, parts.port
    except ValueError:
        raise problem from None
    if parts.scheme not in ("http", "https") or not host or "@" in parts.netloc:
        raise problem
    if parts.query or parts.fragment or " " in url.strip():
        raise problem
    if parts.scheme == "http" and not allow_http and not _is_loopback(host):
        raise InvalidInput(
            f"Over plain HTTP, anyone on the way to {host} could read the token. Use https://, "
            "or pass --allow-http (allow_http=True) on a network that you trust."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
