"""A whole conversation, as a client without session ids sends it, laid onto what is stored."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_message
from satchel.chat import queries
from satchel.chat.history import SYSTEM_ROLES
from satchel.chat.records import Node, text_of
from satchel.chat.sessions import SessionEditor

Plain = Mapping[str, Any]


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
        for id, session_id in queries.thread_ends(conn, sent[-1]["role"], _text(sent[-1]), end - 1):
            stored = [
                each.plain for each in queries.SessionView(conn, session_id).stored_thread(id)
            ]
            if _continues(thread[:end], stored):
                return session_id
    return None


def graft(session: SessionEditor, thread: Sequence[dict[str, Any]]) -> Node:
    """Make the conversation the active thread, storing only what no branch has yet."""
    children: dict[str | None, list[tuple[str, object]]] = {}
    for m in session.tree():
        plain = {"role": m.role, **m.extra, "content": m.content}
        children.setdefault(m.parent_id, []).append((m.id, _likeness(plain)))
    reached: list[str | None] = [None]
    shared = 0
    for wanted in map(_likeness, thread):
        alike = [id for at in reached for id, like in children.get(at, []) if like == wanted]
        if not alike:
            break
        reached, shared = [*alike], shared + 1
    leaf = session.node(session.leaf_id if session.leaf_id in reached else reached[-1])
    for number, plain in enumerate(thread[shared:], shared + 1):
        session.withdraw_queued(leaf)
        leaf = session.append(plain, leaf, asks=number == len(thread))
    session.move_leaf(leaf)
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
    return text_of(plain.get("content")).strip()
