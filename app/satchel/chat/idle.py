"""Work done while the user reads: summarising, trimming and evaluating the next prompt's start."""

import logging
import threading
import time

from satchel.chat.planner import Planner
from satchel.routing.router import Router
from satchel.chat.summary import summarise
from satchel.base.errors import InputTooLarge
from satchel.search import Indexer
from satchel.store import sessions
from satchel.store.store import Store
from satchel.base.workers import Worker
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
        self._lock = threading.Lock()
        self._one_at_a_time = threading.Lock()
        self._worker = Worker("idle", self._step)

    def pause(self) -> None:
        self._busy.set()

    def resume(self) -> None:
        if not self._closing.is_set():
            self._busy.clear()
        if self._wanted:
            self._worker.wake()

    def schedule(self, session_id: str, only: str | None) -> None:
        with self._lock:
            self._wanted[session_id] = only
        self._worker.wake()

    def run(self, session_id: str, only: str | None) -> None:
        with self._one_at_a_time, self._indexer.paused():
            self._summarise(session_id, only)
            self._evaluate_ahead(session_id, only)

    def close(self) -> None:
        self._closing.set()
        self._busy.set()
        self._worker.close(timeout=5)

    def _step(self) -> None:
        with self._lock:
            wanted, self._wanted = self._wanted, {}
        for session_id, only in wanted.items():
            self.run(session_id, only)
            if self._busy.is_set():  # cut short, so take it up again on `resume`
                with self._lock:
                    self._wanted = {session_id: only} | self._wanted

    def _summarise(self, session_id: str, only: str | None) -> None:
        for name, backend in self._planner.route(session_id, only):
            stop = self._busy if backend.on_device else self._closing
            started = time.monotonic()
            try:
                if not stop.is_set():
                    instructions = self._planner.prompts.summary
                    summarise(self._store, session_id, instructions, backend, stop)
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
        with self._store.db.read() as conn:
            generation = sessions.current(conn, session_id)
        if generation:
            backend.prefill(plan.messages, generation.scope, self._busy)
            with self._store.db.read() as conn:
                erased = not sessions.is_live(conn, generation.scope)
            if erased:
                backend.forget(generation.scope)
