"""Several appliers as the one that a replica takes."""

from collections.abc import Sequence

from sqlalchemy import Connection

from satchel.store.database import note_erasure
from satchel_sync import Applier, Op


class Appliers:
    """An op goes to the applier of its kind. An erasure names no kind, so it goes to all."""

    def __init__(self, *appliers: Applier) -> None:
        self._appliers = appliers

    @property
    def kinds(self) -> frozenset[str]:
        return frozenset(kind for applier in self._appliers for kind in applier.kinds)

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        for applier in self._appliers:
            if its_own := [op for op in ops if op.kind in applier.kinds]:
                applier.apply(conn, its_own)

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        before = _rows_changed(conn)
        for applier in self._appliers:
            applier.erase(conn, scopes)
        if _rows_changed(conn) != before:
            note_erasure(conn)


def _rows_changed(conn: Connection) -> object:
    return conn.exec_driver_sql("SELECT total_changes()").scalar()
