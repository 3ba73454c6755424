"""The one APScheduler of the process, which keeps the time for every worker."""

import logging
import os
import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from apscheduler.executors.debug import DebugExecutor
from apscheduler.job import Job
from apscheduler.jobstores.memory import MemoryJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.date import DateTrigger

_NAME = "satchel"

# APScheduler reports every run at INFO, which would flood an application's log.
_log = logging.getLogger(f"apscheduler.executors.{_NAME}")
_log.setLevel(logging.WARNING)


class _JobStore(MemoryJobStore):  # type: ignore[misc]
    """When the clock is set back, every job is due. They would otherwise wait for it to return."""

    last_look = datetime.min.replace(tzinfo=UTC)

    def get_due_jobs(self, now: datetime) -> Any:
        for job in self.get_all_jobs() if now < self.last_look else ():
            job.next_run_time = now
            self.update_job(job)
        self.last_look = now
        return super().get_due_jobs(now)


class _Timers:
    """The scheduler runs for as long as any worker has a job in it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._jobs: dict[Callable[[], None], Job] = {}
        self._scheduler: BackgroundScheduler = None

    def set(self, wake: Callable[[], None], seconds: float) -> None:
        """Call `wake` once, in place of any call that is still planned. It must not block."""
        with self._lock:
            self._scheduler = self._scheduler or _started()
            self._jobs[wake] = self._scheduler.add_job(
                wake,
                DateTrigger(datetime.now(UTC) + timedelta(seconds=seconds), UTC),
                id=self._jobs[wake].id if wake in self._jobs else None,
                replace_existing=True,
                executor=_NAME,
                misfire_grace_time=None,  # after the laptop has slept, late is better than never
            )

    def drop(self, wake: Callable[[], None]) -> None:
        """A job that is still planned runs out harmlessly, or ends with the scheduler."""
        with self._lock:
            if self._jobs.pop(wake, None) and not self._jobs:
                self._scheduler.remove_all_jobs()
                self._scheduler.shutdown()
                self._scheduler = None


def _started() -> BackgroundScheduler:
    scheduler = BackgroundScheduler(
        timezone=UTC,
        logger=_log,
        jobstores={"default": _JobStore()},
        executors={_NAME: DebugExecutor()},  # inline: a pool would hold up the process's exit
    )
    scheduler.start()
    return scheduler


timers = _Timers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=timers.reset)  # the scheduler's thread does not come along
