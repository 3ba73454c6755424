"""The kinds of op that a chat makes. Their payloads are part of the sync wire format."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from satchel.base.limits import check_name
from satchel_sync import Op

log = logging.getLogger(__name__)

Bodies = Mapping[str, TypeAdapter[Any]]  # the shape of each kind's payload

MESSAGE = "message/1"
LEAF = "leaf/1"
FIELD = "field/1"

# A message deeper than this names its ancestor at depth HEAD_MESSAGES - 1, so that the first
# exchange of a long thread is found without walking it.
HEAD_MESSAGES = 16


def _text(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError("must be a string")
    return value


Name = Annotated[str, AfterValidator(lambda name: check_name("name", name))]
Id = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
Count = Annotated[int, Field(ge=0, lt=1 << 40)]
Micros = Annotated[int, Field(ge=-62_135_596_800_000_000, lt=253_402_300_800_000_000)]
Text = Annotated[Any, AfterValidator(_text)]  # pydantic's own str refuses half an emoji


class ReplyDetails(TypedDict, total=False):
    backend: Text
    prompt_tokens: Count
    completion_tokens: Count
    reasoning: Text
    chunk_ids: list[Text]
    fact_ids: list[Text]


@with_config(ConfigDict(strict=True))
class Body(TypedDict):
    """Every op names its session, so that any one of them can arrive first."""

    session: Name
    at: Micros


class MessageBody(Body):
    """A message, whose id is the op's. It becomes the active leaf unless it is `aside`."""

    role: Name
    depth: Count
    content: NotRequired[Text]
    parent: NotRequired[Id]
    head: NotRequired[Id]
    status: NotRequired[Literal["complete", "truncated", "interrupted"]]
    extra: NotRequired[dict[Any, Any]]
    reply: NotRequired[ReplyDetails]
    aside: NotRequired[bool]


class LeafBody(Body):
    leaf: Id | None


class FieldBody(Body):
    key: Name
    value: Any


BODIES: Bodies = {
    MESSAGE: TypeAdapter(MessageBody),
    LEAF: TypeAdapter(LeafBody),
    FIELD: TypeAdapter(FieldBody),
}


def readable(ops: Sequence[Op], bodies: Bodies) -> Iterator[tuple[Op, Any]]:
    """Each op with its checked payload. Keys from a newer version are ignored."""
    for op in ops:
        try:
            body = bodies[op.kind].validate_python(json.loads(op.payload))
        except (ValueError, RecursionError):
            log.warning("Skipped the damaged op %s of kind %s", op.id, op.kind)
        else:
            yield op, body


def rank(op: Op) -> str:
    """(Lamport counter, op id) as text that sorts the same way."""
    return f"{op.counter:020d}:{op.id}"
