"""Running turns: a worker each, one at a time in a session, and a queue for the unanswered."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from satchel.chat.idle import IdleWork
from satchel.chat.planner import Planner
from satchel.chat.reply import Reply
from satchel.routing.router import Router
from satchel.chat.stream import POLL_SECONDS, Draft, ReplyStream
from satchel.chat.turn import Answering, is_warned_of
from satchel.base.errors import NotFound, SatchelError, StoreError
from satchel.search import Indexer
from satchel.store import sessions
from satchel.store.store import Store
from satchel.store.turns import Staged, Turns
from satchel.base.workers import Worker
from satchel_models.backend import Caching

log = logging.getLogger(__name__)

SAVE_SECONDS = 0.1  # at most this much streamed text is lost in a crash
QUEUE_SECONDS = 5.0  # how soon the questions of another process are noticed
MAX_QUEUE_BACKOFF_SECONDS = 600.0


class Engine:
    def __init__(
        self, store: Store, router: Router, planner: Planner, indexer: Indexer, *, background: bool
    ) -> None:
        self.turns = Turns(store)
        self.planner = planner
        self.idle = IdleWork(store, router, planner, indexer)
        self._store = store
        self._router = router
        self._indexer = indexer
        self._background = background
        self._running: dict[str, Answering] = {}
        self._changed = threading.Condition()
        self._closed = False
        self._scopes: set[str] = set()
        self._saved: dict[str, str] = {}
        self._backoff: dict[str, tuple[float, float]] = {}  # turn id: (not before, last wait)
        self._saver = Worker("saver", self._save_partial_text)
        self._queue = Worker("queue", self._work_on_queue)

    def start_up(self) -> None:
        """Settle what a crashed process left, and take up the queue."""
        self.turns.recover()
        self.backends_changed()

    def start(self, session_id: str, stage: Callable[[], Staged]) -> ReplyStream:
        """Stage a question once the session's last turn is over, and answer it on a worker."""
        with self._changed:
            while running := self._running.get(session_id):
                if not running.watched:
                    running.draft.stop.set()  # the new turn's prompt will hold that question too
                self._changed.wait(POLL_SECONDS)
            return self._launch(stage(), watched=True)

    def listen(self, session_id: str, question_id: str | None = None) -> ReplyStream | None:
        """The session's turn in progress; with `question_id`, only if it answers that."""
        with self._changed:  # a turn whose question is on disk is about to be launched
            running = self._running.get(session_id)
        if running and question_id in (None, running.staged.question_id):
            return ReplyStream(running.draft)
        return None

    def answer_queued(self, *, due_only: bool = False) -> list[Reply]:
        """Answer the queued questions that a backend in reach can take, oldest first."""
        self.turns.recover()
        replies = []
        for staged in self.turns.queued():
            not_before, wait = self._backoff.get(staged.id, (0.0, QUEUE_SECONDS))
            route = self.planner.route(
                staged.session_id, staged.options.backend, last_resort=not due_only
            )
            if (due_only and time.monotonic() < not_before) or not next(route, None):
                continue
            with self._changed:
                if self._closed or staged.session_id in self._running:
                    continue
                if not self.turns.claim(staged):
                    continue
                stream = self._launch(staged, watched=False)
            try:
                reply = stream.reply()
            except SatchelError as error:
                cause = "." if is_warned_of(error) else f": {error}"
                log.warning("A queued question in %r got no answer%s", staged.session_id, cause)
            else:
                if reply.status != "queued":
                    self._backoff.pop(staged.id, None)
                    replies.append(reply)
                    continue
            self._backoff[staged.id] = (
                time.monotonic() + wait,
                min(wait * 2, MAX_QUEUE_BACKOFF_SECONDS),
            )
        return replies

    def backends_changed(self) -> None:
        """A backend returned or was added, so queued questions have a new chance."""
        self._backoff.clear()
        if self._background:
            self._queue.wake()

    def forget(self, scopes: Sequence[str]) -> None:
        """Stop answering erased sessions, and erase what backends keep of them."""
        for running in list(self._running.values()):
            if running.staged.scope in scopes:
                running.draft.stop.set()
        self._drop_caches(scopes)

    def spoil(self, scopes: Sequence[str]) -> None:
        """Erase caches that hold withdrawn text: these, and those of the turns in progress."""
        self._drop_caches([*scopes, *(each.staged.scope for each in list(self._running.values()))])

    def close(self) -> None:
        """Stop the turns in progress, which keeps their text as interrupted."""
        with self._changed:
            self._closed = True
            drafts = [running.draft for running in self._running.values()]
        for draft in drafts:
            draft.stop.set()
        self.idle.close()
        with self._changed:
            # A turn stuck in a download is left to recovery, like one that crashed.
            self._changed.wait_for(lambda: not self._running, timeout=10)
        self._queue.close(timeout=1)
        self._saver.close()
        self._forget_erased()
        self.turns.close()

    def _drop_caches(self, scopes: Sequence[str]) -> None:
        for backend in self._router.backends.values():
            if isinstance(backend, Caching):
                for scope in scopes:
                    backend.forget(scope)

    def _forget_erased(self) -> None:
        """Backends save their caches on closing, and another process may have erased a session."""
        with suppress(StoreError), self._store.db.read() as conn:
            self.forget([scope for scope in self._scopes if not sessions.is_live(conn, scope)])

    def _launch(self, staged: Staged, *, watched: bool) -> ReplyStream:
        answering = Answering(
            self._store,
            self.turns,
            self._router,
            self.planner,
            staged,
            Draft(staged.question_id),
            on_text=self._saver.wake if watched else lambda: None,
            watched=watched,
        )
        self._running[staged.session_id] = answering
        self._scopes.add(staged.scope)
        self.idle.pause()
        threading.Thread(
            target=self._run, args=[answering], name="satchel-turn", daemon=True
        ).start()
        return ReplyStream(answering.draft)

    def _run(self, answering: Answering) -> None:
        staged = answering.staged
        with self._indexer.paused():  # embedding would take a core from the model
            outcome = self._outcome(answering)
        if isinstance(outcome, NotFound):
            self.forget([staged.scope])  # the turn may have cached it again after the erasure
        with self._changed:
            del self._running[staged.session_id]
            if not self._running:
                self.idle.resume()
            self._changed.notify_all()
        if self._background and isinstance(outcome, Reply) and outcome.id:
            self.idle.schedule(staged.session_id, staged.options.backend)
        answering.draft.finish(outcome)

    def _outcome(self, answering: Answering) -> Reply | SatchelError:
        try:
            return answering.run()
        except Exception as error:
            failure = error
        if not isinstance(failure, SatchelError):
            # An application's material source can raise anything.
            wrapped = SatchelError(f"The turn failed, and its question is kept: {failure!r}")
            wrapped.__cause__, failure = failure, wrapped
        try:
            self.turns.queue(answering.staged)
        except StoreError:
            log.warning("A turn could not be queued, and will be when the store is next opened")
        return failure

    def _save_partial_text(self) -> None:
        """On its own thread, so that tokens never wait for the disk."""
        saved = {}
        for running in list(self._running.values()):
            staged, text = running.staged, running.draft.text
            if running.watched and text != self._saved.get(staged.id, ""):
                self.turns.save_partial(staged, running.draft.backend, text)
            saved[staged.id] = text
        self._saved = saved
        time.sleep(SAVE_SECONDS)

    def _work_on_queue(self) -> float:
        self.answer_queued(due_only=True)
        return QUEUE_SECONDS
