"""A scratch table, which puts imported sessions in order of their own dates.

Sessions are listed by their last op, never by a clock, and an export may come in any order.
"""

import sqlite3
from datetime import datetime

from satchel.base.times import from_micros, to_micros
from satchel.chat import sessions
from satchel.store import Store


class Recency:
    def __init__(self, *, on_disk: bool) -> None:
        """`on_disk`, it is a temporary file, so that memory stays flat."""
        self._notes = sqlite3.connect("" if on_disk else ":memory:")
        self._notes.execute("CREATE TABLE changed (id, at)")

    def note(self, session_id: str, at: datetime) -> None:
        self._notes.execute("INSERT INTO changed VALUES (?, ?)", (session_id, to_micros(at)))

    def apply(self, store: Store) -> None:
        for id, at in self._notes.execute("SELECT id, at FROM changed ORDER BY at, rowid"):
            with sessions.edit(store, id) as session:
                if session.generation:  # it may have been deleted meanwhile
                    session.touch(from_micros(at))

    def close(self) -> None:
        self._notes.close()
