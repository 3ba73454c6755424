"""The replies that this device owes: noted with the question, and struck out with the answer."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from filelock import FileLock, Timeout

from satchel.base.errors import NotFound, StoreError
from satchel.chat import sessions
from satchel.chat.options import TurnOptions
from satchel.chat.payloads import ReplyDetails
from satchel.chat.queries import SessionView, notes
from satchel.chat.queries.messages import UNANSWERED
from satchel.chat.records import Change, MessageStatus, Node
from satchel.chat.sessions import SessionEditor
from satchel.chat.tables import TurnRow
from satchel.store import Store
from satchel_sync import new_id


@dataclass(frozen=True)
class Staged:
    id: str
    session_id: str
    scope: str
    question_id: str
    options: TurnOptions


class Journal:
    """A turn's owner holds a file lock, which the system frees however the process ends."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._owners = store.db.path.with_name("owners")
        self._owner = new_id().encode().hex()  # some file systems ignore case
        self._alive = self._lock(self._owner)

    def stage(self, session: SessionEditor, question: Node, options: TurnOptions) -> Staged:
        self._show_life()
        session.withdraw_queued(question)
        staged = Staged(new_id(), session.id, question.scope, question.id, options)
        row = vars(staged) | {"options": options.dump()}
        row |= {"leaf_id": session.leaf_id, "again": session.is_followed(question)}
        notes.add_turn(session.conn, row | {"owner": self._owner})
        return staged

    def claim(self, session: SessionEditor, staged: Staged) -> Staged:
        """Take a queued turn. Of all the threads and processes that try, one succeeds."""
        self._show_life()
        queued = {"id": staged.id, "owner": None}
        if self.is_taken(session) or not notes.update_turns(
            session.conn, queued, owner=self._owner
        ):
            raise NotFound("The question is no longer queued.")
        session.transaction.announce(Change(session.id, "updated"))
        return staged

    def is_taken(self, session: SessionView) -> bool:
        """Whether another process is answering in a session."""
        owners = {turn.owner for turn in notes.turns_in(session.conn, session.id)}
        return bool(owners - {None, self._owner})

    def save_partial(self, staged: Staged, backend: str | None, text: str) -> None:
        with self._store.write() as conn:
            notes.save_partial(conn, staged.id, self._owner, backend, text)

    def queue(self, staged: Staged) -> None:
        self._release(staged, self._owner)

    def abandon(self, staged: Staged) -> None:
        """No backend will ever take the question, so other devices stop waiting for its reply."""
        with sessions.edit(self._store, staged.session_id) as session:
            if notes.take_turn(session.conn, staged.id) and not session.local_only:
                session.set_field(UNANSWERED, staged.question_id)

    def commit(
        self,
        session: SessionEditor,
        staged: Staged,
        text: str,
        status: MessageStatus,
        details: ReplyDetails,
        calls: Sequence[dict[str, Any]] = (),
    ) -> str | None:
        """Store the reply with its op. Returns its id, or None if the session was deleted."""
        if not (noted := notes.take_turn(session.conn, staged.id)):
            return None
        leaf_id, again = noted
        said = {"content": text or None, "tool_calls": list(calls)} if calls else {"content": text}
        return session.append(
            {"role": "assistant", **said},
            session.node(staged.question_id),
            status=status,
            reply=details,
            follows=not again,
            # A late reply must not pull the user away from where they have moved on to.
            aside=leaf_id != session.leaf_id,
        ).id

    def call_off(self, session: SessionEditor, staged: Staged) -> bool:
        """Strike out a turn that was only to make another version. Says whether it was one."""
        if not notes.turns(session.conn, id=staged.id, again=True):
            return False
        notes.take_turn(session.conn, staged.id)
        session.transaction.announce(Change(session.id, "updated"))
        return True

    def queued(self) -> list[Staged]:
        return [_staged(row) for row in self._rows(owner=None)]

    def recover(self) -> None:
        """Settle the turns of dead processes: keep partial text, and queue those with none."""
        for owner in {row.owner for row in self._rows()} - {None, self._owner}:
            with contextlib.suppress(Timeout, StoreError, OSError):  # a full disk: next time
                self._lock(str(owner)).acquire(timeout=0).lock.release()
                for row in self._rows(owner=owner):
                    self._settle(row)
                self._remove_lock(str(owner))

    def close(self) -> None:
        if self._alive.is_locked:
            self._alive.release(force=True)
            self._remove_lock(self._owner)

    def _settle(self, row: TurnRow) -> None:
        """Of several processes that try, the first takes the row and the others find it gone."""
        if row.partial.strip():
            details = ReplyDetails(backend=row.backend or "", crashed=True)
            with sessions.edit(self._store, row.session_id) as session:
                self.commit(session, _staged(row), row.partial, "interrupted", details)
        else:
            self._release(_staged(row), row.owner)

    def _release(self, staged: Staged, held_by: str | None) -> None:
        """An opening is dropped instead of queued, since nothing typed waits for it."""
        with self._store.transaction() as transaction:
            held = {"id": staged.id, "owner": held_by}
            if staged.options.opens:
                notes.take_turn(transaction.conn, staged.id)
            elif notes.update_turns(transaction.conn, held, owner=None, partial=""):
                transaction.announce(Change(staged.session_id, "updated"))

    def _rows(self, **match: object) -> list[TurnRow]:
        with self._store.read() as conn:
            return notes.turns(conn, **match)

    def _show_life(self) -> None:
        try:
            if not self._alive.is_locked:
                self._alive.acquire()
        except OSError as error:
            raise StoreError(
                f"Cannot write in {self._owners}: {error.strerror}. Check that the disk has space."
            ) from None

    def _lock(self, owner: str) -> FileLock:
        return FileLock(self._owners / f"{owner}.lock", thread_local=False)

    def _remove_lock(self, owner: str) -> None:
        with contextlib.suppress(OSError):
            (self._owners / f"{owner}.lock").unlink()


def _staged(row: TurnRow) -> Staged:
    options = TurnOptions.load(row.options)
    return Staged(row.id, row.session_id, row.scope, row.question_id, options)
