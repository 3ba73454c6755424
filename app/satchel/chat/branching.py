"""Places in a session's tree: where a question goes, and where a branch ends."""

from collections.abc import Sequence
from typing import Any

from satchel.base.errors import InvalidInput, NotFound
from satchel.store import messages
from satchel.store.messages import Node
from satchel.store.records import Message
from satchel.store.writer import Writer


def follow_up(writer: Writer, question: dict[str, Any]) -> Node:
    writer.withdraw_queued(writer.leaf)
    return writer.append(question, writer.leaf)


def rewrite(writer: Writer, message_id: str, question: dict[str, Any]) -> Node:
    """Put a question beside an earlier one."""
    original = message(writer, message_id)
    if original.role != "user":
        raise InvalidInput(f"Message {message_id} is no question. Use regenerate instead.")
    writer.withdraw_queued(node(writer, message_id))
    parent = messages.node(writer.conn, writer.session_id, original.parent_id)
    return writer.append(question, parent)


def asked_again(writer: Writer, message_id: str | None) -> Node:
    """What a reply answered, or else the message itself. By default that is the active leaf."""
    found = message(writer, message_id or (writer.leaf and writer.leaf.id))
    asked = found.parent_id if found.role == "assistant" else found.id
    if not any(each.role == "user" for each in messages.thread(writer.conn, asked)):
        raise InvalidInput("There is no question here to answer. Send one first.")
    return node(writer, asked)


def newest_below(writer: Writer, message_id: str) -> Node:
    newest = node(writer, message_id).id
    below = {newest}
    for each in messages.tree(writer.conn, writer.session_id):
        if each.parent_id in below:
            newest = each.id
            below.add(newest)
    return node(writer, newest)


def leaves(tree: Sequence[Message]) -> list[Message]:
    parents = {each.parent_id for each in tree}
    return [each for each in tree if each.id not in parents]


def node(writer: Writer, message_id: str | None) -> Node:
    if found := messages.node(writer.conn, writer.session_id, message_id):
        return found
    raise _absent(writer, message_id)


def message(writer: Writer, message_id: str | None) -> Message:
    condition = "m.id = ? AND m.session_id = ?"
    if found := messages.where(writer.conn, condition, message_id, writer.session_id):
        return found[0]
    raise _absent(writer, message_id)


def _absent(writer: Writer, message_id: str | None) -> NotFound:
    return NotFound(f"Session {writer.session_id!r} has no message {message_id or 'yet'}.")
