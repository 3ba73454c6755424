"""What the server files streams under."""

import hashlib

from satchel_sync.streams import OWN_STREAM


def own_stream(account: str) -> str:
    """The key of the stream that an account alone reads and writes."""
    return f"{OWN_STREAM}/{account}"


def shared_key(stream: str) -> str:
    return f"shared/{stream}"


def grants_key(account: str) -> str:
    """A stream without ops, whose end moves whenever the account's rights change."""
    return f"grants/{account}"


def removal_key(account: str) -> str:
    """A stream without ops, which marks a name that was removed and does not spell it out."""
    return f"removed/{hashlib.sha256(account.encode()).hexdigest()}"


def news_key(account: str) -> str:
    """Another without ops, whose end moves whenever the account's pairings change."""
    return f"news/{account}"


def key_of(account: str, stream: str) -> str:
    return own_stream(account) if stream == OWN_STREAM else shared_key(stream)
