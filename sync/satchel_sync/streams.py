"""Naming streams. Besides its own, an account can have streams that it shares with readers."""

import re
from urllib.parse import unquote

OWN_STREAM = "own"

_SHARED = re.compile(r"([^/\x00-\x1f]{1,800})/([^\x00-\x1f]{1,256})")


def shared_stream(owner: str, name: str) -> str:
    """The owner is part of the name, so nobody else can take it, not even on a wiped server."""
    return f"{owner.replace('%', '%25').replace('/', '%2F')}/{name}"


def split_stream(stream: str) -> tuple[str, str] | None:
    """The owner and the name of a shared stream, or None if this is not one."""
    if match := _SHARED.fullmatch(stream):
        owner, name = unquote(match[1]), match[2]
        if shared_stream(owner, name) == stream:
            return owner, name
    return None


def is_owner(account: str, stream: str) -> bool:
    parts = split_stream(stream)
    return parts is not None and parts[0] == account
