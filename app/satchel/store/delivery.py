"""Where each message of a session stands with the server."""

from typing import Literal

from sqlalchemy import Connection
from sqlmodel import select

from satchel.store import sessions
from satchel.store.tables import MessageRow
from satchel_sync import Replica

Delivery = Literal["pending", "synced", "parked", "local_only"]


def of_session(conn: Connection, replica: Replica, session_id: str) -> dict[str, Delivery]:
    marks: dict[str, Delivery] = {}
    for generation in sessions.generations(conn, session_id):
        unsent = replica.unsent(conn, generation.scope)
        ids = select(MessageRow.id).where(
            MessageRow.session_id == session_id, MessageRow.scope == generation.scope
        )
        for id in conn.scalars(ids):  # a message's id is its op's
            if generation.local_only:
                marks[id] = "local_only"
            elif id in unsent:
                marks[id] = "parked" if unsent[id] else "pending"
            else:
                marks[id] = "synced"
    return marks
