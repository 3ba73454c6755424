"""A conversation on its way in, whatever its source, and how its tree is put in order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from satchel.base.errors import InvalidInput
from satchel.chat.payloads import ReplyDetails
from satchel.chat.records import MessageStatus


@dataclass(frozen=True, slots=True)
class Entry:
    key: str  # its id in the source
    parent: str | None
    plain: dict[str, Any]  # empty where the source does not show it
    created_at: datetime | None
    status: MessageStatus = "complete"
    reply: ReplyDetails | None = None
    device: str | None = None
    former: dict[str, Any] | None = None  # what release 0.1.0 made of it, if that was less


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation:
    id: str
    entries: list[Entry]  # parents first
    leaf: str | None
    fields: dict[str, Any] = field(default_factory=dict)
    started_at: datetime | None = None
    updated_at: datetime | None = None
    local_only: bool = False


def visible_tree(
    entries: Iterable[Entry], pointer: str | None, started_at: datetime | None
) -> tuple[list[Entry], str]:
    """The entries that show, oldest first, each under its nearest ancestor that shows.

    Also the leaf: the one that `pointer` leads to, or else the newest.
    """
    by_age = sorted(entries, key=_age)
    shown: dict[str, Entry] = {}
    nearest: dict[str | None, str | None] = {None: None}
    times = {None: started_at} | {entry.key: entry.created_at for entry in by_age}
    for entry in parents_first(by_age, pointer):
        parent = nearest[entry.parent]
        times[entry.key] = entry.created_at or times[entry.parent]
        nearest[entry.key] = entry.key if entry.plain else parent
        if entry.plain:
            shown[entry.key] = replace(entry, parent=parent, created_at=times[entry.key])
    if not shown:
        raise InvalidInput("empty")
    parents = {entry.parent for entry in shown.values()}
    leaves = sorted((entry for entry in shown.values() if entry.key not in parents), key=_age)
    ordered = parents_first(sorted(shown.values(), key=_age), None)
    return ordered, nearest.get(pointer) or leaves[-1].key


def parents_first(entries: Iterable[Entry], pointer: str | None) -> list[Entry]:
    """Otherwise in the order given. An entry whose parent is missing becomes a root."""
    by_key = {entry.key: entry for entry in entries}
    parents = _without_cycles(by_key, pointer)
    placed: dict[str, Entry] = {}
    for start in by_key:
        line: list[str] = []
        key: str | None = start
        while key is not None and key not in placed:
            line.append(key)
            key = parents[key]
        placed |= {key: replace(by_key[key], parent=parents[key]) for key in reversed(line)}
    return list(placed.values())


def _without_cycles(by_key: Mapping[str, Entry], pointer: str | None) -> dict[str, str | None]:
    """Each entry's parent. A cycle is cut where the way up from the leaf would repeat itself."""
    parents: dict[str, str | None] = {}
    for key in [pointer, *reversed(list(by_key))]:
        climbed = set()
        while key is not None and key in by_key and key not in parents:
            climbed.add(key)
            above = by_key[key].parent
            parents[key] = above if above in by_key and above not in climbed else None
            key = parents[key]
    return parents


def _age(entry: Entry) -> float:
    return entry.created_at.timestamp() if entry.created_at else float("-inf")
