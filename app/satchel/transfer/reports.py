"""What importing, exporting and diagnosing hand out."""

from dataclasses import dataclass, field
from typing import Literal

Check = Literal["config", "store", "models", "backends", "server"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Skipped:
    file: str
    name: str  # the conversation's id, or else its place in the file
    title: str | None
    reason: str


@dataclass(slots=True, kw_only=True)
class ImportReport:
    added: int = 0  # sessions that are new here
    updated: int = 0  # sessions that gained something
    unchanged: int = 0
    messages: int = 0  # this and the next three count only what is new here
    topics: int = 0
    attempts: int = 0
    facts: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)  # why a file was not read to its end


@dataclass(slots=True, kw_only=True)
class ExportReport:
    sessions: int = 0
    messages: int = 0
    topics: int = 0
    attempts: int = 0
    facts: int = 0


@dataclass(frozen=True, slots=True)
class Finding:
    check: Check
    status: Literal["ok", "warning", "error"]
    message: str
    fix: str | None = None  # None only where the status is "ok"
