"""Deciding when to sync, in the one process per store that holds the background role."""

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

_TICK_SECONDS = 0.5
_MAX_BACKOFF_SECONDS = 15.0
_LOOKOUT_SECONDS = 120.0  # after that, the usual patience gives a very slow link its chance
_LOOKOUT_TIMEOUT_SECONDS = 3.0

logger = logging.getLogger(__name__)


class _Lookout:
    """Asks often and briefly whether a server is back, as a sync into silence would hang."""

    def __init__(self, remote: Remote, wake: Callable[[], None]) -> None:
        self._until = time.monotonic() + _LOOKOUT_SECONDS
        self._wake = wake
        briefly = replace(remote, timeout=min(remote.timeout, _LOOKOUT_TIMEOUT_SECONDS))
        self.listener = Listener(briefly, self._hear, max_wait=_TICK_SECONDS)

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._until

    def _hear(self, _: Waited | None) -> None:
        self._until = 0.0
        self._wake()


class Background:
    """Syncs after a write, after news from the server, and with backoff after a failure.

    The tick finds other processes' writes, and takes over the role when its holder has gone.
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
        self._listener: Listener | None = None
        self._lookout: _Lookout | None = None
        self._outage_reported = False
        self._news: deque[Waited | None] = deque(maxlen=1)
        self._digest = ""  # of the shared streams, when last heard
        self._unsettled = True  # the last sync failed, or none has been made
        self._backoff = 0.0
        self._not_before = 0.0
        self._stopped = False
        self._runner = make_runner(self._tick)

    def wake(self) -> None:
        self._runner.wake()

    def look_out(self) -> None:
        """The server is out of reach. Sync again as soon as it answers, with the role or not."""
        self._outage_reported = True
        self.wake()

    def succeeded(self) -> None:
        self._unsettled, self._backoff, self._not_before = False, 0.0, 0.0

    def failed(self, retry_after: float = 0.0) -> None:
        self._unsettled = True
        self._backoff = min(max(2 * self._backoff, _TICK_SECONDS), _MAX_BACKOFF_SECONDS)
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
            return _TICK_SECONDS
        try:
            if self._is_due():
                self._sync()
            else:
                self._publish()
        except Exception:
            if time.monotonic() >= self._not_before:
                logger.exception("Syncing failed on this device and will be tried again")
                self.failed()
        finally:
            self._syncing.release()
        return _TICK_SECONDS

    def _is_due(self) -> bool:
        if self._outage_reported:
            self._outage_reported = False
            self._stop_listening()  # its poll may be on a connection that has died
            self._lookout = _Lookout(self._remote, self.wake)
        if self._lookout is None:
            return time.monotonic() >= self._not_before and self._holds_role() and self._has_work()
        if self._lookout.is_over:
            self._stop_listening()
        return self._lookout is None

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

    def _has_work(self) -> bool:
        changed = False
        if self._news:
            news = self._news.pop()
            changed = not news or (news.end, news.digest) != (self._ledger.cursor(), self._digest)
            self._digest = news.digest if news else ""
        return changed or self._unsettled or self._ledger.has_pending()

    def _hear(self, news: Waited | None) -> None:
        self._news.append(news)
        if news:
            self._not_before = 0.0  # the server is in reach, so there is no call to sit out backoff
        self.wake()
