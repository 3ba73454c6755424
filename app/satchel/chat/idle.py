"""Work done while the user reads: summarising, trimming and evaluating the next prompt's start."""

import logging
import threading
import time
from concurrent.futures import Future, wait
from queue import SimpleQueue

from satchel.base.errors import InputTooLarge
from satchel.base.workers import Worker
from satchel.chat import sessions
from satchel.chat.planner import Planner
from satchel.chat.reply import POLL_SECONDS
from satchel.routing.router import Router
from satchel.search import Indexer
from satchel.store import Store
from satchel_models.backend import Backend, Caching
from satchel_models.errors import ModelError

log = logging.getLogger(__name__)


class IdleWork:
    """Work on the device gives way to any turn. A summary made elsewhere goes on beside it."""

    def __init__(self, store: Store, router: Router, planner: Planner, indexer: Indexer) -> None:
        self._store = store
        self._router = router
        self._planner = planner
        self._indexer = indexer
        self._closing = threading.Event()
        self._busy = threading.Event()
        self._wanted: dict[str, str | None] = {}  # session id: the backend it was told to use
        self._awaited: SimpleQueue[tuple[str, str | None, Future[None]]] = SimpleQueue()
        self._worker = Worker("idle", self._step)

    def pause(self) -> None:
        self._busy.set()

    def resume(self) -> None:
        if not self._closing.is_set():
            self._busy.clear()
        if self._wanted:
            self._worker.wake()

    def schedule(self, session_id: str, only: str | None) -> None:
        self._wanted[session_id] = only
        self._worker.wake()

    def run(self, session_id: str, only: str | None) -> None:
        """Have the work done, and wait for it."""
        done: Future[None] = Future()
        self._awaited.put((session_id, only, done))
        self._worker.wake()
        while not (wait([done], POLL_SECONDS).done or self._closing.is_set()):
            pass
        if done.done():
            done.result()

    def close(self) -> None:
        self._closing.set()
        self._busy.set()
        self._worker.close(timeout=5)

    def _step(self) -> None:
        while not self._awaited.empty():
            session_id, only, done = self._awaited.get()
            try:
                self._work(session_id, only)
            except BaseException as error:
                done.set_exception(error)
            else:
                done.set_result(None)
        for session_id in list(self._wanted):
            self._work(session_id, only := self._wanted.pop(session_id))
            if self._busy.is_set():  # cut short, so take it up again on `resume`
                self._wanted.setdefault(session_id, only)

    def _work(self, session_id: str, only: str | None) -> None:
        with self._indexer.paused(), self._store.erasures.repeated_after():
            self._summarise(session_id, only)
            self._evaluate_ahead(session_id, only)

    def _summarise(self, session_id: str, only: str | None) -> None:
        for name, backend in self._planner.route(session_id, only):
            stop = self._busy if backend.on_device else self._closing
            started = time.monotonic()
            try:
                if not stop.is_set():
                    self._planner.summarise(session_id, backend, stop, at_once=False)
            except ModelError as error:
                self._router.failed(name, error, time.monotonic() - started)
                log.info("%s could not summarise: %s", name, error)
            else:
                return

    def _evaluate_ahead(self, session_id: str, only: str | None) -> None:
        for name, backend in self._planner.route(session_id, only):
            started = time.monotonic()
            try:
                self._prefill(session_id, name, backend)
            except (ModelError, InputTooLarge) as error:
                if isinstance(error, ModelError):
                    self._router.failed(name, error, time.monotonic() - started)
                log.info("%s could not work ahead: %s", name, error)
            return

    def _prefill(self, session_id: str, name: str, backend: Backend) -> None:
        if self._busy.is_set() or not isinstance(backend, Caching):
            return
        plan = self._planner.ahead(session_id, name, backend)
        with sessions.view(self._store, session_id) as session:
            generation = session.generation
        if generation:
            backend.prefill(plan.messages, generation.scope, self._busy)
