"""Reading and changing one session: its tree of messages, its active leaf and its fields."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NoReturn

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput, NotFound
from satchel.base.times import to_micros
from satchel.chat import ops, queries
from satchel.chat.queries import SessionView
from satchel.chat.records import Delivery, Message, MessageStatus, Node
from satchel.store import NewOp, OpKind, Store, Transaction
from satchel_sync import new_id

# The keys of fields. One that ends in a dot is followed by a name.
CHECKPOINT = "checkpoint."
METADATA = "metadata."
PIN = "pin."
SUMMARY = "summary"
CREATED = "created"  # gives a session with nothing in it an op


@contextmanager
def view(store: Store, session_id: str) -> Iterator[SessionView]:
    with store.read() as conn:
        yield SessionView(conn, session_id)


@contextmanager
def edit(store: Store, session_id: str, *, local_only: bool = False) -> Iterator["SessionEditor"]:
    with store.transaction() as transaction:
        yield SessionEditor(transaction, session_id, local_only)


def clear(store: Store, session_id: str) -> bool:
    """Erase the generations that this device has seen, here and everywhere."""
    with edit(store, session_id) as session:
        for each in session.generations():
            session.transaction.erase([each.scope], local_only=each.local_only)
    return session.generation is not None


def delivery(store: Store, session_id: str) -> dict[str, Delivery]:
    """Where each message stands with the server. A message's id is its op's."""
    marks: dict[str, Delivery] = {}
    with view(store, session_id) as session:
        for scope, local_only, *_ in session.generations():
            unsent = store.replica.unsent(session.conn, scope)
            for id in session.message_ids(scope):
                waiting: Delivery = "parked" if unsent.get(id) else "pending"
                marks[id] = "local_only" if local_only else waiting if id in unsent else "synced"
    return marks


class SessionEditor(SessionView):
    """`generation` stays as it was found. Where that is None, the first write mints one."""

    def __init__(self, transaction: Transaction, id: str, local_only: bool = False) -> None:
        self.transaction = transaction
        self.id = id
        if self.generation and local_only and not self.local_only:
            raise InvalidInput(
                f"Session {id!r} is already shared with the server, and a session can be "
                "marked local-only only before its first write. Use a new id."
            )
        self.local_only = self.local_only or local_only
        self._scope = self.generation.scope if self.generation else new_id()

    @property
    def conn(self) -> Connection:
        return self.transaction.conn

    def append(
        self,
        plain: dict[str, Any],
        parent: Node | None,
        *,
        created_at: datetime | None = None,
        status: MessageStatus = "complete",
        reply: ops.ReplyDetails | None = None,
        aside: bool = False,
    ) -> Node:
        """Add a message, which becomes the active leaf unless it is `aside`."""
        extra = dict(plain)
        body: dict[str, Any] = {"role": extra.pop("role"), "depth": 0}
        if isinstance(extra.get("content"), str):
            body["content"] = extra.pop("content")
        if parent:
            body |= {"parent": parent.id, "depth": parent.depth + 1}
            if body["depth"] >= ops.HEAD_MESSAGES:
                body["head"] = parent.head_id or parent.id
        optional = {"extra": extra, "reply": reply, "aside": aside}
        body |= {key: value for key, value in optional.items() if value}
        if status != "complete":
            body["status"] = status
        id, scope = self._record(ops.MESSAGE, body, parent, created_at)
        added = Node(id, scope, body["depth"], body.get("head"))
        if not aside:
            self.leaf, self.leaf_id = added, id
        return added

    def move_leaf(self, leaf: Node | None) -> None:
        if leaf != self.leaf:
            self.leaf, self.leaf_id = leaf, leaf and leaf.id
            self.touch()

    def touch(self, at: datetime | None = None) -> None:
        """State the active leaf. That makes this the last session changed, and dates it."""
        self._record(ops.LEAF, {"leaf": self.leaf and self.leaf.id}, self.leaf, at)

    def set_field(self, key: str, value: object, *, at: datetime | None = None) -> None:
        """Set one key, leaving the others alone. None removes it."""
        if self.field(key) != value:
            self._record(ops.FIELD, {"key": key, "value": value}, self.leaf, at)

    def replace_thread(self, plains: Sequence[dict[str, Any]]) -> None:
        """Keep what the list shares with the thread, and branch off where it differs."""
        kept, shared = None, 0
        for stored, plain in zip(self.stored_thread(self.leaf_id), plains, strict=False):
            # As JSON, since Python finds 1 equal to True.
            if json.dumps(stored.plain, sort_keys=True) != json.dumps(plain, sort_keys=True):
                break
            kept, shared = stored.message.id, shared + 1
        parent = self.node(kept)
        for plain in plains[shared:]:
            parent = self.append(plain, parent)
        self.move_leaf(parent)

    def withdraw_queued(self, question: Node | None) -> None:
        """A question that is followed up, answered or asked again is owed no reply of its own."""
        if question:
            queries.unqueue(self.conn, question.id)

    # Places in the tree: where a question goes, and where a branch ends

    def follow_up(self, question: dict[str, Any]) -> Node:
        self.withdraw_queued(self.leaf)
        return self.append(question, self.leaf)

    def rewrite(self, message_id: str, question: dict[str, Any]) -> Node:
        """Put a question beside an earlier one."""
        original = self.known_message(message_id)
        if original.role != "user":
            raise InvalidInput(f"Message {message_id} is no question. Use regenerate instead.")
        self.withdraw_queued(self.node(message_id))
        return self.append(question, self.node(original.parent_id))

    def asked_again(self, message_id: str | None) -> Node:
        """What a reply answered, or else the message itself. By default that is the active leaf."""
        found = self.known_message(message_id or self.leaf_id)
        asked = found.parent_id if found.role == "assistant" else found.id
        if not any(each.role == "user" for each in self.thread(asked)):
            raise InvalidInput("There is no question here to answer. Send one first.")
        return self.known_node(asked)

    def newest_below(self, message_id: str) -> Node:
        newest = self.known_node(message_id).id
        below = {newest}
        for each in self.tree():
            if each.parent_id in below:
                newest = each.id
                below.add(newest)
        return self.known_node(newest)

    def known_node(self, message_id: str | None) -> Node:
        return self.node(message_id) or self._absent(message_id)

    def known_message(self, message_id: str | None) -> Message:
        return self.message(message_id) or self._absent(message_id)

    def _absent(self, message_id: str | None) -> NoReturn:
        raise NotFound(f"Session {self.id!r} has no message {message_id or 'yet'}.")

    def _record(
        self, kind: OpKind[Any], body: dict[str, Any], beside: Node | None, at: datetime | None
    ) -> tuple[str, str]:
        # A change shares the fate of the message that it builds on.
        scope = beside.scope if beside and not self.local_only else self._scope
        payload = {"session": self.id, "at": to_micros(at), **body}
        return self.transaction.record(NewOp(kind, scope, payload, self.local_only)), scope
