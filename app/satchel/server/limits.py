"""Limits on each account's rate and concurrency. They are counted in each process."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from satchel_models.errors import Unavailable

BURST_SECONDS = 10.0


class RateLimit:
    """A token bucket for each account, kept as the time at which it will be full again."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._interval = 60 / per_minute
        self._clock = clock
        self._lock = threading.Lock()
        self._full_at: dict[str, float] = {}
        self._swept_at = clock()

    def wait(self, account: str) -> float:
        """Admit a request and return 0, or return the seconds until one would be admitted."""
        with self._lock:
            now = self._clock()
            if now - self._swept_at > BURST_SECONDS:
                self._full_at = {name: at for name, at in self._full_at.items() if at > now}
                self._swept_at = now
            full_at = max(now, self._full_at.get(account, now))
            if (wait := full_at - now - BURST_SECONDS) > 0:
                return wait
            self._full_at[account] = full_at + self._interval
            return 0.0


class CallSlots:
    """Caps the proxy calls that an account has open, since each holds threads and a connection."""

    def __init__(self, per_account: int) -> None:
        self._limit = per_account
        self._changed = threading.Condition()
        self._open: Counter[str] = Counter()

    @contextmanager
    def hold(self, account: str) -> Iterator[None]:
        with self._changed:
            if self._open[account] >= self._limit:
                raise Unavailable(
                    f"This account already has {self._limit} replies under way.", retry_after=1
                )
            self._open[account] += 1
        try:
            yield
        finally:
            with self._changed:
                self._open -= Counter([account])
                self._changed.notify_all()

    def wait_until_free(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._open, timeout)
