"""HTTP calls to the signed-in server, other than those of sync and the proxy."""

import httpx

from satchel.base.accounts import is_loopback
from satchel_sync import Remote


def server_client(remote: Remote) -> httpx.Client:
    """With the address, the token and the trust that sync has. Take `remote` from `Seat.reach`."""
    direct = remote.certificate or is_loopback(httpx.URL(remote.url).host)
    token = remote.token().strip()
    return httpx.Client(
        base_url=remote.url,
        headers={"Authorization": f"Bearer {token}"} if token else {},
        verify=remote.tls or True,
        trust_env=not direct,  # or HTTPS_PROXY would capture it
        timeout=remote.timeout,
    )
