"""Reading sessions and their fields. The live generations of one id show as one session."""

import json
import logging
import textwrap
from typing import Any, NamedTuple

from sqlalchemy import Connection, func
from sqlmodel import select

from satchel.driver import run
from satchel.base.errors import NotFound
from satchel.store import messages
from satchel.base.limits import check_name
from satchel.store.records import SessionInfo, from_micros
from satchel.store.tables import SessionRow

log = logging.getLogger(__name__)

TITLE = "title"
TITLE_CHARS = 60
TOPIC, MODE, TARGET = "lesson.topic", "lesson.mode", "lesson.target"

# Driver SQL, since a listing runs it twice for each of perhaps thousands of imported sessions.
# A local-only generation has a counter of its own, and always wins on its device.
_FIELDS = """
SELECT f.key, CAST(f.value AS BLOB) FROM session s JOIN field f USING (scope)
WHERE s.id = :id AND substr(f.key, 1, length(:prefix)) = :prefix ORDER BY s.local_only, f.rank
"""


class Generation(NamedTuple):
    scope: str
    local_only: bool
    counter: int
    leaf_id: str | None


def generations(conn: Connection, session_id: str) -> list[Generation]:
    """The one that takes writes comes first: a local-only one, else that of the active leaf."""
    rows = run(
        conn,
        "SELECT scope, local_only, counter, leaf_id FROM session WHERE id = ?"
        " ORDER BY local_only DESC, leaf_rank DESC, scope",
        (session_id,),
    )
    return [Generation(scope, bool(local), counter, leaf) for scope, local, counter, leaf in rows]


def current(conn: Connection, session_id: str) -> Generation | None:
    return next(iter(generations(conn, session_id)), None)


def leaf_id(conn: Connection, session_id: str) -> str | None:
    generation = current(conn, session_id)
    return generation.leaf_id if generation else None


def is_local_only(conn: Connection, session_id: str) -> bool:
    generation = current(conn, session_id)
    return generation is not None and generation.local_only


def is_live(conn: Connection, scope: str) -> bool:
    return conn.scalar(select(SessionRow.id).where(SessionRow.scope == scope)) is not None


def fields(
    conn: Connection, session_id: str, prefix: str = "", *, removed_too: bool = False
) -> dict[str, Any]:
    """The winning value of each key that starts with `prefix`, which is taken off."""
    rows = conn.exec_driver_sql(_FIELDS, {"id": session_id, "prefix": prefix})
    values = {}
    for key, value in rows:
        try:
            values[key.removeprefix(prefix)] = json.loads(value)
        except ValueError:
            log.warning("Skipped the damaged field %r of session %r", key, session_id)
    return {key: value for key, value in sorted(values.items()) if removed_too or value is not None}


def lesson(conn: Connection, session_id: str) -> list[str | None]:
    """A session's topic, mode and validation target."""
    found = fields(conn, session_id, "lesson")
    values = (found.get(key.removeprefix("lesson")) for key in (TOPIC, MODE, TARGET))
    return [value if isinstance(value, str) else None for value in values]


def listing(conn: Connection, session_id: str | None = None) -> list[SessionInfo]:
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
        topic, mode, target = lesson(conn, id)
        found.append(
            SessionInfo(
                id=id,
                title=_title(conn, id),
                local_only=local_only,
                type="validation" if target else mode or ("explain" if topic else "chat"),
                topic=topic,
                validation_target=target,
                **times,
            )
        )
    return found


def get(conn: Connection, session_id: str) -> SessionInfo:
    for found in listing(conn, check_name("session id", session_id)):
        return found
    raise NotFound(
        f"There is no session {session_id!r}. `satchel sessions list` shows those there are."
    )


def _title(conn: Connection, session_id: str) -> str:
    title = fields(conn, session_id, TITLE).get("")
    if isinstance(title, str):
        return title
    first = messages.where(
        conn,
        "m.session_id = ? AND m.role = 'user' ORDER BY m.depth, m.counter, m.id LIMIT 1",
        session_id,
    )
    words = " ".join(first[0].content[: 20 * TITLE_CHARS].split()) if first else ""
    if len(words) <= TITLE_CHARS:
        return words or session_id
    return textwrap.wrap(words, TITLE_CHARS - 1)[0] + "…"
