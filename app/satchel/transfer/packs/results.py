"""What making, answering and opening packs report."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class Packed:
    path: Path
    account: str
    changes: int  # the ops that the server is not yet known to hold
    size: int  # in bytes


@dataclass(frozen=True, slots=True, kw_only=True)
class Unpacked:
    account: str
    kit: bool
    received: int  # ops, with those of this device that the server has taken
    pending: int  # ops that wait for the next pack
    parked: int
    courses: list[str]  # all that the account now has, as TEACHER/TOPIC
    models: list[str]  # that were installed
    notice: str | None  # why nothing changed, or why another pack is needed


@dataclass(frozen=True, slots=True, kw_only=True)
class Kit:
    path: Path
    account: str
    new_account: bool
    code: str = field(repr=False)
    courses: list[str]
    models: list[str]
    size: int
    notice: str | None  # what it lacks, or what may be a slip


@dataclass(frozen=True, slots=True, kw_only=True)
class AnsweredPack:
    pack: Path
    path: Path  # of its answer
    account: str
    accepted: int  # ops that were new to the server
    repeated: int
    rejected: int
    notice: str | None


@dataclass(frozen=True, slots=True)
class UnansweredPack:
    pack: Path
    reason: str


@dataclass(frozen=True, slots=True)
class AnswerReport:
    answered: list[AnsweredPack] = field(default_factory=list)
    refused: list[UnansweredPack] = field(default_factory=list)
    skipped: list[UnansweredPack] = field(default_factory=list)  # a folder's other files
