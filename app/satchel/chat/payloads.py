"""What the chat's ops carry. These models are part of the sync wire format."""

from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from satchel.store.ops import Count, Id, Micros, Name, Text


class ReplyDetails(TypedDict, total=False):
    backend: Text
    prompt_tokens: Count
    completion_tokens: Count
    reasoning: Text
    chunk_ids: list[Text]
    fact_ids: list[Text]
    backends: list[Text]  # only where there were several
    breaks: list[Count]
    fallback: bool
    crashed: bool
    asked: Id
    grounded: bool


@with_config(ConfigDict(strict=True))
class SessionPayload(TypedDict):
    """Every op names its session, so that any one of them can arrive first."""

    session: Name
    at: Micros


class MessagePayload(SessionPayload):
    """A message, whose id is the op's. It becomes the active leaf unless it is `aside`."""

    role: Name
    depth: Count  # one more than its parent's payload has
    content: NotRequired[Text]
    parent: NotRequired[Id]
    status: NotRequired[Literal["complete", "truncated", "interrupted"]]
    extra: NotRequired[dict[Any, Any]]
    reply: NotRequired[ReplyDetails]
    aside: NotRequired[bool]
    follows: NotRequired[bool]  # it went on from the end of the thread
    beside: NotRequired[Id]  # it is a version of that message, which followed the same parent
    twin: NotRequired[Id]  # the same on every device that imports this message
    asks: NotRequired[bool]  # its device owes it a reply
    device: NotRequired[Text]


class LeafPayload(SessionPayload):
    leaf: Id | None
    onward: NotRequired[bool]  # whether it was the end of its branch, so that more may follow


class LookPayload(SessionPayload):
    """This device opened another version. It never syncs."""

    leaf: Id
    left: Id | None


class FieldPayload(SessionPayload):
    key: Name
    value: Any


@with_config(ConfigDict(strict=True))
class SeenPayload(TypedDict):
    """Precedes a session's tombstone: its writer had these ops, and each message's origins."""

    ends: list[Id]
