"""The one thread that runs the model.

llama.cpp crashes under two threads, and OpenMP keeps a pool for every thread that calls it.
With callers only listening, they stay free to notice `stop`, and one that walks away from a
stream holds no lock.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from functools import partial
from queue import Empty, SimpleQueue
from threading import Condition, Event, Thread
from typing import Literal

from satchel_models.backend import Piece
from satchel_models.errors import Unavailable
from satchel_models.llama.interruption import EvaluationInterrupted, Interruption
from satchel_models.llama.priority import run_gently

# Each delivery wakes the listeners' threads, and llama.cpp's all wait for the core that they take.
BURST_SECONDS = 1 / 15
_STOP_POLL_SECONDS = 0.02


@dataclass(eq=False, slots=True)
class Job:
    kind: Literal["reply", "read", "calibrate", "erase"]
    work: Callable[[], Iterable[Piece] | None]
    tokens: list[int] = field(default_factory=list)  # the prompt that it evaluates
    gently: bool = False
    results: SimpleQueue[list[Piece] | Exception | None] = field(default_factory=SimpleQueue)

    def displaces(self, other: "Job") -> bool:
        return other.kind == "read" and (self.kind == "reply" or (other.gently and not self.gently))


class LlamaWorker:
    """Runs jobs in order, except that a reply cancels every read, and any work a gentle one.

    A read that is stopped or displaced goes on to the end of its batch, unless a job comes for
    which that is not `worth_finishing`. `between` runs after each job, told whether more are
    waiting; `finish` runs last of all.
    """

    def __init__(
        self,
        interruption: Interruption,
        worth_finishing: Callable[[Job, Job], bool],
        between: Callable[[bool], None],
        finish: Callable[[], None],
    ) -> None:
        self._interruption = interruption
        self._worth_finishing = worth_finishing
        self._between = between
        self._finish = finish
        self._changed = Condition()
        self._waiting: deque[Job] = deque()
        self._running: Job | None = None
        self._ending = False  # the running job is in its last batch
        self._closed = False
        self._thread = Thread(target=self._serve, name="satchel-llama", daemon=True)
        self._thread.start()

    def run(self, job: Job, stop: Event) -> Generator[Piece, None, None]:
        """Yield a job's results until it ends, is cancelled, or `stop` is set."""
        self.submit(job)
        patience = _STOP_POLL_SECONDS
        try:
            while not stop.is_set():
                try:
                    result = job.results.get(timeout=patience)
                except Empty:
                    continue
                if result is None:
                    return
                if isinstance(result, Exception):
                    raise result
                patience = 2 * BURST_SECONDS  # from now on the bursts wake it
                yield from (piece for piece in result if not stop.is_set())
        finally:
            self.cancel(lambda other: other is job, at_once=job.kind != "read")

    def submit(self, job: Job) -> None:
        with self._changed:
            if self._closed:
                raise Unavailable("The local model has been closed.")
            self._waiting.append(job)
            self.cancel(job.displaces, at_once=False)
            self._changed.notify()

    def cancel(self, chosen: Callable[[Job], bool], *, at_once: bool = True) -> None:
        with self._changed:
            for job in list(filter(chosen, self._waiting)):
                self._waiting.remove(job)
                job.results.put(None)
            if not (running := self._running):
                return
            if chosen(running):
                self._ending = True
                (self._interruption.set if at_once else self._interruption.set_after_batch)()
            following = next(iter(self._waiting), None)
            if self._ending and following and not self._worth_finishing(running, following):
                self._interruption.set()

    def is_replying(self) -> bool:
        with self._changed:
            return any(job and job.kind == "reply" for job in (self._running, *self._waiting))

    def close(self) -> None:
        """Returns once the model is at rest. Erasures still happen; other jobs are cut short."""
        with self._changed:
            self._closed = True
            for job in (self._running, *self._waiting):
                if job and job.kind == "reply":
                    job.results.put(Unavailable("The local model was closed during the reply."))
            self.cancel(lambda job: job.kind != "erase")
            self._changed.notify()
        self._thread.join()

    def _serve(self) -> None:
        while job := self._next():
            try:
                if job.gently:
                    run_gently(partial(_perform, job))
                else:
                    _perform(job)
            except RuntimeError as error:  # no thread to be had
                job.results.put(Unavailable(f"The local model cannot work now ({error})."))
            with self._changed:
                self._running = None
            job.results.put(None)
            self._between(bool(self._waiting))
        self._finish()

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            self._running = self._waiting.popleft() if self._waiting else None
            self._ending = False
            self._interruption.clear()
            return self._running


def _perform(job: Job) -> None:
    """Deliver the first piece at once, and the rest in bursts."""
    burst: list[Piece] = []
    due = 0.0
    try:
        try:
            for piece in job.work() or ():
                burst.append(piece)
                if (now := time.monotonic()) >= due:
                    job.results.put(burst)
                    burst, due = [], now + BURST_SECONDS
        finally:
            if burst:
                job.results.put(burst)
    except EvaluationInterrupted:
        pass
    except Exception as error:
        job.results.put(error)
