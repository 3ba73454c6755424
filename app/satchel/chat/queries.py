"""The chat's SQL. A damaged row is reported and skipped.

What runs for every message or turn is the driver's own SQL, which the append, sync and turn
benchmarks need. The rest goes through the tables' models.
"""

import json
import logging
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, get_args

from sqlalchemy import (
    Connection,
    Integer,
    LargeBinary,
    Row,
    cast,
    delete,
    func,
    insert,
    literal_column,
    update,
)
from sqlmodel import col, select

from satchel.base.errors import NotFound
from satchel.base.limits import check_name
from satchel.base.times import from_micros
from satchel.chat.records import (
    Generation,
    Message,
    MessageStatus,
    Node,
    SessionHeader,
    Stored,
    Trim,
    text_of,
)
from satchel.chat.tables import FieldRow, MessageRow, ReceiptRow, SessionRow, TrimRow, TurnRow
from satchel.store.queries import EACH, each, listed, load, run, run_many
from satchel.store.tables import storable

log = logging.getLogger(__name__)

TITLE = "title"
TITLE_CHARS = 60
MAX_CANDIDATES = 200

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
_GENERATIONS = """
SELECT scope, local_only, counter, leaf_id FROM session WHERE id = ?
ORDER BY local_only DESC, leaf_rank DESC, scope
"""
_NODE = """
SELECT id, scope, CAST(depth AS INTEGER), head_id FROM message WHERE id = ? AND session_id = ?
"""
# A local-only generation always wins on its device.
_FIELDS = """
SELECT f.key, CAST(f.value AS BLOB) FROM session s JOIN field f USING (scope)
WHERE s.id = :id AND substr(f.key, 1, length(:prefix)) = :prefix ORDER BY s.local_only, f.rank
"""
# Through the sessions, so that both halves use an index. Leaves first, and the newest first.
_CANDIDATES = """
SELECT m.id, m.session_id, m.id = s.leaf_id AS is_leaf, m.number
FROM session s CROSS JOIN message m ON m.id = s.leaf_id
WHERE m.role = :role AND instr(coalesce(m.content, ''), :text)
UNION
SELECT m.id, m.session_id, m.id = s.leaf_id, m.number
FROM session s CROSS JOIN message m ON m.session_id = s.id AND m.depth = :depth
WHERE m.role = :role AND m.reply IS NOT NULL AND instr(m.content, :text)
ORDER BY is_leaf DESC, number DESC LIMIT :limit
"""
_CITING = f"""
SELECT scope FROM turn UNION SELECT scope FROM session WHERE id IN (
    SELECT session_id
    FROM message, json_each(iif(json_valid(reply), reply, '{{}}'), '$.' || ?) cited
    WHERE instr(reply, ?) AND cited.value IN {EACH})
"""
_ADD_MESSAGE = """
INSERT OR IGNORE INTO message (id, scope, session_id, counter, parent_id, depth, head_id, role,
                               content, status, created_at, extra, reply)
VALUES (:id, :scope, :session_id, :counter, :parent_id, :depth, :head_id, :role,
        :content, :status, :created_at, :extra, :reply)
"""
_ADD_TURN = """
INSERT INTO turn (id, scope, session_id, question_id, leaf_id, options, owner, partial)
VALUES (:id, :scope, :session_id, :question_id, :leaf_id, :options, :owner, '')
"""
_SET_FIELD = """
INSERT INTO field (scope, key, value, rank) VALUES (:scope, :key, :value, :rank)
ON CONFLICT (scope, key) DO UPDATE SET value = :value, rank = :rank WHERE :rank > rank
"""
_TOUCH_SESSION = """
INSERT INTO session (scope, id, local_only, started_at, updated_at, counter, leaf_id, leaf_rank)
VALUES (:scope, :id, :local_only, :started_at, :updated_at, :counter, :leaf_id, :leaf_rank)
ON CONFLICT (scope) DO UPDATE SET
    started_at = min(started_at, :started_at),
    updated_at = max(updated_at, :updated_at),
    counter = max(counter, :counter),
    leaf_id = iif(:leaf_rank > leaf_rank, :leaf_id, leaf_id),
    leaf_rank = max(leaf_rank, :leaf_rank)
"""


