"""Adding to a session what a conversation has and the session lacks.

A message is known by its thread: its own content and that of all before it. That needs no record
of earlier imports, so it holds on every device, and for sources without ids. Each message carries a
digest of its thread, so that two devices which import one file while apart show it once.

An earlier release kept less of some messages. Those are known by their `former` wording too, so
that the rest of their thread is not added a second time.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product
from typing import Any

from satchel.base.limits import check_json, check_message, check_name
from satchel.chat import sessions
from satchel.chat.records import Message, Node
from satchel.chat.sessions import CHECKPOINT, SUMMARY, SessionEditor
from satchel.store import Store
from satchel.transfer.conversation import Conversation, Entry


@dataclass(frozen=True, slots=True)
class Merged:
    created: bool
    messages: int
    changed_at: datetime | None  # by the source's clock; None if nothing changed
    incomplete: int  # messages that stay as an earlier release imported them


def merge(store: Store, conversation: Conversation) -> Merged:
    """In one transaction. What the session already has stays as it is."""
    _check(conversation)
    times = [conversation.started_at, *(entry.created_at for entry in conversation.entries)]
    now = datetime.now(UTC)
    first = min(filter(None, times), default=now)
    last = max(filter(None, [*times, conversation.updated_at]), default=now)
    with sessions.edit(store, conversation.id, local_only=conversation.local_only) as session:
        created = session.generation is None
        if created:
            session.touch(first)
        nodes, added, incomplete = _add_messages(session, conversation, first)
        held = session.fields(removed_too=True)
        fields = {key: value for key, value in conversation.fields.items() if key not in held}
        for key, value in fields.items():
            session.set_field(key, _relinked(key, value, nodes), at=first)
    return Merged(created, added, last if created or added or fields else None, incomplete)


def _check(conversation: Conversation) -> None:
    check_name("session id", conversation.id)
    for key, value in conversation.fields.items():
        check_json(check_name("field name", key), value)
    for entry in conversation.entries:
        check_message(f"message {entry.key:.40}", entry.plain)


def _threads(
    entries: Iterable[Entry], held: Mapping[bytes, list[Message]]
) -> tuple[dict[str | None, bytes], int]:
    """Each entry's thread as the session has it or will, and how many it has in former words."""
    threads: dict[str | None, bytes] = {None: b""}
    before: dict[str | None, bytes] = {None: b""}  # without messages that were formerly left out
    incomplete = 0
    for entry in entries:
        thread = _thread(threads[entry.parent], entry.plain)
        if thread not in held:
            for base, plain in product(
                (threads[entry.parent], before[entry.parent]),
                filter(None, [entry.plain, entry.former]) if held else (),
            ):
                former = _thread(base, plain)
                if any(entry.created_at in (m.created_at, None) for m in held.get(former, ())):
                    thread, incomplete = former, incomplete + (plain is entry.former)
                    break
        threads[entry.key] = thread
        before[entry.key] = before[entry.parent] if entry.former == {} else thread
    return threads, incomplete


def _add_messages(
    session: SessionEditor, conversation: Conversation, first: datetime
) -> tuple[dict[str | None, Node | None], int, int]:
    """Returns where each entry now is, how many are new, and how many stay incomplete."""
    held: dict[str | None, bytes] = {}
    unclaimed: dict[bytes, list[Message]] = defaultdict(list)
    for message, plain in session.stored_tree():
        held[message.id] = _thread(held.get(message.parent_id, b""), plain)
        unclaimed[held[message.id]].append(message)
    threads, incomplete = _threads(conversation.entries, unclaimed)
    # Whoever has gone on with the conversation here keeps their place.
    follows = held.get(session.leaf_id, b"") in threads.values()
    nodes: dict[str | None, Node | None] = {None: None}
    added, alike = 0, Counter[bytes]()
    for entry in conversation.entries:
        alike[threads[entry.key]] += 1
        if same := unclaimed.get(threads[entry.key]):
            twin = next((each for each in same if each.created_at == entry.created_at), same[0])
            same.remove(twin)
            nodes[entry.key] = session.node(twin.id)
            continue
        nodes[entry.key] = session.append(
            entry.plain,
            nodes[entry.parent],
            created_at=entry.created_at or first,
            status=entry.status,
            reply=entry.reply,
            aside=not (follows and entry.key == conversation.leaf),
            twin=f"{threads[entry.key].hex()[:16]}{alike[threads[entry.key]]}",
            device=entry.device,
        )
        added += 1
    return nodes, added, incomplete


def _thread(before: bytes, plain: Mapping[str, Any]) -> bytes:
    return hashlib.sha256(before + json.dumps(plain, sort_keys=True).encode()).digest()


def _relinked(key: str, value: Any, nodes: Mapping[str | None, Node | None]) -> Any:
    """Checkpoints and the summary name messages, which have new ids here."""

    def here(id: object) -> object:
        node = nodes.get(id) if isinstance(id, str) else None
        return node.id if node else id

    if key == SUMMARY and isinstance(value, dict):
        return value | {"through": here(value.get("through"))}
    return here(value) if key.startswith(CHECKPOINT) else value
