"""A delete removes what the deleter had seen. The rest is kept by the device that wrote it."""

import hashlib
import json
import logging
import math
import secrets
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection

from satchel.chat.payloads import SeenPayload
from satchel.chat.queries import SessionView, notes, rows
from satchel.chat.queries.rows import WrittenMessage
from satchel.chat.records import Message
from satchel.store import Transaction

log = logging.getLogger(__name__)

RESCUED_FROM = "rescued_from"  # the field that names the deleted session

_CARRIED = ("at", "role", "content", "status", "extra", "reply", "device")
_TYPED, _SETTINGS = ("pin.",), ("lesson.", "metadata.", "memory")


class SessionCopy(NamedTuple):
    messages: list[tuple[str, str | None, dict[str, Any]]]  # id, parent and payload; parents first
    leaf: str | None
    fields: dict[str, Any]


def witness_scope(scope: str) -> str:
    """Where a deleter says what it had seen. The deleted scope itself keeps nothing."""
    return "seen-" + hashlib.sha256(scope.encode()).hexdigest()[:24]


def seen(conn: Connection, scope: str) -> SeenPayload:
    """The last message of each device on each branch, since a device may lack the others'."""
    held = rows.messages_in(conn, scope)
    writers = {each.number: _body(each.payload).get("device") for each in held}
    continued = {m.origin for m in held if writers.get(m.origin or 0, "") == writers[m.number]}
    ends = [each.id for each in held if each.number not in continued]
    pins = [id for id, _, payload in rows.fields_in(conn, scope) if _values([payload], _TYPED)]
    return {"ends": ends + pins}


def unseen(transaction: Transaction, session_id: str, scope: str) -> SessionCopy | None:
    """What this device wrote in a scope that is being erased, unknown to whoever erased it."""
    conn = transaction.conn
    held = rows.messages_in(conn, scope)
    witnesses = transaction.replica.payloads(conn, witness_scope(scope))
    ends = {end for each in witnesses for end in _body(each).get("ends", ())}
    if witnesses:
        known = _with_origins(held, ends)
    else:  # an older Satchel says nothing, but cannot have had what is unsent or newer
        deleted_at = transaction.replica.erased_at(conn, scope) or math.inf
        known = {each.number for each in held if not each.unsent and each.counter < deleted_at}
    kept = {m.id: _body(m.payload) for m in held if (m.own or m.unsent) and m.number not in known}
    fields = rows.fields_in(conn, scope)
    pins = _values((payload for id, unsent, payload in fields if unsent and id not in ends), _TYPED)
    if not (kept or pins):
        return None
    messages = _carried(SessionView(conn, session_id).tree(), kept)
    for turn in notes.turns(conn, scope=scope):
        if turn.partial and turn.question_id in kept:
            text = {"role": "assistant", "content": turn.partial, "status": "interrupted"}
            messages.append((turn.id, turn.question_id, text))
    settings = _values((payload for *_, payload in fields), _SETTINGS)
    leaf = messages[-1][0] if messages else None
    return SessionCopy(messages, leaf, settings | pins | {RESCUED_FROM: session_id})


def whole(session: SessionView, scope: str) -> SessionCopy:
    """A rescued session, as it is to be shared."""
    bodies = {each.id: _body(each.payload) for each in rows.messages_in(session.conn, scope)}
    fields = {key: value for key, value in session.fields().items() if key != RESCUED_FROM}
    messages = [
        (m.id, m.parent_id, _portable(bodies[m.id])) for m in session.tree() if m.id in bodies
    ]
    return SessionCopy(messages, session.leaf_id, fields)


def announced(deleted_id: str) -> str:
    """An id for what was rescued from a session, of which the user is told."""
    id = f"{deleted_id[:200]}-kept-{secrets.token_hex(3)}"
    log.warning(
        "Session %r was deleted on another device, which had not seen all that you wrote in it. "
        "That is now in session %r, on this device only. `satchel sessions keep` syncs it.",
        *(deleted_id, id),
    )
    return id


def _with_origins(held: Sequence[WrittenMessage], ids: Set[str]) -> set[int]:
    origins = {each.number: each.origin for each in held}
    found: set[int] = set()
    for each in held:
        number = each.number if each.id in ids else None
        while number and number not in found:
            found.add(number)
            number = origins.get(number)
    return found


def _carried(
    tree: Sequence[Message], kept: dict[str, dict[str, Any]]
) -> list[tuple[str, str | None, dict[str, Any]]]:
    """Each under its nearest ancestor that is kept too. Stretches with none go end to end."""
    nearest: dict[str | None, str | None] = {}
    starts: dict[str | None, str | None] = {}  # so that versions of a first message stay versions
    messages: list[tuple[str, str | None, dict[str, Any]]] = []
    for message in tree:
        above = nearest.get(message.parent_id)
        nearest[message.id] = message.id if message.id in kept else above
        if message.id in kept:
            last = messages[-1][0] if messages else None
            parent = above or starts.setdefault(message.parent_id, last)
            messages.append((message.id, parent, _portable(kept[message.id])))
    return messages


def _portable(body: dict[str, Any]) -> dict[str, Any]:
    return {key: body[key] for key in _CARRIED if key in body}


def _values(payloads: Iterable[str], prefixes: tuple[str, ...]) -> dict[str, Any]:
    chosen = (body for body in map(_body, payloads) if str(body.get("key")).startswith(prefixes))
    return {body["key"]: body["value"] for body in chosen if body.get("value") is not None}


def _body(payload: str) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(payload))
    return {}
