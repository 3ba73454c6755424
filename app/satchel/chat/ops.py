"""The kinds of op that a chat makes, and how each becomes rows in any order of arrival."""

import json
from collections.abc import Collection, Sequence
from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from satchel.chat import index, queries
from satchel.chat.queries import SessionView
from satchel.chat.records import Change
from satchel.store import Applier, ParsedOp, Transaction
from satchel.store.ops import Count, Id, Micros, Name, Text
from satchel.store.tables import storable

# A message deeper than this names its ancestor at depth HEAD_MESSAGES - 1, so that the first
# exchange of a long thread is found without walking it.
HEAD_MESSAGES = 16

# The kinds of `Erasure`, whose key is a scope. In both, its KV caches must go.
SESSION_ERASED = "session"
CACHE_SPOILT = "cache"


class ReplyDetails(TypedDict, total=False):
    backend: Text
    prompt_tokens: Count
    completion_tokens: Count
    reasoning: Text
    chunk_ids: list[Text]
    fact_ids: list[Text]
    backends: list[Text]  # only where there were several
    breaks: list[Count]
    fallback: bool


@with_config(ConfigDict(strict=True))
class SessionPayload(TypedDict):
    """Every op names its session, so that any one of them can arrive first."""

    session: Name
    at: Micros


class MessagePayload(SessionPayload):
    """A message, whose id is the op's. It becomes the active leaf unless it is `aside`."""

    role: Name
    depth: Count
    content: NotRequired[Text]
    parent: NotRequired[Id]
    head: NotRequired[Id]
    status: NotRequired[Literal["complete", "truncated", "interrupted"]]
    extra: NotRequired[dict[Any, Any]]
    reply: NotRequired[ReplyDetails]
    aside: NotRequired[bool]


class LeafPayload(SessionPayload):
    leaf: Id | None


class FieldPayload(SessionPayload):
    key: Name
    value: Any


def withdraw(
    transaction: Transaction, detail: Literal["chunk_ids", "fact_ids"], ids: Collection[str]
) -> None:
    """For whoever erases what replies cite: have it erased from the KV caches that hold it."""
    for scope in queries.scopes_citing(transaction.conn, detail, ids) if ids else ():
        transaction.erase_copies(CACHE_SPOILT, scope)


def _add_messages(transaction: Transaction, ops: Sequence[ParsedOp[MessagePayload]]) -> None:
    queries.add_messages(transaction.conn, map(_message_row, ops))
    _touch(transaction, ops, [(op, op.id) for op in ops if not op.payload.get("aside")])


def _move_leaves(transaction: Transaction, ops: Sequence[ParsedOp[LeafPayload]]) -> None:
    _touch(transaction, ops, [(op, op.payload["leaf"]) for op in ops])


def _set_fields(transaction: Transaction, ops: Sequence[ParsedOp[FieldPayload]]) -> None:
    queries.set_fields(transaction.conn, map(_field_row, ops))
    _touch(transaction, ops, [])


def _erase(transaction: Transaction, scopes: Sequence[str]) -> None:
    conn = transaction.conn
    for scope, session_id in queries.sessions_in(conn, scopes):
        session = SessionView(conn, session_id)
        index.remove(conn, session.message_ids(scope))
        queries.delete_generation(conn, session_id, scope)
        transaction.erase_copies(SESSION_ERASED, scope)
        transaction.announce(Change(session_id, "updated" if session.generations() else "deleted"))


SESSIONS = Applier(_erase, urgent=True)
MESSAGE = SESSIONS.declare("message/1", MessagePayload, _add_messages)
LEAF = SESSIONS.declare("leaf/1", LeafPayload, _move_leaves)
FIELD = SESSIONS.declare("field/1", FieldPayload, _set_fields)


def _touch(
    transaction: Transaction,
    ops: Sequence[ParsedOp[Any]],
    moves: Sequence[tuple[ParsedOp[Any], str | None]],
) -> None:
    """Update each session once, since a page may hold a thousand ops of one."""
    by_scope: dict[str, list[ParsedOp[Any]]] = {}
    for op in ops:
        by_scope.setdefault(op.scope, []).append(op)
    rows = {scope: _session_row(its_own) for scope, its_own in by_scope.items()}
    in_order = sorted(moves, key=lambda move: (move[0].counter, move[0].id))
    for scope, (op, leaf_id) in {move[0].scope: move for move in in_order}.items():
        rows[scope] |= {"leaf_id": leaf_id, "leaf_rank": op.rank}

    conn = transaction.conn
    # Only a move made on this device puts a reply aside. Another device's must not hide it.
    owed = {turn.session_id for turn in queries.turns(conn)} if moves and ops[0].pulled else ()
    before = {id: SessionView(conn, id).leaf_id for id in owed}
    queries.touch_sessions(conn, rows.values())
    for id, leaf_id in before.items():
        waiting = {"session_id": id, "leaf_id": leaf_id}
        queries.update_turns(conn, waiting, leaf_id=SessionView(conn, id).leaf_id)
    for row in rows.values():
        transaction.announce(Change(row["id"], "updated"))


def _session_row(ops: Sequence[ParsedOp[Any]]) -> dict[str, Any]:
    times = [op.payload["at"] for op in ops]
    return {
        "scope": ops[0].scope,
        "id": ops[0].payload["session"],
        "local_only": ops[0].local_only,
        "started_at": min(times),
        "updated_at": max(times),
        "counter": max(op.counter for op in ops),
        "leaf_id": None,
        "leaf_rank": "",
    }


def _message_row(op: ParsedOp[MessagePayload]) -> dict[str, Any]:
    body = op.payload
    return {
        "id": op.id,
        "scope": op.scope,
        "session_id": body["session"],
        "counter": op.counter,
        "parent_id": body.get("parent"),
        "depth": body["depth"],
        "head_id": body.get("head"),
        "role": body["role"],
        "content": storable(body.get("content")),
        "status": body.get("status", "complete"),
        "created_at": body["at"],
        "extra": json.dumps(body["extra"]) if "extra" in body else None,
        "reply": json.dumps(body["reply"]) if "reply" in body else None,
    }


def _field_row(op: ParsedOp[FieldPayload]) -> dict[str, Any]:
    value = json.dumps(op.payload["value"])
    return {"scope": op.scope, "key": op.payload["key"], "value": value, "rank": op.rank}
