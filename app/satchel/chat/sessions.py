"""Reading and changing one session: its tree of messages, its active leaf and its fields."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.base.times import to_micros
from satchel.chat import ops, placement, queries, rescue
from satchel.chat.payloads import LookPayload, ReplyDetails
from satchel.chat.queries import SessionView, notes
from satchel.chat.queries.tree import Follower, Tree
from satchel.chat.records import MessageStatus, Node
from satchel.chat.weave import Weft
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
    """Erase what this device has seen of a session, here and everywhere."""
    with edit(store, session_id) as session:
        for scope, local_only in session.generations():
            if not local_only:
                witness = NewOp(
                    ops.SEEN, rescue.witness_scope(scope), rescue.seen(session.conn, scope)
                )
                session.transaction.record(witness)
            session.transaction.erase([scope], local_only=local_only)
    return session.generation is not None


def end_through(session: SessionView, message_id: str) -> Node:
    """The end of a branch through a message: as it was left here, or the newest if it is open."""
    node = session.known_node(message_id)
    tree = Tree(session.conn, session.id, session.local_only)
    as_left = not session.is_active(node)
    return session.known_node(placement.end_through(tree, node.id, as_left=as_left))


def keep(store: Store, session_id: str) -> None:
    """Let a session that was rescued from a delete sync like any other."""
    with edit(store, session_id) as session:
        queries.header(session.conn, session_id)
        if not (session.generation and session.local_only and session.field(rescue.RESCUED_FROM)):
            raise InvalidInput(f"Session {session_id!r} was not rescued from a delete. Leave it.")
        if notes.turns_in(session.conn, session_id):
            raise InvalidInput(f"Session {session_id!r} is owed a reply. Keep it after that.")
        scope = session.generation.scope
        copy = rescue.whole(session, scope)
        ops.record_copy(session.transaction, session_id, copy, local_only=False)
        session.transaction.erase([scope], local_only=True)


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
        self._newest: Node | None = None  # added by this editor, so nothing follows it

    @property
    def conn(self) -> Connection:
        return self.transaction.conn

    @property
    def _tree(self) -> Tree:
        return Tree(self.conn, self.id, self.local_only)

    def append(
        self,
        plain: dict[str, Any],
        parent: Node | None,
        *,
        created_at: datetime | None = None,
        status: MessageStatus = "complete",
        reply: ReplyDetails | None = None,
        **marks: str | bool | None,
    ) -> Node:
        """Add a message, which becomes the active leaf unless it is `aside`.

        `marks` are keys of its payload. Unless it is said to `follow` or has a `twin`, it is a
        version of whatever stands under `parent` already.
        """
        if not (marks.get("follows") or marks.get("twin")):
            parent, link = self._link(parent)
            marks |= link
        extra = dict(plain)
        body: dict[str, Any] = {"role": extra.pop("role"), "depth": 0}
        if isinstance(extra.get("content"), str):
            body["content"] = extra.pop("content")
        if parent:
            body |= {"parent": parent.id, "depth": parent.written_depth + 1}
        optional = {"extra": extra, "reply": reply, "device": self.transaction.device, **marks}
        body |= {key: value for key, value in optional.items() if value}
        if status != "complete":
            body["status"] = status
        id, scope = self._record(ops.MESSAGE, body, parent, created_at)
        self._newest = Node(id, scope, parent.depth + 1 if parent else 0, body["depth"])
        self._forget_leaf()
        return self._newest

    def move_leaf(self, leaf: Node | None) -> None:
        """End the thread at a message, on every device."""
        # Choosing a version draws later runs after it, and a second move cuts them off.
        for _ in range(2):
            if (leaf and leaf.id) != self.leaf_id:
                self._state_leaf(leaf)

    def touch(self, at: datetime | None = None) -> None:
        """State the active leaf. That makes this the last session changed, and dates it."""
        self._state_leaf(self.leaf, at)

    def look_at(self, leaf: Node) -> None:
        """End the thread at a message on this device alone, until anything is added to it."""
        if leaf.id != self.leaf_id:
            look = LookPayload(session=self.id, at=to_micros(), leaf=leaf.id, left=self.leaf_id)
            self.transaction.record(NewOp(ops.LOOK, leaf.scope, look, local_only=True))
            self._forget_leaf()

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
            notes.unqueue(self.conn, question.id)

    def is_followed(self, node: Node) -> bool:
        """Whether anything was written after it, leaving aside runs that were woven in there."""
        return any(each.weft != Weft.RUN for each in self._following(node))

    # Places in the tree: where a question goes

    def follow_up(self, question: dict[str, Any]) -> Node:
        self.withdraw_queued(self.leaf)
        return self.append(question, self.leaf, asks=True)

    def end(self) -> Node:
        """What the next reply follows. In an empty session, that is a place with no id."""
        if not self.generations():
            self.set_field(CREATED, True)
        return self.leaf or Node("", self._scope, -1, -1)

    def rewrite(self, message_id: str, question: dict[str, Any]) -> Node:
        """Put a question beside an earlier one."""
        original = self.known_message(message_id)
        if original.role != "user":
            raise InvalidInput(f"Message {message_id} is no question. Use regenerate instead.")
        self.withdraw_queued(self.node(message_id))
        return self.append(question, self.node(original.parent_id), asks=True)

    def asked_again(self, message_id: str | None) -> Node:
        """What a reply answered, or else the message itself. By default that is the active leaf."""
        found = self.known_message(message_id or self.leaf_id)
        asked = found.parent_id if found.role == "assistant" else found.id
        # The whole thread is read only where its last messages hold no question.
        threads = (self.thread(asked, from_depth=depth) for depth in (found.depth - 1, 0))
        if not any(each.role == "user" for thread in threads for each in thread):
            raise InvalidInput("There is no question here to answer. Send one first.")
        return self.known_node(asked)

    def _following(self, node: Node | None) -> list[Follower]:
        if node and node is self._newest:
            return []
        return self._tree.following(node and node.id, node.depth + 1 if node else 0)

    def _link(self, parent: Node | None) -> tuple[Node | None, dict[str, str | bool | None]]:
        """The origin and the marks that put a new message directly under `parent`."""
        if not (versions := self._following(parent)):
            return parent, {"follows": not (parent and parent.spare)}
        for each in versions:
            if each.follows or each.beside:
                origin = self.node(each.origin_id) if each.weft == Weft.RUN else parent
                return origin, {"beside": each.beside or each.id}
        return parent, {}

    def _state_leaf(self, leaf: Node | None, at: datetime | None = None) -> None:
        self._newest = None  # a run may have been woven in after it
        body = {"leaf": leaf and leaf.id, "onward": not self._following(leaf)}
        self._record(ops.LEAF, body, leaf, at)
        self._forget_leaf()

    def _forget_leaf(self) -> None:
        vars(self).pop("leaf", None)

    def _record(
        self, kind: OpKind[Any], body: dict[str, Any], beside: Node | None, at: datetime | None
    ) -> tuple[str, str]:
        # A change shares the fate of the message that it builds on.
        scope = beside.scope if beside and not self.local_only else self._scope
        payload = {"session": self.id, "at": to_micros(at), **body}
        return self.transaction.record(NewOp(kind, scope, payload, self.local_only)), scope
