"""Reading across sessions."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import Connection, func
from sqlmodel import col, select

from satchel.base.errors import NotFound
from satchel.base.limits import check_name
from satchel.base.times import from_micros
from satchel.chat.queries.messages import COLUMNS, DAMAGE, WITH_OP, decode, number_of
from satchel.chat.queries.view import SessionView
from satchel.chat.records import Message, SessionHeader, text_of
from satchel.chat.tables import FieldRow, SessionRow
from satchel.chat.weave import Weft
from satchel.store.queries import EACH, listed, run

log = logging.getLogger(__name__)

MAX_CANDIDATES = 200
RECENT_MESSAGES = 8  # how far back a client that sends only the last few can edit or ask again

# Through the sessions, so that each part uses an index. Leaves first, and the newest first.
_CANDIDATES = f"""
SELECT o.id, m.session_id, true AS is_leaf, m.number
FROM session s CROSS JOIN message m ON m.number = s.ending {WITH_OP}
WHERE m.role = :role AND instr(o.payload, :text)
UNION
SELECT o.id, m.session_id, m.number = s.ending, m.number
FROM session s CROSS JOIN message m ON m.session_id = s.id AND m.depth = :depth {WITH_OP}
WHERE m.role = :role AND m.answers AND instr(o.payload, :text)
UNION
SELECT o.id, m.session_id, m.number = s.ending, m.number
FROM session s CROSS JOIN message e ON e.number = s.ending
CROSS JOIN message m ON m.session_id = s.id
    AND m.depth BETWEEN max(e.depth - {RECENT_MESSAGES}, :depth + 1) AND e.depth {WITH_OP}
WHERE m.role = :role AND m.answers AND instr(o.payload, :text)
ORDER BY is_leaf DESC, number DESC LIMIT :limit
"""
_CITING = f"""
SELECT scope FROM turn UNION SELECT scope FROM session WHERE id IN (
    SELECT m.session_id FROM message m {WITH_OP},
        json_each(iif(instr(o.payload, ?) AND json_valid(o.payload), o.payload, '{{}}'), ?) cited
    WHERE m.answers AND cited.value IN {EACH})
"""
_INDEXABLE = f"""
SELECT m.number, m.session_id, CAST(m.depth AS INTEGER), CAST(o.payload AS BLOB)
FROM message m {WITH_OP}
"""
_AFTER = f"{_INDEXABLE} WHERE m.number > ? ORDER BY m.number LIMIT ?"
_AT = f"{_INDEXABLE} WHERE m.number IN {EACH}"
_NUMBERED = f"""
{COLUMNS}, asked.number FROM message asked
JOIN message m ON m.number = iif(asked.weft = {Weft.TWIN}, asked.parent, asked.number) {WITH_OP}
WHERE asked.number IN {EACH}
"""


class Indexable(NamedTuple):
    number: int
    session_id: str
    depth: int
    at: int
    text: str


def headers(conn: Connection, session_id: str | None = None) -> list[SessionHeader]:
    """Every session, or just one, the most recently changed first."""
    query = (
        select(
            SessionRow.id,
            func.min(SessionRow.started_at),
            func.max(SessionRow.updated_at),
            func.max(SessionRow.local_only),
        )
        .group_by(SessionRow.id)
        .order_by(func.max(SessionRow.counter).desc(), SessionRow.id)
    )
    if session_id is not None:
        query = query.where(SessionRow.id == session_id)
    found = []
    for id, started, updated, local_only in conn.execute(query).all():
        try:
            times = {"started_at": from_micros(started), "updated_at": from_micros(updated)}
        except (TypeError, OverflowError):
            log.warning("Skipped the damaged session %r", id)
            continue
        title = SessionView(conn, id).title()
        found.append(SessionHeader(id=id, title=title, local_only=local_only, **times))
    return found


def header(conn: Connection, session_id: str) -> SessionHeader:
    for found in headers(conn, check_name("session id", session_id)):
        return found
    raise NotFound(
        f"There is no session {session_id!r}. `satchel sessions list` shows those there are."
    )


def sessions_with(conn: Connection, family: str) -> list[str]:
    """Those with a field whose key is `family` up to any dot, the least recently changed first."""
    query = (
        select(SessionRow.id)
        .join(FieldRow, col(FieldRow.scope) == SessionRow.scope)
        .where(FieldRow.family == family)
        .group_by(SessionRow.id)
        .order_by(func.max(SessionRow.counter), col(SessionRow.id).desc())
    )
    return list(conn.scalars(query))


def find_message(conn: Connection, id: str | None) -> Message | None:
    rows = run(conn, f"{COLUMNS} FROM message m {WITH_OP} WHERE m.number = {number_of('?')}", [id])
    return next((stored.message for stored in decode(rows)), None)


def numbered(conn: Connection, numbers: Iterable[int]) -> dict[int, Message]:
    """Two imports of one message have a number each, and both give the one that shows."""
    rows = run(conn, _NUMBERED, [listed(numbers)]).fetchall()
    return {row[-1]: stored.message for row in rows for stored in decode([row[:-1]])}


def messages_after(conn: Connection, number: int, limit: int, max_chars: int) -> list[Indexable]:
    """Those stored after a message. The one that reaches `max_chars` is the last."""
    found = []
    rows = run(conn, _AFTER, [number, limit])
    for row in rows:
        found.append(_indexable(*row))
        if (max_chars := max_chars - len(found[-1].text)) <= 0:
            break
    rows.close()
    return found


def messages_at(conn: Connection, numbers: Iterable[int]) -> list[Indexable]:
    return [_indexable(*row) for row in run(conn, _AT, [listed(numbers)])]


def thread_ends(conn: Connection, role: str, text: str, depth: int) -> list[tuple[str, str, bool]]:
    """Leaves that hold a text, and such replies at `depth` or near a leaf.

    Of each, its id, its session's, and whether it is a leaf.
    """
    asked = {"role": role, "text": json.dumps(text)[1:-1], "depth": depth, "limit": MAX_CANDIDATES}
    return [row[:3] for row in run(conn, _CANDIDATES, asked)]


def scopes_citing(conn: Connection, detail: str, ids: Iterable[str]) -> list[str]:
    """Where a reply lists one of `ids` under `detail`, or one that is still owed might."""
    return [scope for (scope,) in run(conn, _CITING, [detail, f"$.reply.{detail}", listed(ids)])]


def _indexable(number: int, session_id: str, depth: int, payload: bytes) -> Indexable:
    at, text = 0, ""
    with suppress(*DAMAGE):  # a damaged one must not stop the index
        body = json.loads(payload)
        content = body.get("content", body.get("extra", {}).get("content"))
        at, text = int(body["at"]), text_of(content)
    return Indexable(number, session_id, depth, at, text)
