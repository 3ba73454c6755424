"""Declaring a kind of op: its name, the model of its payload, and what applies it.

Payloads are part of the sync wire format. Keys from a newer version are ignored.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple, TypeVar

from pydantic import AfterValidator, Field, TypeAdapter
from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_name
from satchel_sync import OWN_STREAM

if TYPE_CHECKING:
    from satchel.store.store import Store, Transaction

MAX_PAYLOAD_BYTES = 15 << 20  # as ASCII JSON; under the server's limit for one op

P = TypeVar("P")


def _text(value: object) -> object:
    if not isinstance(value, str):
        raise ValueError("must be a string")
    return value


Name = Annotated[str, AfterValidator(lambda name: check_name("name", name))]
Id = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
Count = Annotated[int, Field(ge=0, lt=1 << 40)]
Micros = Annotated[int, Field(ge=-62_135_596_800_000_000, lt=253_402_300_800_000_000)]
Text = Annotated[Any, AfterValidator(_text)]  # pydantic's own str refuses half an emoji


class OpKind(Generic[P]):
    def __init__(
        self, name: str, model: type[P], apply: Callable[[Transaction, Sequence[ParsedOp[P]]], None]
    ) -> None:
        self.name = name
        self.model = model
        self.apply = apply

    @cached_property
    def adapter(self) -> TypeAdapter[P]:
        return TypeAdapter(self.model)


class NewOp(NamedTuple, Generic[P]):
    """What `Transaction.record` takes. Erasing its scope erases it."""

    kind: OpKind[P]
    scope: str
    payload: P
    local_only: bool = False  # applied like any other, and never put in the outbox
    stream: str = OWN_STREAM  # an op for a stream that this account shares is not applied here


class ParsedOp(NamedTuple, Generic[P]):
    """What an applier gets: each op once, in any order, and never from an erased scope."""

    id: str
    scope: str
    counter: int
    payload: P
    position: int  # of the op in `sync_ops`, where its payload stays until it is erased
    local_only: bool = False
    pulled: bool = False
    namespace: str | None = None  # set where it came on a stream of another account's

    @property
    def rank(self) -> str:
        """(Lamport counter, op id) as text that sorts the same way. The highest wins."""
        return f"{self.counter:020d}:{self.id}"


class Chore(NamedTuple):
    """What an applier leaves for after the commit, because it takes too long for one transaction.

    The applier notes it in rows of its own, and sets `Transaction.has_chores`. One thread on the
    store at a time runs `steps`, which yields between transactions and may be cut off at any one.
    """

    is_due: Callable[[Connection], bool]
    steps: Callable[[Store], Iterator[None]]


@dataclass
class Applier:
    """The kinds of op that fill some tables, and how a scope is erased from those.

    With `namespace`, another account's stream may hold these kinds. It gives that stream's key,
    which the store puts before its ids and scopes, so that they can name nothing else.
    """

    erase: Callable[[Transaction, Sequence[str]], None]
    namespace: Callable[[str], str] | None = None
    private: bool = False  # its kinds come on private streams, which take no others
    urgent: bool = False  # typed by the user, so it is synced before the rest
    copies_text: bool = True  # into rows that SQLite may move, so erasing needs a rebuild
    chore: Chore | None = None
    kinds: list[OpKind[Any]] = field(default_factory=list)

    def declare(
        self, name: str, model: type[P], apply: Callable[[Transaction, Sequence[ParsedOp[P]]], None]
    ) -> OpKind[P]:
        self.kinds.append(kind := OpKind(name, model, apply))
        return kind


def encode(payload: object) -> str:
    text = json.dumps(payload, separators=(",", ":"))
    if len(text) > MAX_PAYLOAD_BYTES:
        raise InvalidInput(
            f"This takes {len(text):,} bytes as JSON; the limit is {MAX_PAYLOAD_BYTES:,}. Split it."
        )
    return text
