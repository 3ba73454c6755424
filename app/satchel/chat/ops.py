"""The kinds of op that a chat makes, and how each becomes rows in any order of arrival."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from satchel.base.times import to_micros
from satchel.chat import index, placement, queries, rescue
from satchel.chat.payloads import (
    FieldPayload,
    LeafPayload,
    LookPayload,
    MessagePayload,
    SeenPayload,
)
from satchel.chat.queries import SessionView, notes, rows
from satchel.chat.queries.tree import Tree
from satchel.chat.queries.view import key_digest
from satchel.chat.records import Change
from satchel.chat.weave import Reach
from satchel.store import Applier, NewOp, ParsedOp, Transaction
from satchel_sync import new_id

# The kinds of `Erasure`, whose key is a scope. In both, its KV caches must go.
SESSION_ERASED = "session"
CACHE_SPOILT = "cache"

_REACH = {True: Reach.ALL, False: Reach.NONE, None: Reach.RUNS}  # by a leaf op's `onward`

K = TypeVar("K")
Ops = Sequence[ParsedOp[Any]]


def withdraw(
    transaction: Transaction, detail: Literal["chunk_ids", "fact_ids"], ids: Collection[str]
) -> None:
    """For whoever erases what replies cite: have it erased from the KV caches that hold it."""
    for scope in queries.scopes_citing(transaction.conn, detail, ids) if ids else ():
        transaction.erase_copies(CACHE_SPOILT, scope)


def record_copy(
    transaction: Transaction, session_id: str, copy: rescue.SessionCopy, *, local_only: bool
) -> None:
    """Write messages and fields anew, as a generation of their own."""
    scope = new_id()
    written: dict[str | None, tuple[str, int]] = {}  # each one's new id, and the depth under it

    def record(kind: Any, body: dict[str, Any]) -> str:
        payload = {"at": to_micros(), **body, "session": session_id}
        return transaction.record(NewOp(kind, scope, payload, local_only))

    for id, parent, body in copy.messages:
        origin, depth = written.get(parent, (None, 0))
        place = {"depth": depth} | ({"parent": origin} if origin else {})
        written[id] = record(MESSAGE, body | place), depth + 1
    if copy.leaf in written:
        record(LEAF, {"leaf": written[copy.leaf][0], "onward": True})
    for key, value in copy.fields.items():
        record(FIELD, {"key": key, "value": value})


def _add_messages(transaction: Transaction, ops: Sequence[ParsedOp[MessagePayload]]) -> None:
    for tree, its_own in _by_tree(transaction, ops):
        with _keeping_turns(transaction, tree, its_own):
            ending = placement.add(tree, its_own)
            former = None if ending else tree.last_move()
            moves = [(op, op.id, Reach.ALL) for op in its_own if not op.payload.get("aside")]
            _touch(transaction, its_own, moves)
            if ending:
                tree.end_at(ending)
            else:
                placement.reweave(tree, former)


def _move_leaves(transaction: Transaction, ops: Sequence[ParsedOp[LeafPayload]]) -> None:
    for tree, its_own in _by_tree(transaction, ops):
        with _keeping_turns(transaction, tree, its_own):
            former = tree.last_move()
            moves = [(op, op.payload["leaf"], _REACH[op.payload.get("onward")]) for op in its_own]
            _touch(transaction, its_own, moves)
            rows.choose(transaction.conn, ((id, op.scope, op.rank) for op, id, _ in moves if id))
            placement.reweave(tree, former)


def _look(transaction: Transaction, ops: Sequence[ParsedOp[LookPayload]]) -> None:
    for op in (each for each in ops if each.local_only):
        session = SessionView(transaction.conn, op.payload["session"])
        tree = Tree(session.conn, session.id, session.local_only)
        tree.note_look(op.payload["left"], op.counter)
        tree.note_look(op.payload["leaf"], op.counter + 1)
        tree.view(op.payload["leaf"])
        transaction.announce(Change(session.id, "updated"))


def _set_fields(transaction: Transaction, ops: Sequence[ParsedOp[FieldPayload]]) -> None:
    rows.set_fields(transaction.conn, map(_field_row, ops))
    _touch(transaction, ops, [])


def _erase(transaction: Transaction, scopes: Sequence[str]) -> None:
    if not (generations := rows.sessions_in(transaction.conn, scopes)):
        return
    shared = [(scope, id) for scope, id, local_only in generations if not local_only]
    unseen = [(id, rescue.unseen(transaction, id, scope)) for scope, id in shared]
    conn = transaction.conn
    notes.erase(conn, scopes)
    for scope, _, _ in generations:
        index.remove(conn, rows.delete_generation(conn, scope))
        transaction.erase_copies(SESSION_ERASED, scope)
    for session_id, local_only in {(id, local_only) for _, id, local_only in generations}:
        others = SessionView(conn, session_id).generations()
        for other in others:  # their prompts held what was woven in
            transaction.erase_copies(CACHE_SPOILT, other.scope)
        placement.reweave(Tree(conn, session_id, local_only))
        transaction.announce(Change(session_id, "updated" if others else "deleted"))
    for session_id, copy in unseen:
        if copy:
            record_copy(transaction, rescue.announced(session_id), copy, local_only=True)


SESSIONS = Applier(_erase, urgent=True, copies_text=False)
MESSAGE = SESSIONS.declare("message/1", MessagePayload, _add_messages)
LEAF = SESSIONS.declare("leaf/1", LeafPayload, _move_leaves)
LOOK = SESSIONS.declare("look/1", LookPayload, _look)
FIELD = SESSIONS.declare("field/1", FieldPayload, _set_fields)
SEEN = SESSIONS.declare("seen/1", SeenPayload, lambda *_: None)  # read when its tombstone comes


def _grouped(ops: Ops, key: Callable[[ParsedOp[Any]], K]) -> dict[K, list[ParsedOp[Any]]]:
    groups: dict[K, list[ParsedOp[Any]]] = {}
    for op in ops:
        groups.setdefault(key(op), []).append(op)
    return groups


def _by_tree(transaction: Transaction, ops: Ops) -> Iterator[tuple[Tree, Ops]]:
    for key, its_own in _grouped(ops, lambda op: (op.payload["session"], op.local_only)).items():
        yield Tree(transaction.conn, *key), its_own


@contextmanager
def _keeping_turns(transaction: Transaction, tree: Tree, ops: Ops) -> Iterator[None]:
    """What another device wrote may settle a queued question, and never hides a running turn."""
    conn, id = transaction.conn, tree.session_id
    owed = notes.turns_in(conn, id) if ops[0].pulled else []
    before = SessionView(conn, id).leaf_id if owed else None
    yield
    gone_on_from = (
        {op.payload.get(key) for op in ops for key in ("parent", "beside")} if owed else ()
    )
    for turn in owed:
        if turn.owner is None and not turn.again and turn.question_id in gone_on_from:
            notes.unqueue(conn, turn.question_id)
        elif turn.owner and turn.leaf_id == before:
            session = SessionView(conn, id)
            if (question := session.node(turn.question_id)) and not session.is_active(question):
                tree.view(question.id)
            notes.update_turns(conn, {"id": turn.id}, leaf_id=SessionView(conn, id).leaf_id)


def _touch(
    transaction: Transaction, ops: Ops, moves: Sequence[tuple[ParsedOp[Any], str | None, Reach]]
) -> None:
    """Update each session once, since a page may hold a thousand ops of one."""
    changed = {scope: _session_row(own) for scope, own in _grouped(ops, lambda o: o.scope).items()}
    in_order = sorted(moves, key=lambda move: (move[0].counter, move[0].id))
    for scope, (op, leaf_id, reach) in {move[0].scope: move for move in in_order}.items():
        changed[scope] |= {"leaf_id": leaf_id, "leaf_rank": op.rank, "reach": reach}
    rows.touch_sessions(transaction.conn, changed.values())
    for row in changed.values():
        transaction.announce(Change(row["id"], "updated"))


def _session_row(ops: Ops) -> dict[str, Any]:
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
        "reach": Reach.ALL,
    }


def _field_row(op: ParsedOp[FieldPayload]) -> dict[str, Any]:
    key = op.payload["key"]
    place = {"scope": op.scope, "digest": key_digest(key), "family": key.partition(".")[0]}
    return place | {"rank": op.rank, "position": op.position}
