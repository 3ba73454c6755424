import threading
from contextlib import closing
from datetime import datetime, timedelta
from itertools import count

import pytest

from satchel.base import workers
from satchel.base.workers import Worker
from tests.support.waiting import eventually


class Steps:
    """A step that counts its runs and asks for the same delay each time."""

    def __init__(self, delay):
        self.runs = 0
        self.delay = delay

    def __call__(self):
        self.runs += 1
        return self.delay


def test_a_wake_during_a_step_causes_another():
    inside, release, runs = threading.Event(), threading.Event(), count(1)
    finished = []

    def step():
        inside.set()
        release.wait()
        finished.append(next(runs))

    with closing(Worker("test", step)) as worker:
        worker.wake()
        inside.wait()
        worker.wake()
        release.set()
        assert eventually(lambda: finished == [1, 2])


def test_a_nudge_wakes_a_resting_worker_but_cuts_no_delay_short():
    steps, clock = Steps(3600), Steps(0.01)
    with closing(Worker("test", steps)) as worker, closing(Worker("clock", clock)) as other:
        worker.nudge()
        eventually(lambda: steps.runs)
        other.wake()
        eventually(lambda: worker.nudge() or clock.runs > 5)
        assert steps.runs == 1
        worker.wake()
        eventually(lambda: steps.runs == 2)


@pytest.mark.parametrize("jump", [timedelta(days=365), timedelta(hours=-1)], ids=["ahead", "back"])
def test_steps_go_on_when_the_clock_jumps(monkeypatch, jump):
    class Jumped(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + jump

    steps = Steps(0.05)
    with closing(Worker("test", steps)) as worker:
        worker.wake()
        eventually(lambda: steps.runs > 1)
        for module in ("apscheduler.schedulers.base", "satchel.base.timers"):
            monkeypatch.setattr(f"{module}.datetime", Jumped)
        before = steps.runs
        assert eventually(lambda: steps.runs > before + 3)


def test_a_step_that_raises_is_logged_and_tried_again(monkeypatch, caplog):
    monkeypatch.setattr(workers, "RETRY_SECONDS", 0.01)
    with closing(Worker("test", lambda: 1 / 0)) as worker:
        worker.wake()
        assert eventually(lambda: caplog.text.count("ZeroDivisionError") > 1)


def test_the_last_worker_to_close_leaves_no_thread_behind():
    before, steps = set(threading.enumerate()), Steps(0.01)
    with closing(Worker("test", steps)) as worker:
        worker.wake()
        eventually(lambda: steps.runs > 1)
    assert set(threading.enumerate()) <= before
