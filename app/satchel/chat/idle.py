"""Work done while the user reads or types: summaries, trims, and reading the next prompt ahead."""

import logging
import threading
import time
from collections import deque
from concurrent.futures import Future, wait
from queue import SimpleQueue

from satchel.base.errors import InputTooLarge, SatchelError
from satchel.base.workers import Worker
from satchel.chat import sessions
from satchel.chat.planner import Draft, Planner
from satchel.chat.reply import POLL_SECONDS
from satchel.routing.router import Router
from satchel.search import Indexer
from satchel.store import Store
from satchel_models.backend import Caching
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
        self._in_use: str | None = None  # the one session that a model stands by for
        self._drafts: deque[Draft] = deque(maxlen=1)
        self._draft_stop = threading.Event()
        self._awaited: SimpleQueue[tuple[str, str | None, Future[None]]] = SimpleQueue()
        self._worker = Worker("idle", self._step)

    def pause(self) -> None:
        self._busy.set()
        self._drafts.clear()
        self._draft_stop.set()

    def resume(self) -> None:
        if not self._closing.is_set():
            self._busy.clear()
        if self._wanted or self._drafts:
            self._worker.wake()

    def schedule(self, session_id: str, only: str | None) -> None:
        self._wanted[session_id] = only
        self._in_use = session_id
        self._worker.wake()

    def read(self, draft: Draft) -> None:
        """Have a draft read, in place of any earlier one."""
        self._draft_stop.set()
        self._drafts.append(draft)
        self._in_use = draft.session_id
        self._worker.wake()

    def run(self, session_id: str, only: str | None) -> None:
        """Have the work done, and wait for it."""
        done: Future[None] = Future()
        self._in_use = session_id
        self._awaited.put((session_id, only, done))
        self._worker.wake()
        while not (wait([done], POLL_SECONDS).done or self._closing.is_set()):
            pass
        if done.done():
            done.result()

    def close(self) -> None:
        self._closing.set()
        self.pause()
        self._worker.close(timeout=5)

    def _step(self) -> float | None:
        while not self._awaited.empty():
            session_id, only, done = self._awaited.get()
            try:
                self._work(session_id, only, awaited=True)
            except BaseException as error:
                done.set_exception(error)
            else:
                done.set_result(None)
        for session_id in list(self._wanted):
            self._work(session_id, only := self._wanted.pop(session_id))
            if self._busy.is_set():  # cut short, so take it up again on `resume`
                self._wanted.setdefault(session_id, only)
        self._read_draft()
        return self._rest()

    def _work(self, session_id: str, only: str | None, *, awaited: bool = False) -> None:
        with self._indexer.paused(), self._store.erasures.repeated_after():
            self._summarise(session_id, only)
            self._evaluate_ahead(session_id, only, awaited=awaited)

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

    def _reader(self, session_id: str, only: str | None) -> tuple[str, Caching, bool] | None:
        """The local model that would answer or that stands by, and whether it is the latter."""
        for place, (name, backend) in enumerate(self._planner.route(session_id, only)):
            if isinstance(backend, Caching) and (place == 0 or backend.stands_by()):
                return name, backend, place > 0
        return None

    def _evaluate_ahead(self, session_id: str, only: str | None, *, awaited: bool) -> None:
        if self._busy.is_set() or not (reader := self._reader(session_id, only)):
            return
        name, backend, standing_by = reader
        if standing_by and not awaited and session_id != self._in_use:
            return
        started = time.monotonic()
        try:
            start = self._planner.ahead(session_id, name, backend).request()
            with sessions.view(self._store, session_id) as session:
                generation = session.generation
            gently = standing_by and not awaited
            if standing_by and start.controls.tools:  # `prefill` knows only tools that it has seen
                backend.read_ahead(start, self._busy, gently=gently)
            elif generation:
                backend.prefill(
                    start.messages,
                    generation.scope,
                    self._busy,
                    gently=gently,
                    trimmed=start.trimmed,
                )
        except (ModelError, InputTooLarge) as error:
            if isinstance(error, ModelError):
                self._router.failed(name, error, time.monotonic() - started)
            log.info("%s could not work ahead: %s", name, error)

    def _read_draft(self) -> None:
        self._draft_stop = stop = threading.Event()
        try:
            draft = None if self._busy.is_set() else self._drafts.pop()
        except IndexError:
            return
        if not (draft and (reader := self._reader(draft.session_id, draft.options.backend))):
            return
        name, backend, standing_by = reader
        try:
            if backend.may_race():  # or else a keystroke might start a download
                with self._indexer.paused(), self._store.erasures.repeated_after():
                    request = self._planner.rehearse(draft, name, backend)
                    backend.read_ahead(request, stop, gently=standing_by)
        except (ModelError, SatchelError) as error:
            log.info("%s could not read a draft: %s", name, error)

    def _rest(self) -> float | None:
        """A model that is only a fallback gives its memory back after a quiet spell."""
        fallbacks = list(self._router.backends.values())[1:]
        waits = (backend.rest() for backend in fallbacks if isinstance(backend, Caching))
        return min((wait for wait in waits if wait is not None), default=None)
