"""A request that repeats an idempotency key follows the first one's turn, and stores nothing."""

import hashlib
from collections.abc import Callable

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_name
from satchel.chat.queries import SessionView, notes
from satchel.chat.records import Message, Node
from satchel.chat.reply import Event, LiveReply, Reply, ReplyStream, stored_reply
from satchel.chat.sessions import SessionEditor
from satchel.chat.tables import ReceiptRow


class Receipt:
    """`text` is that of the question, where the request brings one."""

    def __init__(self, session_id: str, key: str, text: str | None) -> None:
        self._key = check_name("idempotency key", key)
        self._digest = hashlib.sha256(f"{session_id}\0{key}".encode()).hexdigest()
        self._text = text

    def earlier(self, session: SessionView) -> Message | None:
        """The question that this key has already asked."""
        found = session.message(notes.receipt(session.conn, self._digest))
        if found and self._text not in (None, found.content):
            raise InvalidInput(
                f"The idempotency key {self._key!r} was used for another message. Use a new key."
            )
        return found

    def once(self, session: SessionEditor, question: Callable[[SessionEditor], Node]) -> Node:
        """The question to answer: a new one, or the earlier one if every backend refused it."""
        if earlier := self.earlier(session):
            _refuse_if_settled(session, earlier)
            return session.known_node(earlier.id)
        node = question(session)
        notes.save_receipt(session.conn, ReceiptRow(digest=self._digest, message_id=node.id))
        return node


class Repeated(Exception):
    """Ends the staging of a turn that has had its outcome."""

    def __init__(self, question: Message, answer: Message | None) -> None:
        self.question = question
        self.answer = answer


def _refuse_if_settled(session: SessionView, question: Message) -> None:
    if notes.turns(session.conn, question_id=question.id):  # queued, or being answered
        raise Repeated(question, None)
    following = [m for m in session.messages_at(question.depth + 1) if m.parent_id == question.id]
    if following:
        replies = (m for m in reversed(following) if m.role == "assistant")
        raise Repeated(question, next(replies, None))


def replay(repeated: Repeated, complete: Callable[[Reply, Message], Reply]) -> ReplyStream:
    """The events of a finished turn. `complete` adds what its message only refers to."""
    session_id, answer = repeated.question.session_id, repeated.answer
    live = LiveReply()
    if answer is None:
        live.finish(Reply(session_id=session_id, status="queued"))
        return ReplyStream(live, repeated.question.id)
    live.emit(Event("backend", backend=answer.backend))
    if answer.content:
        live.emit(Event("token", answer.content, answer.backend))
    live.finish(complete(stored_reply(answer), answer))
    return ReplyStream(live, repeated.question.id)
