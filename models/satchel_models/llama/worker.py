"""The one thread that runs the model.

llama.cpp crashes under two threads, and OpenMP keeps a pool for every thread that calls it.
With callers only listening, they stay free to notice `stop`, and one that walks away from a
stream holds no lock.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Condition, Event, Thread
from typing import Literal

from satchel_models.backend import Piece
from satchel_models.errors import Unavailable
from satchel_models.llama.interruption import EvaluationInterrupted, Interruption

_STOP_POLL_SECONDS = 0.02


@dataclass(eq=False, slots=True)
class Job:
    kind: Literal["reply", "prefill", "erase"]
    work: Callable[[], Iterable[Piece] | None]
    results: SimpleQueue[Piece | Exception | None] = field(default_factory=SimpleQueue)


class LlamaWorker:
    """Runs jobs in order, except that a reply cancels every prefill.

    `between` runs after each job, told whether more are waiting; `finish` runs last of all.
    """

    def __init__(
        self,
        interruption: Interruption,
        between: Callable[[bool], None],
        finish: Callable[[], None],
    ) -> None:
        self._interruption = interruption
        self._between = between
        self._finish = finish
        self._changed = Condition()
        self._waiting: deque[Job] = deque()
        self._running: Job | None = None
        self._closed = False
        self._thread = Thread(target=self._serve, name="satchel-llama", daemon=True)
        self._thread.start()

    def run(self, job: Job, stop: Event) -> Generator[Piece, None, None]:
        """Yield a job's results until it ends, is cancelled, or `stop` is set."""
        self.submit(job)
        try:
            while not stop.is_set():
                try:
                    result = job.results.get(timeout=_STOP_POLL_SECONDS)
                except Empty:
                    continue
                if result is None:
                    return
                if isinstance(result, Exception):
                    raise result
                yield result
        finally:
            self.cancel(lambda other: other is job)

    def submit(self, job: Job) -> None:
        with self._changed:
            if self._closed:
                raise Unavailable("The local model has been closed.")
            if job.kind == "reply":
                self.cancel(lambda other: other.kind == "prefill")
            self._waiting.append(job)
            self._changed.notify()

    def cancel(self, chosen: Callable[[Job], bool]) -> None:
        with self._changed:
            for job in list(filter(chosen, self._waiting)):
                self._waiting.remove(job)
                job.results.put(None)
            if self._running and chosen(self._running):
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
                for piece in job.work() or ():
                    job.results.put(piece)
            except EvaluationInterrupted:
                pass
            except Exception as error:
                job.results.put(error)
            with self._changed:
                self._running = None
            job.results.put(None)
            self._between(bool(self._waiting))
        self._finish()

    def _next(self) -> Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            self._running = self._waiting.popleft() if self._waiting else None
            self._interruption.clear()
            return self._running
