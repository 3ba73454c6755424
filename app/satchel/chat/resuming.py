"""Laying a whole conversation, as a client without session ids sends it, onto what is stored."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from satchel.chat.history import SYSTEM_ROLES
from satchel.base.errors import InvalidInput
from satchel.store import messages
from satchel.base.limits import check_message
from satchel.store.messages import Node
from satchel.store.tables import storable
from satchel.store.writer import Writer

Plain = Mapping[str, Any]

MAX_CANDIDATES = 200

# Through the sessions, so that both halves use an index. Leaves first, and the newest first.
_CANDIDATES = """
SELECT m.id, m.session_id, m.id = s.leaf_id AS is_leaf, m.number
FROM session s CROSS JOIN message m ON m.id = s.leaf_id
WHERE m.role = :role AND instr(coalesce(m.content, ''), :text)
UNION
SELECT m.id, m.session_id, m.id = s.leaf_id, m.number
FROM session s CROSS JOIN message m ON m.session_id = s.id AND m.depth = :depth
WHERE m.role = :role AND m.reply IS NOT NULL AND instr(m.content, :text)
ORDER BY is_leaf DESC, number DESC LIMIT :limit
"""


def checked(thread: Iterable[Plain]) -> list[dict[str, Any]]:
    if isinstance(thread, str | bytes | Mapping) or not isinstance(thread, Iterable):
        raise InvalidInput("Give a list of messages, each a dict with a role.")
    return [check_message(f"message at index {i}", each) for i, each in enumerate(thread)]


def find_session(conn: Connection, thread: Sequence[Plain]) -> str | None:
    """The session that holds the conversation's last reply, or else ends in its very question.

    The reply must end its session or be one that a backend made, so that the examples in a few-shot
    prompt join nothing. System messages may differ, and older messages may be left out.
    """
    replies = [index for index, plain in enumerate(thread) if plain["role"] == "assistant"]
    for end in (len(thread), *(index + 1 for index in replies[-1:])):
        sent = _spoken(thread[:end])
        if not any(plain["role"] == "user" for plain in sent):
            continue
        text = storable(_text(sent[-1]))
        asked = {"role": sent[-1]["role"], "text": text, "depth": end - 1, "limit": MAX_CANDIDATES}
        for id, session_id, *_ in conn.exec_driver_sql(_CANDIDATES, asked).all():
            stored = [each.plain for each in messages.stored_thread(conn, id)]
            if _continues(thread[:end], stored):
                return str(session_id)
    return None


def graft(writer: Writer, thread: Sequence[dict[str, Any]]) -> Node:
    """Make the conversation the active thread, storing only what no branch has yet."""
    children: dict[str | None, list[tuple[str, object]]] = {}
    for m in messages.tree(writer.conn, writer.session_id):
        plain = {"role": m.role, **m.extra, "content": m.content}
        children.setdefault(m.parent_id, []).append((m.id, _likeness(plain)))
    reached: list[str | None] = [None]
    shared = 0
    for wanted in map(_likeness, thread):
        alike = [id for at in reached for id, like in children.get(at, []) if like == wanted]
        if not alike:
            break
        reached, shared = [*alike], shared + 1
    active = writer.leaf and writer.leaf.id
    leaf = messages.node(
        writer.conn, writer.session_id, active if active in reached else reached[-1]
    )
    for plain in thread[shared:]:
        writer.withdraw_queued(leaf)
        leaf = writer.append(plain, leaf)
    writer.move_leaf(leaf)
    assert leaf is not None  # the conversation is not empty
    return leaf


def _continues(sent: Sequence[Plain], stored: Sequence[Plain]) -> bool:
    if sent[-1]["role"] != "assistant":  # a question alone says too little to allow differences
        return [*map(_likeness, sent)] == [*map(_likeness, stored)]
    *before, reply = _spoken(sent)
    *held, whole = _spoken(stored)
    same_start = [*map(_likeness, before)] == [*map(_likeness, held[-len(before) :])]
    return same_start and _text(whole).startswith(_text(reply))  # a client may have stopped early


def _spoken(thread: Sequence[Plain]) -> list[Plain]:
    return [plain for plain in thread if plain["role"] not in SYSTEM_ROLES]


def _likeness(plain: Plain) -> object:
    """What must agree for two messages to be one. Clients trim text and add keys of their own."""
    calls = json.dumps(plain.get("tool_calls") or None, sort_keys=True)
    return plain["role"], _text(plain), calls, plain.get("tool_call_id")


def _text(plain: Plain) -> str:
    return messages.text_of(plain.get("content")).strip()
