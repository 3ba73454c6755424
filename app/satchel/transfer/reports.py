"""What importing, exporting and diagnosing hand out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

Check = Literal["config", "store", "models", "backends", "server"]
Omission = Literal[
    "pictures",
    "recordings",
    "files",
    "tool_calls",
    "tool_results",
    "tool_definitions",
    "reasoning",
    "instructions",
    "citations",
    "widgets",
    "canvas_edits",
    "artifacts",
    "formulas",
    "unknown_content",
    "other_files",
]
Omissions = Counter[Omission]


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
    left_out: dict[Omission, int] = field(default_factory=dict)  # of all that was read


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
