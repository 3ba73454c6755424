"""The replies that this device owes: noted with the question, and struck out with the answer."""

import contextlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated

from filelock import FileLock, Timeout
from pydantic import Field

from satchel.base.errors import InvalidInput, NotFound
from satchel.base.limits import Rule, check_text, whole_number
from satchel.chat import queries, sessions
from satchel.chat.ops import ReplyDetails
from satchel.chat.records import MessageStatus, Node
from satchel.chat.sessions import SessionEditor
from satchel.chat.tables import TurnRow
from satchel.store import Store
from satchel_sync import new_id

_RULES: dict[str, Callable[[str, object], object]] = {
    "max_tokens": whole_number(1, 1_000_000),
    "temperature": Rule(
        Annotated[float, Field(ge=0, le=2)], "{what} must be a number from 0 to 2."
    ),
    "context": check_text,
}


@dataclass(frozen=True, slots=True)
class TurnOptions:
    max_tokens: int | None = None
    temperature: float | None = None
    backend: str | None = None
    context: str | None = None

    def check(self, backends: Sequence[str]) -> None:
        for name, rule in _RULES.items():
            if (value := getattr(self, name)) is not None:
                rule(name, value)
        if self.backend not in (None, *backends):
            known = ", ".join(backends)
            raise InvalidInput(f"There is no backend {self.backend!r}. Use one of: {known}.")


@dataclass(frozen=True, slots=True)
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
        row = asdict(staged) | {"options": json.dumps(asdict(options))}
        queries.add_turn(session.conn, row | {"owner": self._owner, "leaf_id": session.leaf_id})
        return staged

    def claim(self, session: SessionEditor, staged: Staged) -> Staged:
        """Take a queued turn. Of all the threads and processes that try, one succeeds."""
        self._show_life()
        queued = {"id": staged.id, "owner": None}
        if not queries.update_turns(session.conn, queued, owner=self._owner):
            raise NotFound("The question is no longer queued.")
        return staged

    def save_partial(self, staged: Staged, backend: str | None, text: str) -> None:
        with self._store.write() as conn:
            queries.save_partial(conn, staged.id, self._owner, backend, text)

    def queue(self, staged: Staged) -> None:
        self._release(staged.id, self._owner)

    def abandon(self, staged: Staged) -> None:
        with self._store.write() as conn:
            queries.take_turn(conn, staged.id)

    def commit(
        self,
        session: SessionEditor,
        staged: Staged,
        text: str,
        status: MessageStatus,
        details: ReplyDetails,
    ) -> str | None:
        """Store the reply with its op. Returns its id, or None if the session was deleted."""
        if not (noted := queries.take_turn(session.conn, staged.id)):
            return None
        return session.append(
            {"role": "assistant", "content": text},
            session.node(staged.question_id),
            status=status,
            reply=details,
            # A late reply must not pull the user away from where they have moved on to.
            aside=noted != [(session.leaf_id,)],
        ).id

    def queued(self) -> list[Staged]:
        return [_staged(row) for row in self._rows(owner=None)]

    def recover(self) -> None:
        """Settle the turns of dead processes: keep partial text, and queue those with none."""
        for owner in {row.owner for row in self._rows()} - {None, self._owner}:
            with contextlib.suppress(Timeout):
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
        if row.partial:
            details = ReplyDetails(backend=row.backend or "")
            with sessions.edit(self._store, row.session_id) as session:
                self.commit(session, _staged(row), row.partial, "interrupted", details)
        else:
            self._release(row.id, row.owner)

    def _release(self, turn_id: str, held_by: str | None) -> None:
        with self._store.write() as conn:
            queries.update_turns(conn, {"id": turn_id, "owner": held_by}, owner=None, partial="")

    def _rows(self, **match: object) -> list[TurnRow]:
        with self._store.read() as conn:
            return queries.turns(conn, **match)

    def _show_life(self) -> None:
        if not self._alive.is_locked:
            self._alive.acquire()

    def _lock(self, owner: str) -> FileLock:
        return FileLock(self._owners / f"{owner}.lock", thread_local=False)

    def _remove_lock(self, owner: str) -> None:
        with contextlib.suppress(OSError):
            (self._owners / f"{owner}.lock").unlink()


def _staged(row: TurnRow) -> Staged:
    try:
        options = TurnOptions(**json.loads(row.options))
    except (ValueError, TypeError):
        options = TurnOptions()  # the question matters more than its damaged options
    return Staged(row.id, row.session_id, row.scope, row.question_id, options)
