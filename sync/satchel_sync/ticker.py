"""Running one function on a short tick and on demand, whatever the wall clock does."""

import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.memory import MemoryJobStore
from apscheduler.schedulers.background import BackgroundScheduler

_EXECUTOR = "satchel_sync"

# APScheduler reports every run at INFO, which would flood an application's log.
logging.getLogger(f"apscheduler.executors.{_EXECUTOR}").setLevel(logging.WARNING)


class _SteadyStore(MemoryJobStore):  # type: ignore[misc]
    """Keeps a job within one interval of the present.

    Left alone, APScheduler sleeps through the hour by which a clock was set back, and counts
    every tick of the year by which one was set forward.
    """

    def __init__(self, interval: timedelta) -> None:
        super().__init__()
        self._interval = interval
        self.woken = False

    def get_due_jobs(self, now: datetime) -> Any:
        woken, self.woken = self.woken, False
        for job in self.get_all_jobs():
            if woken or abs(job.next_run_time - now) > self._interval:
                job.next_run_time = now
                self.update_job(job)
        return super().get_due_jobs(now)

    def get_next_run_time(self) -> datetime | None:
        planned = super().get_next_run_time()
        return min(planned, datetime.now(UTC) + self._interval) if planned else None


class Ticker:
    """Runs never overlap, and a wake during a run causes another."""

    def __init__(self, job: Callable[[], None], seconds: float) -> None:
        self._job = job
        self._thread: threading.Thread | None = None
        self._store = _SteadyStore(timedelta(seconds=seconds))
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            jobstores={"default": self._store},
            # Inline on the scheduler's daemon thread: a pool would hold up the process's exit.
            executors={_EXECUTOR: DebugExecutor()},
        )
        self._scheduler.add_job(
            self._run,
            "interval",
            seconds=seconds,
            executor=_EXECUTOR,
            next_run_time=datetime.now(UTC),
            misfire_grace_time=None,
            coalesce=True,
        )

    def start(self) -> None:
        self._scheduler.start()

    def wake(self) -> None:
        if not self._store.woken:
            self._store.woken = True
            self._scheduler.wakeup()

    def stop(self) -> None:
        """Wait for the run in progress, unless it is the caller."""
        if threading.current_thread() is self._thread:
            threading.Thread(target=self._scheduler.shutdown, daemon=True).start()
        else:
            self._scheduler.shutdown()

    def _run(self) -> None:
        self._thread = threading.current_thread()
        self._job()
