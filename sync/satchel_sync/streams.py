"""Naming streams. Besides its own, an account can have streams that it shares with readers.

With each reader of such a stream, its owner has two private ones: `up` and `down`.
"""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

OWN_STREAM = "own"

_SHARED = re.compile(r"([^/\x00-\x1f]{1,800})/([^\x00-\x1f]{1,256})")
_PRIVATE = re.compile(r"/(up|down)/([^/\x00-\x1f]{1,800})/(.+)")


class Private(NamedTuple):
    """A stream that goes up from one reader of a shared stream to its owner, or down to them."""

    way: Literal["up", "down"]
    shared: str
    reader: str

    @property
    def name(self) -> str:
        """It starts with a slash, so no version takes it for a shared stream."""
        return f"/{self.way}/{shared_stream(self.reader, self.shared)}"

    @property
    def owner(self) -> str:
        return owner_of(self.shared)

    @property
    def writer(self) -> str:
        return self.reader if self.way == "up" else self.owner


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


def owner_of(shared: str) -> str:
    return unquote(shared.partition("/")[0])


def is_owner(account: str, stream: str) -> bool:
    parts = split_stream(stream)
    return parts is not None and parts[0] == account


def private_streams(shared: str, reader: str) -> tuple[Private, Private]:
    return Private("up", shared, reader), Private("down", shared, reader)


def split_private(stream: str) -> Private | None:
    if (match := _PRIVATE.fullmatch(stream)) and split_stream(match[3]):
        private = Private("up" if match[1] == "up" else "down", match[3], unquote(match[2]))
        if private.name == stream:
            return private
    return None
