"""A background thread that sleeps until it is woken, by its owner or by the scheduler."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakSet

from satchel.base.errors import StoreError

log = logging.getLogger(__name__)

RETRY_SECONDS = 5.0


def flush_within(seconds: float, sync: Callable[[], object]) -> threading.Thread:
    """Wait this long for a sync, which then goes on by itself on the thread that is returned."""

    def attempt() -> None:
        with suppress(StoreError):  # closed meanwhile; the outbox keeps the rest
            sync()

    thread = threading.Thread(target=attempt, name="satchel-flush", daemon=True)
    thread.start()
    thread.join(seconds)
    return thread


class Stop(threading.Event):
    """Also stops its branches, each of which can be stopped alone."""

    def __init__(self) -> None:
        super().__init__()
        self._branches = WeakSet[threading.Event]()
        self._changing = threading.Lock()

    def branch(self) -> threading.Event:
        with self._changing:
            self._branches.add(branch := threading.Event())
        if self.is_set():
            branch.set()
        return branch

    def set(self) -> None:
        super().set()
        with self._changing:
            for branch in self._branches:
                branch.set()


class Worker:
    """Runs `step` after each `wake`, and again after the seconds that it returns, if any."""

    def __init__(self, name: str, step: Callable[[], float | None]) -> None:
        self._step = step
        self._woken = threading.Event()
        self._starting = threading.Lock()
        self._resting = True  # neither in a step nor waiting for a timer
        self._nudged = False
        self.closed = False
        self._thread = threading.Thread(target=self._run, name=f"satchel-{name}", daemon=True)

    def wake(self) -> None:
        self._woken.set()
        with self._starting:
            if self._thread.ident is None and not self.closed:
                self._thread.start()

    def nudge(self) -> None:
        """Like `wake`, but a step that has asked for a delay gets it. Cheap to call often."""
        self._nudged = True
        if self._resting:
            self.wake()

    def close(self, timeout: float | None = None) -> None:
        """Start no further step, and wait for one in progress unless it is the caller."""
        with self._starting:
            self.closed = True
        self._woken.set()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(timeout)

    def _run(self) -> None:
        timed = False
        while not self.closed:
            self._woken.wait()
            self._woken.clear()
            self._resting = self._nudged = False
            delay = None if self.closed else self._attempt()
            if delay is None:
                self._resting = True
                if self._nudged:
                    self._woken.set()
            elif not self.closed:
                from satchel.base.timers import timers  # a short command never loads APScheduler

                timers.set(self._woken.set, delay)
                timed = True
        if timed:
            timers.drop(self._woken.set)

    def _attempt(self) -> float | None:
        try:
            return self._step()
        except Exception:
            if not self.closed:
                log.exception("%s failed and will try again", self._thread.name)
            return RETRY_SECONDS
