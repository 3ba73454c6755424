"""What the memory's verbs return."""

from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from typing import Any, Literal

from satchel.base.times import to_millis

FactState = Literal["open", "closed", "conflict", "forgotten"]


@dataclass(frozen=True, slots=True)
class Fact:
    id: int  # the N of fN: stable on this device, and never used again
    uid: str  # the same on every device
    text: str
    entity: str | None
    tags: list[str]
    metadata: dict[str, str]
    recorded_at: datetime
    valid_from: datetime
    valid_to: datetime | None
    state: FactState  # "conflict": a revision that lost to one made at the same time elsewhere
    revises: int | None
    conflicts: list[int]  # the other revisions in such a conflict
    local_only: bool
    score: float | None = None  # in a recall, or among similar facts


@dataclass(frozen=True, slots=True)
class Edge:
    """One version of a relation between two entities."""

    src: str
    rel: str
    dst: str
    valid_from: datetime
    valid_to: datetime | None
    provenance: int | None  # the fact that brought it, until that is forgotten
    local_only: bool


@dataclass(frozen=True, slots=True)
class Remembered:
    id: int
    uid: str
    similar: list[Fact]  # live facts that this one may repeat or contradict


@dataclass(frozen=True, slots=True)
class Recalled:
    facts: list[Fact]
    edges: list[Edge]
    rendered: str  # for a prompt; holds as many of them as the token budget allows
    truncated: bool  # whether the budget left something out of `rendered`


@dataclass(frozen=True, slots=True)
class Imported:
    facts: int
    edges: int
    skipped: int  # already there


@dataclass(frozen=True, slots=True)
class Maintained:
    mode: str
    purged: int
    reindexed: int
    hnsw_added: int
    bytes_before: int
    bytes_after: int


@dataclass(frozen=True, slots=True)
class Stats:
    store_id: str
    db: str
    facts: int  # open ones
    closed: int
    conflicts: int
    forgotten: int  # and not yet purged
    entities: int
    edges: int  # open ones
    edge_versions: int
    vectors: int
    vectors_pending: int
    hnsw_indexed: int


@dataclass(frozen=True, slots=True)
class Listing:
    """One named memory."""

    db: str
    description: str
    tags: list[str]
    owner: str | None
    facts: int


def to_wire(value: object) -> Any:
    """A result as JSON values, with times in Unix milliseconds."""
    if is_dataclass(value):
        return {field.name: to_wire(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, list):
        return [to_wire(each) for each in value]
    return to_millis(value) if isinstance(value, datetime) else value
