"""Deciding when to sync. Of the processes on a store, the one that holds the role listens."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from satchel_sync.host import MakeRunner
from satchel_sync.ledger import Ledger
from satchel_sync.listener import Listener
from satchel_sync.remote import Remote
from satchel_sync.wire import Waited

_TICK_SECONDS = 5.0  # each wakes three threads, which costs a laptop's battery
_BUSY_SECONDS = 0.5
_MIN_BACKOFF_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 15.0
_LOOKOUT_SECONDS = 120.0  # after that, the usual patience gives a very slow link its chance
_LOOKOUT_TIMEOUT_SECONDS = 3.0

logger = logging.getLogger(__name__)


class _Lookout:
    """Asks often and briefly whether a server is back, as a sync into silence would hang."""

    def __init__(self, remote: Remote, wake: Callable[[], None]) -> None:
        self.until = time.monotonic() + _LOOKOUT_SECONDS
        self._wake = wake
        briefly = replace(remote, timeout=min(remote.timeout, _LOOKOUT_TIMEOUT_SECONDS))
        self.listener = Listener(briefly, self._hear, max_wait=_MIN_BACKOFF_SECONDS)

    def _hear(self, _: Waited | None) -> None:
        self.until = time.monotonic()
        self._wake()


class Background:
    """Syncs after a write, after news from the server, and with backoff after a failure.

    The tick finds other processes' writes, and takes over the role when its holder has gone.
    Without the role, a process syncs only to push what it has written.
    """

    def __init__(
        self,
        ledger: Ledger,
        remote: Remote,
        lock_path: Path,
        syncing: "threading.RLock",
        sync: Callable[[], None],
        publish: Callable[[], None],
        make_runner: MakeRunner,
    ) -> None:
        self._ledger = ledger
        self._remote = remote
        self._syncing = syncing
        self._sync = sync
        self._publish = publish
        self._role = FileLock(lock_path, thread_local=False)
        # Held during a sync, which takes along what others write. Two would share the link.
        self._turn = FileLock(f"{lock_path}.turn")
        self._listener: Listener | None = None
        self._lookout: _Lookout | None = None
        self._outage_reported = False
        self._written = self._owes_push = False
        self._news: deque[Waited | None] = deque(maxlen=1)
        self._digest = ""  # of the shared streams, when last heard
        self._unsettled = True  # the last sync failed, or none has been made
        self._backoff = 0.0
        self._not_before = 0.0
        self._stopped = False
        self._runner = make_runner(self._tick)

    def wake(self) -> None:
        self._written = True
        self._runner.wake()

    def look_out(self) -> None:
        """The server is out of reach. Sync again as soon as it answers, with the role or not."""
        self._outage_reported = True
        self.wake()

    def succeeded(self) -> None:
        self._unsettled, self._backoff, self._not_before = False, 0.0, 0.0

    def failed(self, retry_after: float = 0.0) -> None:
        self._unsettled = True
        self._backoff = min(max(2 * self._backoff, _MIN_BACKOFF_SECONDS), _MAX_BACKOFF_SECONDS)
        jittered = random.uniform(self._backoff / 2, self._backoff)
        self._not_before = time.monotonic() + max(jittered, retry_after)

    def stop(self) -> None:
        self._stopped = True
        self._runner.close()
        self._stop_listening()
        self._role.release(force=True)

    def _tick(self) -> float:
        # Never wait for a sync on demand: one of its subscribers may be waiting to stop this tick.
        if self._stopped or not self._syncing.acquire(blocking=False):
            return _BUSY_SECONDS
        try:
            if self._is_back():
                self._sync()
            elif self._is_due():
                with self._turn.acquire(blocking=False):
                    self._sync()
            else:
                self._publish()
        except Timeout:
            return _BUSY_SECONDS
        except Exception:
            if time.monotonic() >= self._not_before:
                logger.exception("Syncing failed on this device and will be tried again")
                self.failed()
        finally:
            self._syncing.release()
        due = self._lookout.until if self._lookout else self._not_before
        return min(max(due - time.monotonic(), 0.0), _TICK_SECONDS) if due else _TICK_SECONDS

    def _is_back(self) -> bool:
        """Whether the lookout has just ended."""
        if self._outage_reported:
            self._outage_reported = False
            self._stop_listening()  # its poll may be on a connection that has died
            self._lookout = _Lookout(self._remote, self._runner.wake)
        if self._lookout is None or time.monotonic() < self._lookout.until:
            return False
        self._stop_listening()
        self._runner.wake()  # to take up the long poll again
        return True

    def _is_due(self) -> bool:
        if self._lookout or time.monotonic() < self._not_before:
            return False
        self._not_before = 0.0
        if self._holds_role():
            self._unsettled |= self._has_news()
            return self._unsettled or self._ledger.has_pending()
        if self._written:
            self._written, self._owes_push = False, True
        self._owes_push = self._owes_push and self._ledger.has_pending()
        return self._owes_push

    def _stop_listening(self) -> None:
        for listener in (self._listener, self._lookout and self._lookout.listener):
            if listener:
                listener.stop()
        self._listener = self._lookout = None

    def _holds_role(self) -> bool:
        if self._listener is None:
            try:
                self._role.acquire(blocking=False)
            except Timeout:
                return False
            self._listener = Listener(self._remote, self._hear)
        return True

    def _has_news(self) -> bool:
        if not self._news:
            return False
        news = self._news.pop()
        changed = not news or (news.end, news.digest) != (self._ledger.cursor(), self._digest)
        self._digest = news.digest if news else ""
        return changed

    def _hear(self, news: Waited | None) -> None:
        self._news.append(news)
        if news:
            self._not_before = 0.0  # the server is in reach, so there is no call to sit out backoff
        self.wake()
