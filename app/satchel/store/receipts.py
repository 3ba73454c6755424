"""Idempotency keys: which message a request has already made. Never synced."""

import hashlib

from sqlalchemy import Connection, insert
from sqlmodel import Field, select

from satchel.store import messages
from satchel.store.records import Message
from satchel.store.tables import Base


class ReceiptRow(Base, table=True):
    """Holds no text, so it may outlive its message. It then counts for nothing."""

    __tablename__ = "receipt"

    digest: str = Field(primary_key=True)  # of the session's id and the key
    message_id: str


def find(conn: Connection, session_id: str, key: str) -> Message | None:
    query = select(ReceiptRow.message_id).where(ReceiptRow.digest == _digest(session_id, key))
    return next(iter(messages.where(conn, "m.id = ?", conn.scalar(query))), None)


def keep(conn: Connection, session_id: str, key: str, message_id: str) -> None:
    row = {"digest": _digest(session_id, key), "message_id": message_id}
    conn.execute(insert(ReceiptRow).prefix_with("OR REPLACE"), row)


def _digest(session_id: str, key: str) -> str:
    return hashlib.sha256(f"{session_id}\0{key}".encode()).hexdigest()
