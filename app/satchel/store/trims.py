"""Where each backend's prompt for a session last started."""

from typing import NamedTuple

from sqlalchemy import Connection, insert
from sqlmodel import select

from satchel.store import sessions
from satchel.store.database import Database
from satchel.store.tables import TrimRow


class Trim(NamedTuple):
    depth: int = 0
    max_tokens: int | None = None


def load(conn: Connection, scope: str, backend: str) -> Trim:
    query = select(TrimRow.depth, TrimRow.max_tokens)
    row = conn.execute(query.where(TrimRow.scope == scope, TrimRow.backend == backend)).first()
    return Trim(*row) if row else Trim()


def save(db: Database, scope: str, backend: str, trim: Trim) -> None:
    with db.write() as conn:
        if sessions.is_live(conn, scope):
            row = {"scope": scope, "backend": backend, **trim._asdict()}
            conn.execute(insert(TrimRow).prefix_with("OR REPLACE"), row)
