"""Reading a message from its row and its op."""

import json
import logging
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from satchel.base.times import from_micros
from satchel.chat.payloads import ReplyDetails
from satchel.chat.records import Message, MessageStatus, Stored, text_of
from satchel.chat.weave import Weft

log = logging.getLogger(__name__)

UNANSWERED = "unanswered"  # the field that names a question which every backend refused

DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError)

_STATUSES = get_args(MessageStatus)
_REPLY_KEYS = frozenset(ReplyDetails.__annotations__)  # a newer version may write more

WITH_OP = "JOIN sync_ops o ON o.position = m.number"
SHOWN = f"m.weft != {Weft.TWIN}"

# A payload is read as bytes, since sqlite3 would fail the whole query on one row of bad UTF-8.
# Another device's question waits until anything follows or replaces it.
COLUMNS = f"""
SELECT o.id, m.session_id, (SELECT id FROM sync_ops WHERE position = m.parent), m.depth,
       CAST(o.payload AS BLOB),
       o.id IN (SELECT question_id FROM turn WHERE owner IS NULL)
       OR (m.asks AND NOT m.own AND NOT EXISTS (
               SELECT 1 FROM message c WHERE c.session_id = m.session_id
               AND c.depth IN (m.depth + 1, m.depth) AND c.number != m.number
               AND (c.origin = m.number OR c.parent = m.parent AND c.counter > m.counter))
           AND NOT EXISTS (
               SELECT 1 FROM field f JOIN sync_ops USING (position)
               WHERE f.scope = o.scope AND f.family = '{UNANSWERED}' AND instr(payload, o.id)))
"""


def number_of(id: str) -> str:
    """SQL for the number of the message with this id, where a twin stands for its first copy."""
    return f"""(
        SELECT iif(weft = {Weft.TWIN}, parent, number)
        FROM sync_ops CROSS JOIN message ON number = position WHERE id = {id})"""


def decode(rows: Iterable[Sequence[Any]]) -> list[Stored]:
    decoded = []
    for row in rows:
        try:
            decoded.append(_stored(row))
        except DAMAGE as error:
            log.warning(
                "Skipped the damaged message %s of session %r (%s)",
                *(row[0], row[1], type(error).__name__),
            )
    return decoded


def _stored(row: Sequence[Any]) -> Stored:
    id, session_id, parent_id, depth, payload, queued = row
    body = json.loads(payload.decode())
    plain = {key: body[key] for key in ("role", "content") if key in body}
    others = body.get("extra", {})
    plain.update(others.items())
    status: Any = "queued" if queued else body.get("status", "complete")
    if status not in _STATUSES:
        raise ValueError(status)
    reply = body.get("reply", {})
    details = {key: value for key, value in reply.items() if key in _REPLY_KEYS}
    if backend := details.get("backend"):
        details.setdefault("backends", [backend])
    message = Message(
        id=id,
        session_id=session_id,
        parent_id=parent_id,
        depth=int(depth),
        role=plain["role"],
        content=text_of(plain.get("content")),
        status=status,
        created_at=from_micros(body["at"]),
        extra=others,
        device=body.get("device"),
        **details,
    )
    return Stored(message, plain)