class SessionView:
    """One session as one transaction sees it. A session that does not exist is an empty one."""

    def __init__(self, conn: Connection, id: str) -> None:
        self._conn = conn
        self.id = id

    @property
    def conn(self) -> Connection:
        return self._conn

    def generations(self) -> list[Generation]:
        """The one that takes writes comes first: a local-only one, else that of the active leaf."""
        rows = run(self.conn, _GENERATIONS, [self.id])
        return [Generation(scope, bool(local), *rest) for scope, local, *rest in rows]

    @cached_property
    def generation(self) -> Generation | None:
        return next(iter(self.generations()), None)

    @cached_property
    def local_only(self) -> bool:
        return bool(self.generation and self.generation.local_only)

    @cached_property
    def leaf_id(self) -> str | None:
        """The end of the active thread."""
        return self.generation and self.generation.leaf_id

    @cached_property
    def leaf(self) -> Node | None:
        return self.node(self.leaf_id)

    def node(self, message_id: str | None) -> Node | None:
        row = run(self.conn, _NODE, (message_id, self.id)).fetchone()
        return row and Node(*row)

    def message(self, id: str | None) -> Message | None:
        return next(iter(self._where("m.id = ?", id)), None)

    def messages_at(self, depth: int) -> list[Message]:
        """On any branch, oldest first."""
        return self._where("m.depth = ? ORDER BY m.counter", depth)

    def stored_thread(
        self, leaf_id: str | None, *, from_depth: int = 0, max_bytes: int | None = None
    ) -> list[Stored]:
        """The messages down to a leaf, oldest first; with `max_bytes`, about the last so many."""
        bounds = {"leaf": leaf_id, "from_depth": from_depth, "bytes": max_bytes}
        return _decode(run(self.conn, _READ_THREAD, bounds))

    def thread(self, leaf_id: str | None, **bounds: Any) -> list[Message]:
        return [stored.message for stored in self.stored_thread(leaf_id, **bounds)]

    def ancestor(self, leaf_id: str, depth: int) -> str | None:
        """The id of the message at `depth` in a leaf's thread."""
        bounds = {"leaf": leaf_id, "from_depth": depth, "bytes": None}
        return next((id for (id,) in run(self.conn, _ANCESTOR, bounds).fetchall()), None)

    def stored_tree(self) -> list[Stored]:
        """Every message, parents first, in the same order on every device."""
        query = f"{_SELECT} FROM message m WHERE m.session_id = ? ORDER BY m.counter, m.depth, m.id"
        return _decode(run(self.conn, query, [self.id]))

    def tree(self) -> list[Message]:
        return [stored.message for stored in self.stored_tree()]

    def message_ids(self, scope: str) -> Sequence[str]:
        query = select(MessageRow.id).filter_by(session_id=self.id, scope=scope)
        return self.conn.scalars(query).all()

    def fields(self, prefix: str = "", *, removed_too: bool = False) -> dict[str, Any]:
        """The winning value of each key that starts with `prefix`, which is taken off."""
        values = {}
        for key, value in run(self.conn, _FIELDS, {"id": self.id, "prefix": prefix}):
            try:
                values[key.removeprefix(prefix)] = json.loads(value)
            except ValueError:
                log.warning("Skipped the damaged field %r of session %r", key, self.id)
        return {
            key: each for key, each in sorted(values.items()) if removed_too or each is not None
        }

    def field(self, key: str) -> Any:
        return self.fields(key).get("")

    def title(self) -> str:
        if isinstance(title := self.field(TITLE), str):
            return title
        first = self._where("m.role = 'user' ORDER BY m.depth, m.counter, m.id LIMIT 1")
        words = " ".join(first[0].content[: 20 * TITLE_CHARS].split()) if first else ""
        if len(words) <= TITLE_CHARS:
            return words or self.id
        return textwrap.wrap(words, TITLE_CHARS - 1)[0] + "…"

    def _where(self, condition: str, *values: object) -> list[Message]:
        query = f"{_SELECT} FROM message m WHERE m.session_id = ? AND {condition}"
        return [stored.message for stored in _decode(run(self.conn, query, (self.id, *values)))]


class SessionPreview(SessionView):
    """A session as it would be with some fields set."""

    def __init__(self, conn: Connection, id: str, assumed: Mapping[str, object]) -> None:
        super().__init__(conn, id)
        self._assumed = assumed

    def fields(self, prefix: str = "", *, removed_too: bool = False) -> dict[str, Any]:
        values = super().fields(prefix, removed_too=True) | {
            key.removeprefix(prefix): value
            for key, value in self._assumed.items()
            if key.startswith(prefix)
        }
        return {k: value for k, value in sorted(values.items()) if removed_too or value is not None}


# Across sessions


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


def find_message(conn: Connection, id: str | None) -> Message | None:
    rows = run(conn, f"{_SELECT} FROM message m WHERE m.id = ?", [id])
    return next((stored.message for stored in _decode(rows)), None)


