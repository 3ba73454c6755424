"""A request that repeats an idempotency key follows the first one's turn, and stores nothing."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection

from satchel.prompt.material import Chunk
from satchel.chat.reply import Context, Event, Reply
from satchel.chat.stream import Draft, ReplyStream
from satchel.base.errors import InvalidInput
from satchel.store import messages, receipts
from satchel.base.limits import check_name
from satchel.store.messages import Node
from satchel.store.records import Message
from satchel.store.turns import is_owed
from satchel.store.writer import Writer


@dataclass(frozen=True, slots=True)
class Key:
    session_id: str
    value: str
    text: str | None  # of the question, where the request brings one

    def __post_init__(self) -> None:
        check_name("idempotency key", self.value)

    def earlier(self, conn: Connection) -> Message | None:
        """The question that this key has already asked."""
        found = receipts.find(conn, self.session_id, self.value)
        if found and self.text not in (None, found.content):
            raise InvalidInput(
                f"The idempotency key {self.value!r} was used for another message. Use a new key."
            )
        return found

    def once(self, writer: Writer, question: Callable[[Writer], Node]) -> Node:
        """The question to answer: a new one, or the earlier one if every backend refused it."""
        earlier = self.earlier(writer.conn)
        if earlier and (node := messages.node(writer.conn, self.session_id, earlier.id)):
            _refuse_if_settled(writer.conn, earlier)
            return node
        node = question(writer)
        receipts.keep(writer.conn, self.session_id, self.value, node.id)
        return node


class Repeated(Exception):
    """Ends the staging of a turn that has had its outcome."""

    def __init__(self, question: Message, answer: Message | None) -> None:
        self.question = question
        self.answer = answer


def _refuse_if_settled(conn: Connection, question: Message) -> None:
    if is_owed(conn, question.id):
        raise Repeated(question, None)
    following = messages.where(
        conn,
        "m.session_id = ? AND m.depth = ? AND m.parent_id = ? ORDER BY m.counter",
        *(question.session_id, question.depth + 1, question.id),
    )
    if following:
        replies = (m for m in reversed(following) if m.role == "assistant")
        raise Repeated(question, next(replies, None))


def replay(repeated: Repeated, cite: Callable[[Message], list[Chunk]]) -> ReplyStream:
    """The events of a finished turn, as far as the store knows them."""
    session_id, answer = repeated.question.session_id, repeated.answer
    draft = Draft(repeated.question.id)
    if answer is None:
        draft.finish(Reply(session_id=session_id, status="queued"))
        return ReplyStream(draft)
    draft.emit(Event("backend", backend=answer.backend))
    draft.emit(Event("token", answer.content, answer.backend))
    draft.finish(
        Reply(
            session_id=session_id,
            status=answer.status,
            id=answer.id,
            text=answer.content,
            reasoning=answer.reasoning,
            backend=answer.backend,
            completion_tokens=answer.completion_tokens,
            citations=cite(answer),
            context=Context(prompt_tokens=answer.prompt_tokens or 0),
        )
    )
    return ReplyStream(draft)
