"""Turns between their two phases: staged with the question, and gone once the reply commits."""

import contextlib
import json
from dataclasses import asdict, dataclass

from filelock import FileLock, Timeout
from sqlalchemy import Connection, delete, insert, literal_column, update
from sqlmodel import Session, col, select

from satchel.store import messages
from satchel.store.changes import ReplyDetails
from satchel.store.messages import Node
from satchel.store.records import Status
from satchel.store.store import Store
from satchel.store.tables import TurnRow
from satchel.store.writer import Writer
from satchel_sync import new_id


@dataclass(frozen=True, slots=True)
class TurnOptions:
    max_tokens: int | None = None
    temperature: float | None = None
    backend: str | None = None
    context: str | None = None


@dataclass(frozen=True, slots=True)
class Staged:
    id: str
    session_id: str
    scope: str
    question_id: str
    options: TurnOptions


class Turns:
    """A turn's owner holds a file lock, which the system frees however the process ends."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._db = store.db
        self._owners = store.db.path.with_name("owners")
        self._owner = new_id().encode().hex()  # some file systems ignore case
        self._alive = self._lock(self._owner)

    def stage(self, writer: Writer, question: Node, options: TurnOptions) -> Staged:
        self._show_life()
        writer.withdraw_queued(question)
        staged = Staged(new_id(), writer.session_id, question.scope, question.id, options)
        row = asdict(staged) | {"options": json.dumps(asdict(options)), "owner": self._owner}
        writer.conn.execute(insert(TurnRow), row | {"leaf_id": writer.leaf and writer.leaf.id})
        return staged

    def save_partial(self, staged: Staged, backend: str | None, text: str) -> None:
        self._update(staged.id, self._owner, backend=backend, partial=text)

    def queue(self, staged: Staged) -> None:
        self._update(staged.id, self._owner, owner=None, partial="")

    def claim(self, staged: Staged) -> bool:
        """Take a queued turn. Of all the threads and processes that try, one succeeds."""
        return self._update(staged.id, None, owner=self._owner)

    def abandon(self, staged: Staged) -> None:
        with self._db.write() as conn:
            conn.execute(delete(TurnRow).where(col(TurnRow.id) == staged.id))

    def commit(
        self, writer: Writer, staged: Staged, text: str, status: Status, details: ReplyDetails
    ) -> str | None:
        """Store the reply with its op. Returns its id, or None if the session was deleted."""
        mine = col(TurnRow.id) == staged.id
        row = writer.conn.execute(select(TurnRow.leaf_id).where(mine)).first()
        if row is None:
            return None
        writer.conn.execute(delete(TurnRow).where(mine))
        return writer.append(
            {"role": "assistant", "content": text},
            messages.node(writer.conn, staged.session_id, staged.question_id),
            status=status,
            reply=details,
            # A late reply must not pull the user away from where they have moved on to.
            aside=row.leaf_id != (writer.leaf and writer.leaf.id),
        ).id

    def queued(self) -> list[Staged]:
        return [_staged(row) for row in self._rows() if row.owner is None]

    def recover(self) -> None:
        """Settle the turns of dead processes: keep partial text, and queue those with none."""
        for owner in {row.owner for row in self._rows()} - {None, self._owner}:
            lock = self._lock(str(owner))
            with contextlib.suppress(Timeout):
                with lock.acquire(timeout=0):
                    for row in self._rows():
                        if row.owner == owner:
                            self._settle(row)
                self._remove_lock(str(owner))

    def close(self) -> None:
        if self._alive.is_locked:
            self._alive.release(force=True)
            self._remove_lock(self._owner)

    def _settle(self, row: TurnRow) -> None:
        if row.partial:
            details = ReplyDetails(backend=row.backend or "")
            with self._store.edit(row.session_id) as writer:
                self.commit(writer, _staged(row), row.partial, "interrupted", details)
        else:
            self._update(row.id, row.owner, owner=None)

    def _update(self, turn_id: str, held_by: str | None, /, **values: object) -> bool:
        held = (col(TurnRow.id) == turn_id) & (col(TurnRow.owner) == held_by)
        with self._db.write() as conn:
            if values.get("owner"):
                self._show_life()
            return conn.execute(update(TurnRow).where(held).values(**values)).rowcount == 1

    def _rows(self) -> list[TurnRow]:
        with self._db.read() as conn, Session(conn) as session:
            return list(session.exec(select(TurnRow).order_by(literal_column("rowid"))))

    def _show_life(self) -> None:
        if not self._alive.is_locked:
            self._alive.acquire()

    def _lock(self, owner: str) -> FileLock:
        return FileLock(self._owners / f"{owner}.lock", thread_local=False)

    def _remove_lock(self, owner: str) -> None:
        with contextlib.suppress(OSError):
            (self._owners / f"{owner}.lock").unlink()


def is_owed(conn: Connection, question_id: str) -> bool:
    """Whether a question is queued or being answered, by any process."""
    return conn.scalar(select(TurnRow.id).where(TurnRow.question_id == question_id)) is not None


def _staged(row: TurnRow) -> Staged:
    try:
        options = TurnOptions(**json.loads(row.options))
    except (ValueError, TypeError):
        options = TurnOptions()  # the question matters more than its damaged options
    return Staged(row.id, row.session_id, row.scope, row.question_id, options)
