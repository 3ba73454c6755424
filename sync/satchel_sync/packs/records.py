"""What packs hold: the wire's own messages, with what a connection would have kept in mind."""

from pydantic import BaseModel, Field

from satchel_sync.wire import Cursor, Exchange, Exchanged


class Outbound(BaseModel, frozen=True, defer_build=True):
    request: Exchange
    edition: int | None = None  # of the survey that the device had when it packed


class Inbound(BaseModel, frozen=True, defer_build=True):
    """Either an answer to a request that pushed nothing, or the rejections of one that did."""

    stream: str
    cursor: Cursor  # of that request
    answer: Exchanged | None = None
    rejections: dict[str, str] = Field(default_factory=dict)  # reasons by their ops' ids
    edition: int | None = None  # repeated from the pack
