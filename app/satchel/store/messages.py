"""Reading the message tree. A damaged row is reported and skipped."""

import json
import logging
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, get_args

from sqlalchemy import Connection

from satchel.driver import run
from satchel.store.records import Message, Status, from_micros

log = logging.getLogger(__name__)

# Text is read as bytes, since sqlite3 would fail the whole query on one row of bad UTF-8.
_SELECT = """
SELECT m.id, m.session_id, m.parent_id, m.depth, m.created_at, CAST(m.role AS BLOB),
       CAST(m.content AS BLOB), CAST(m.extra AS BLOB), CAST(m.reply AS BLOB),
       CAST(iif(m.id IN (SELECT question_id FROM turn WHERE owner IS NULL), 'queued', m.status)
            AS BLOB)
"""

# Each message costs its bytes and some framing. One that could never fit costs only the framing,
# so that it does not hide those before it. Depth falls at each step, so no damage makes a loop.
_THREAD = """
WITH RECURSIVE thread(number, parent_id, depth, spent) AS (
    SELECT number, parent_id, depth, 0 FROM message WHERE id = :leaf
    UNION ALL
    SELECT m.number, m.parent_id, m.depth, thread.spent + 24 + iif(:bytes IS NULL, 0,
           coalesce(nullif(min(length(CAST(m.content AS BLOB)), :bytes), :bytes), 0))
    FROM thread JOIN message m ON m.id = thread.parent_id AND m.depth < thread.depth
    WHERE m.depth >= :from_depth AND (:bytes IS NULL OR thread.spent < :bytes)
)
"""
_READ_THREAD = f"{_THREAD} {_SELECT} FROM thread JOIN message m USING (number) ORDER BY m.depth"
_ANCESTOR = (
    f"{_THREAD} SELECT id FROM thread JOIN message m USING (number) WHERE m.depth = :from_depth"
)


class Node(NamedTuple):
    """A message's place in the tree: all that is needed to hang another from it."""

    id: str
    scope: str
    depth: int
    head_id: str | None


class Stored(NamedTuple):
    message: Message
    plain: dict[str, Any]  # exactly the dict that was saved


def node(conn: Connection, session_id: str, message_id: str | None) -> Node | None:
    row = run(
        conn,
        "SELECT id, scope, CAST(depth AS INTEGER), head_id FROM message"
        " WHERE id = ? AND session_id = ?",
        (message_id, session_id),
    ).fetchone()
    return None if row is None else Node(*row)


def stored_thread(
    conn: Connection, leaf_id: str | None, *, from_depth: int = 0, max_bytes: int | None = None
) -> list[Stored]:
    """The messages down to a leaf, oldest first; with `max_bytes`, about that much of the end."""
    bounds = {"leaf": leaf_id, "from_depth": from_depth, "bytes": max_bytes}
    return _decode(conn.exec_driver_sql(_READ_THREAD, bounds))


def thread(conn: Connection, leaf_id: str | None, **bounds: Any) -> list[Message]:
    return [stored.message for stored in stored_thread(conn, leaf_id, **bounds)]


def ancestor(conn: Connection, leaf_id: str, depth: int) -> str | None:
    """The id of the message at `depth` in a leaf's thread."""
    bounds = {"leaf": leaf_id, "from_depth": depth, "bytes": None}
    found: str | None = conn.exec_driver_sql(_ANCESTOR, bounds).scalar()
    return found


def stored_tree(conn: Connection, session_id: str) -> list[Stored]:
    """Every message of a session, parents first, in the same order on every device."""
    query = f"{_SELECT} FROM message m WHERE m.session_id = ? ORDER BY m.counter, m.depth, m.id"
    return _decode(conn.exec_driver_sql(query, (session_id,)))


def tree(conn: Connection, session_id: str) -> list[Message]:
    return [stored.message for stored in stored_tree(conn, session_id)]


def where(conn: Connection, condition: str, *values: object) -> list[Message]:
    """Messages by an SQL condition on the table `m`."""
    rows = run(conn, f"{_SELECT} FROM message m WHERE {condition}", values)
    return [stored.message for stored in _decode(rows)]


def _decode(rows: Iterable[Sequence[Any]]) -> list[Stored]:
    decoded = []
    for row in rows:
        try:
            decoded.append(_stored(row))
        except (ValueError, TypeError, AttributeError, OverflowError) as error:
            log.warning(
                "Skipped the damaged message %s of session %r (%s)",
                *(row[0], row[1], type(error).__name__),
            )
    return decoded


def _stored(row: Sequence[Any]) -> Stored:
    id, session_id, parent_id, depth, created_at, role, content, extra, reply, status = row
    plain = {"role": role.decode()}
    if content is not None:
        plain["content"] = content.decode(errors="surrogatepass")
    others = json.loads(extra) if extra else {}
    plain.update(others.items())
    if status.decode() not in get_args(Status):
        raise ValueError(status)
    message = Message(
        id=id,
        session_id=session_id,
        parent_id=parent_id,
        depth=int(depth),
        role=plain["role"],
        content=text_of(plain.get("content")),
        status=status.decode(),
        created_at=from_micros(created_at),
        extra=others,
        **(json.loads(reply) if reply else {}),
    )
    return Stored(message, plain)


def text_of(content: object) -> str:
    """The readable text of content, which providers also give as a list of parts or as null."""
    if isinstance(content, list):
        texts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""
