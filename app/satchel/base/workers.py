"""A background thread that sleeps until there is something to do."""

import logging
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)

RETRY_SECONDS = 5.0


class Worker:
    """Runs `step` after each `wake`, and again after the seconds that it returns, if any."""

    def __init__(self, name: str, step: Callable[[], float | None]) -> None:
        self._step = step
        self._woken = threading.Event()
        self._lock = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name=f"satchel-{name}", daemon=True)

    def wake(self) -> None:
        self._woken.set()
        with self._lock:
            if self._thread.ident is None and not self._closed:
                self._thread.start()

    def close(self, timeout: float | None = None) -> None:
        """Start no further step, and wait for one in progress."""
        with self._lock:
            self._closed = True
        self._woken.set()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join(timeout)

    def _run(self) -> None:
        delay: float | None = None
        while True:
            self._woken.wait(delay)
            self._woken.clear()
            if self._closed:
                return
            try:
                delay = self._step()
            except Exception:
                if not self._closed:
                    log.exception("%s failed and will try again", self._thread.name)
                delay = RETRY_SECONDS
