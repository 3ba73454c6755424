"""Messages and fields point at their ops instead of copying them, and threads are woven.

Shared ops are marked as deferred, so that they are applied again once the store is open. Local-only
changes had no ops, and get them here.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from hashlib import blake2b
from itertools import count
from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0008"
down_revision = "0007"

_MESSAGES = blake2b(b"messages", digest_size=6).hexdigest()  # their collection in the index
_ENTRIES = f"search_entry WHERE collection = '{_MESSAGES}'"
_HAS_OP = "key IN (SELECT id FROM sync_ops WHERE stream = 'own' AND kind = 'message/1')"
_TAGGED = f"iif({{0}} = '', '', '{_MESSAGES}' || replace({{0}}, ' ', ' {_MESSAGES}'))"

# The index takes messages in the order of their ops, so local-only ones are indexed anew.
_REKEY_INDEX = f"""
INSERT INTO search_fts (search_fts, rowid, terms, context)
SELECT 'delete', number, {_TAGGED.format("terms")}, {_TAGGED.format("context")}
FROM {_ENTRIES} AND NOT {_HAS_OP} ORDER BY number;
DELETE FROM search_vector WHERE entry IN (SELECT number FROM {_ENTRIES} AND NOT {_HAS_OP});
DELETE FROM {_ENTRIES} AND NOT {_HAS_OP};
INSERT INTO search_fts (search_fts) VALUES ('optimize');
DELETE FROM search_totals WHERE collection = '{_MESSAGES}';
INSERT INTO search_totals (collection, language, entries, length)
SELECT collection, language, count(*), sum(length) FROM {_ENTRIES} GROUP BY language;
UPDATE search_entry
SET key = (SELECT position FROM sync_ops WHERE id = search_entry.key AND stream = 'own')
WHERE collection = '{_MESSAGES}'
"""
_REPLAY = """
UPDATE turn SET again = question_id IN (SELECT parent_id FROM old_message WHERE parent_id NOTNULL);
UPDATE session SET leaf_rank = '' WHERE NOT local_only;
UPDATE sync_ops SET deferred = 1
WHERE stream = 'own' AND kind IN ('message/1', 'leaf/1', 'field/1') AND payload NOTNULL;
DROP TABLE old_message;
DROP TABLE old_field
"""
_LOCAL_MESSAGES = """
SELECT m.id, m.scope, m.session_id, m.counter, m.parent_id, m.depth, m.head_id, m.role, m.status,
       m.created_at, CAST(m.content AS BLOB) AS content, CAST(m.extra AS BLOB) AS extra,
       CAST(m.reply AS BLOB) AS reply
FROM old_message m JOIN session s USING (scope) WHERE s.local_only ORDER BY m.number
"""
_LOCAL_FIELDS = """
SELECT f.scope, f.key, CAST(f.value AS BLOB) AS value, f.rank, s.id, s.updated_at
FROM old_field f JOIN session s USING (scope) WHERE s.local_only
"""
_ADD_OP = """
INSERT INTO sync_ops (position, id, kind, scope, payload, stream, counter, outbox, deferred)
VALUES (?, ?, ?, ?, ?, '', 0, 0, 0)
"""
_ADD_MESSAGE = """
INSERT INTO message (
    number, session_id, counter, role, size, written_depth, depth, origin, parent, head, answers,
    local_only, own, follows, asks, aside, weft, looked)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 1, 1, 0, 0, 0, 0, 0)
"""
_END_LOCAL_THREADS = """
UPDATE session SET reach = 0, ending = coalesce(
    (SELECT position FROM sync_ops WHERE id = leaf_id AND stream = ''), 0)