def thread_ends(conn: Connection, role: str, text: str, depth: int) -> list[tuple[str, str]]:
    """The message and session ids of leaves, and of replies at `depth`, that hold a text."""
    asked = {"role": role, "text": storable(text), "depth": depth, "limit": MAX_CANDIDATES}
    return [row[:2] for row in run(conn, _CANDIDATES, asked)]


def scopes_citing(conn: Connection, detail: str, ids: Iterable[str]) -> list[str]:
    """Where a reply lists one of `ids` under `detail`, or one that is still owed might."""
    return [scope for (scope,) in run(conn, _CITING, [detail, detail, listed(ids)])]


def messages_after(conn: Connection, id: str | None, limit: int) -> Sequence[Row[*tuple[Any, ...]]]:
    """The id, session, depth, time and bytes of those stored after a message."""
    m = MessageRow
    start = func.coalesce(select(m.number).where(m.id == id).scalar_subquery(), 0)
    query = select(m.id, m.session_id, cast(m.depth, Integer), m.created_at)
    text = cast(func.coalesce(m.content, ""), LargeBinary)
    later = query.add_columns(text).where(m.number > start)
    return conn.execute(later.order_by(col(m.number)).limit(limit)).all()


# Applying ops


def add_messages(conn: Connection, rows: Iterable[dict[str, Any]]) -> None:
    run_many(conn, _ADD_MESSAGE, rows)


def set_fields(conn: Connection, rows: Iterable[dict[str, Any]]) -> None:
    run_many(conn, _SET_FIELD, rows)


def touch_sessions(conn: Connection, rows: Iterable[dict[str, Any]]) -> None:
    run_many(conn, _TOUCH_SESSION, rows)


def sessions_in(conn: Connection, scopes: Iterable[str]) -> Sequence[Row[str, str]]:
    """The scope and session id of those that are live generations."""
    query = select(SessionRow.scope, SessionRow.id).where(col(SessionRow.scope).in_(each(scopes)))
    return conn.execute(query).all()


def delete_generation(conn: Connection, session_id: str, scope: str) -> None:
    conn.execute(delete(MessageRow).filter_by(session_id=session_id, scope=scope))
    for table in (FieldRow, TurnRow, TrimRow, SessionRow):
        conn.execute(delete(table).filter_by(scope=scope))


# This device's own notes


def turns(conn: Connection, **match: object) -> list[TurnRow]:
    """Oldest first."""
    return load(conn, select(TurnRow).filter_by(**match).order_by(literal_column("rowid")))


def add_turn(conn: Connection, row: Mapping[str, object]) -> None:
    run(conn, _ADD_TURN, row)


def update_turns(conn: Connection, match: Mapping[str, object], **values: object) -> int:
    return conn.execute(update(TurnRow).filter_by(**match).values(**values)).rowcount


def save_partial(conn: Connection, id: str, owner: str, backend: str | None, text: str) -> None:
    """Plain SQL, since a local model's threads all wait for the core that this takes."""
    statement = "UPDATE turn SET backend = ?, partial = ? WHERE id = ? AND owner = ?"
    run(conn, statement, [backend, text, id, owner])


def take_turn(conn: Connection, id: str) -> list[tuple[str | None]]:
    """Delete it, and return the leaf that it had noted, if it was there."""
    noted = run(conn, "SELECT leaf_id FROM turn WHERE id = ?", [id]).fetchall()
    run(conn, "DELETE FROM turn WHERE id = ?", [id])
    return noted


def unqueue(conn: Connection, question_id: str) -> None:
    run(conn, "DELETE FROM turn WHERE question_id = ? AND owner IS NULL", [question_id])


def trim(conn: Connection, scope: str, backend: str) -> Trim:
    query = "SELECT depth, max_tokens FROM trim WHERE scope = ? AND backend = ?"
    return Trim(*run(conn, query, [scope, backend]).fetchone() or ())


def save_trim(conn: Connection, scope: str, backend: str, trim: Trim) -> None:
    if sessions_in(conn, [scope]):
        row = {"scope": scope, "backend": backend, **trim._asdict()}
        conn.execute(insert(TrimRow).prefix_with("OR REPLACE"), row)


def receipt(conn: Connection, digest: str) -> str | None:
    return conn.scalar(select(ReceiptRow.message_id).filter_by(digest=digest))


def save_receipt(conn: Connection, row: ReceiptRow) -> None:
    conn.execute(insert(ReceiptRow).prefix_with("OR REPLACE"), row.model_dump())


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
    if status.decode() not in get_args(MessageStatus):
        raise ValueError(status)
    details = json.loads(reply) if reply else {}
    if backend := details.get("backend"):
        details.setdefault("backends", [backend])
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
        **details,
    )
    return Stored(message, plain)
