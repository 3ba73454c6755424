"""Work that follows a transaction and would hold up other writers if it were part of it.

There are two kinds: an applier's `Chore`, and scrubbing after an erasure. The thread that wrote
does both at once. What it cannot do stays due in the database, for a worker, for the next
opening or closing, or for any other process on the store.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sqlalchemy import Connection

from satchel.base.errors import StoreError
from satchel.base.workers import Worker
from satchel.store.database import SCRUB, Database, due
from satchel.store.locks import StoreLock

log = logging.getLogger(__name__)

# Most readers and writers are gone in an instant, so the writer itself tries a few times.
ATTEMPTS, CLOSING_ATTEMPTS, PAUSE_SECONDS = 10, 3, 0.025
OTHER_SCRUB_SECONDS = 5.0  # how long it waits for a scrub that is under way elsewhere
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 30.0


class BoundChore(NamedTuple):
    is_due: Callable[[Connection], bool]
    steps: Callable[[], Iterator[None]]


class Housekeeper:
    def __init__(self, db: Database, chores: Sequence[BoundChore]) -> None:
        self._db = db
        self._chores = chores
        self._chore_lock = StoreLock(db.path, "chore", poll_seconds=0.02)
        self._scrub_lock = StoreLock(db.path, "scrub")  # two would keep giving way to each other
        self._busy_thread: int | None = None  # the one that holds the chore lock
        self._interrupted = False
        self._delay = FIRST_RETRY_SECONDS
        self._worker = Worker("housekeeper", self._retry)

    @contextmanager
    def job(self) -> Iterator[None]:
        """Around a change that takes several transactions. There is one job at a time on a store.

        Chores are finished before it, so that it sees settled rows, and again when it ends.
        """
        try:
            with self._doing_chores(math.inf):
                self._finish()
                yield
                self._finish()
        except Exception:
            self._worker.nudge()
            raise
        if self._is_scrub_due():
            self.scrub()

    def follow(self, *, chores: bool) -> None:
        """Do the chores or the scrub that a transaction has left. Inside a job, its end does."""
        if self._busy_thread == threading.get_ident():
            return
        if chores:
            with self.job():
                pass
        else:
            self.scrub()

    def scrub(self) -> None:
        """Clear the traces of an erasure: now if no reader is in the way, and otherwise later."""
        if not self._scrub(ATTEMPTS, OTHER_SCRUB_SECONDS):
            self._worker.nudge()

    def notice(self) -> None:
        """Have the worker take up what is due, whoever left it."""
        with suppress(StoreError):
            if self._is_scrub_due() or self._are_chores_due():
                self._worker.nudge()

    def close(self) -> None:
        """Whatever fails here stays due."""
        self._worker.close()
        with suppress(StoreError):
            if not self._interrupted and self._are_chores_due():
                self._try_chores(lambda: False)
        with suppress(StoreError):
            with self._db.read() as conn:
                anything = due(conn)
            if anything:
                self._scrub(CLOSING_ATTEMPTS, 0, closing=True)
        self._db.close()  # first, which ends another thread's job at its next transaction
        self._scrub_lock.close()
        if self._busy_thread != threading.get_ident():
            self._chore_lock.close()

    def _retry(self) -> float | None:
        try:
            done = not self._are_chores_due() or self._try_chores(lambda: self._worker.closed)
            done &= not self._is_scrub_due() or self._scrub(1, 0)
        except StoreError as error:
            log.info("Housekeeping has to wait. %s", error)
            done = False
        delay = self._delay
        self._delay = FIRST_RETRY_SECONDS if done else min(2 * delay, LAST_RETRY_SECONDS)
        return None if done else delay

    def _scrub(self, attempts: int, wait: float, *, closing: bool = False) -> bool:
        try:
            for attempt in range(attempts):
                time.sleep(PAUSE_SECONDS if attempt else 0)
                with self._scrub_lock.tried(0 if attempt else wait) as mine:
                    if mine and self._db.scrub(closing=closing):
                        return True
        except StoreError as error:  # as for lack of room: the erasure itself has been stored
            log.info("Erased text stays in the store's files for now. %s", error)
        return False

    def _try_chores(self, stop: Callable[[], bool]) -> bool:
        with self._doing_chores(0) as mine:
            if mine:
                self._finish(stop)
        return mine

    @contextmanager
    def _doing_chores(self, wait: float) -> Iterator[bool]:
        with self._chore_lock.tried(wait) as mine:
            if mine:
                self._busy_thread = threading.get_ident()
            try:
                yield mine
            finally:
                if mine:
                    self._busy_thread = None

    def _finish(self, stop: Callable[[], bool] = lambda: False) -> None:
        try:
            for chore in self._chores:
                for _ in chore.steps():
                    if stop():
                        return
        except KeyboardInterrupt:
            self._interrupted = True  # whoever pressed it does not want closing to go on with this
            raise

    def _is_scrub_due(self) -> bool:
        with self._db.read() as conn:
            return bool(due(conn) & SCRUB)

    def _are_chores_due(self) -> bool:
        with self._db.read() as conn:
            return any(chore.is_due(conn) for chore in self._chores)