WHERE local_only
"""


def upgrade(op: Operations) -> None:
    conn = op.get_bind()
    op.drop_index("ix_message_session_depth")
    op.rename_table("message", "old_message")
    op.rename_table("field", "old_field")
    _create_tables(op)
    _run(conn, _REKEY_INDEX)
    last = conn.exec_driver_sql("SELECT coalesce(max(position), 0) FROM sync_ops").scalar_one()
    positions = count(last + 1)
    _move_local_messages(conn, positions)
    _move_local_fields(conn, positions)
    _run(conn, f"{_END_LOCAL_THREADS}; {_REPLAY}")
    if last:
        op.execute("PRAGMA user_version = 1")  # a rebuild gives back the room of the copies


def _create_tables(op: Operations) -> None:
    def columns(kind: Any, names: str, *, nullable: bool = False) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=nullable) for name in names.split()]

    op.create_table(
        "sync_doomed",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("scope", sa.String, primary_key=True),
    )
    op.create_table(
        "message",
        sa.Column("number", sa.Integer, primary_key=True),
        *columns(sa.String, "session_id role"),
        *columns(sa.String, "awaits beside twin", nullable=True),
        *columns(sa.Boolean, "local_only own follows answers asks aside"),
        *columns(sa.Integer, "counter size written_depth parent depth weft looked"),
        *columns(sa.Integer, "origin head", nullable=True),
    )
    for name, indexed, where in (
        ("session_depth", ["session_id", "depth"], None),
        ("woven", ["session_id", "depth"], sa.text("weft > 0")),
        ("awaiting", ["session_id"], sa.text("origin IS NULL")),
    ):
        op.create_index(f"ix_message_{name}", "message", indexed, sqlite_where=where)
    op.create_table(
        "choice",
        sa.Column("message_id", sa.String, primary_key=True),
        sa.Column("scope", sa.String, primary_key=True),
        *columns(sa.String, "rank"),
    )
    op.create_table(
        "field",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("digest", sa.String, primary_key=True),
        *columns(sa.String, "family rank"),
        *columns(sa.Integer, "position"),
    )
    op.add_column("session", sa.Column("reach", sa.Integer, nullable=False, server_default="2"))
    op.add_column("session", sa.Column("ending", sa.Integer, nullable=False, server_default="0"))
    op.add_column("session", sa.Column("viewing", sa.Integer))
    op.add_column("turn", sa.Column("again", sa.Boolean, nullable=False, server_default="0"))


def _move_local_messages(conn: sa.Connection, positions: Iterator[int]) -> None:
    numbers: dict[str | None, int] = {}
    for old in conn.exec_driver_sql(_LOCAL_MESSAGES):
        number = numbers[old.id] = next(positions)
        body = {"session": old.session_id, "at": old.created_at, "role": old.role}
        body |= {"depth": old.depth, "status": old.status, **_parsed(old, "extra", "reply")}
        if old.parent_id:
            body["parent"] = old.parent_id
        if old.content is not None:
            body["content"] = old.content.decode(errors="replace")
            with suppress(UnicodeDecodeError):  # half an emoji is kept, and only damage replaced
                body["content"] = old.content.decode(errors="surrogatepass")
        conn.exec_driver_sql(_ADD_OP, (number, old.id, "message/1", old.scope, json.dumps(body)))
        parent = numbers.get(old.parent_id, 0)
        place = (old.depth, old.depth, parent, parent, numbers.get(old.head_id))
        about = (old.session_id, old.counter, old.role, len(old.content or b""))
        conn.exec_driver_sql(_ADD_MESSAGE, (number, *about, *place, "reply" in body))


def _move_local_fields(conn: sa.Connection, positions: Iterator[int]) -> None:
    for old in conn.exec_driver_sql(_LOCAL_FIELDS):
        position = next(positions)
        body = {"session": old.id, "at": old.updated_at, "key": old.key, **_parsed(old, "value")}
        conn.exec_driver_sql(_ADD_OP, (position, position, "field/1", old.scope, json.dumps(body)))
        digest = blake2b(old.key.encode(), digest_size=12).hexdigest()
        conn.exec_driver_sql(
            "INSERT INTO field (scope, digest, family, rank, position) VALUES (?, ?, ?, ?, ?)",
            (old.scope, digest, old.key.partition(".")[0], old.rank, position),
        )


def _parsed(row: Any, *names: str) -> dict[str, Any]:
    """Those of a row's JSON columns that are there and whole."""
    found = {}
    for name in names:
        with suppress(ValueError, TypeError):
            found[name] = json.loads(getattr(row, name))
    return found


def _run(conn: sa.Connection, script: str) -> None:
    for statement in script.split(";"):
        conn.exec_driver_sql(statement)
