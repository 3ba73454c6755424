"""Running turns: a thread each, one at a time in a session, and a queue for the unanswered."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from satchel.base.errors import NotFound, SatchelError
from satchel.base.workers import Worker
from satchel.chat.idle import IdleWork
from satchel.chat.journal import Journal
from satchel.chat.ops import SESSION_ERASED
from satchel.chat.planner import Planner
from satchel.chat.reply import POLL_SECONDS, Reply, ReplyStream
from satchel.chat.turn import LiveTurn, Stage, is_warned_of
from satchel.routing.router import BackendsChanged, Router
from satchel.search import Indexer
from satchel.store import Erasure, Store

log = logging.getLogger(__name__)

SAVE_SECONDS = 0.1  # at most this much streamed text is lost in a crash
QUEUE_SECONDS = 5.0  # how soon the questions and erasures of another process are noticed
MAX_QUEUE_BACKOFF_SECONDS = 600.0


class Engine:
    def __init__(
        self,
        store: Store,
        router: Router,
        indexer: Indexer,
        planner: Planner,
        *,
        background: bool,
        sync: Callable[[], object] | None = None,
    ) -> None:
        """`sync` fetches what other devices have written, which may answer a queued question."""
        self._sync = sync
        self.store = store
        self.journal = Journal(store)
        self.planner = planner
        self.idle = IdleWork(store, router, self.planner, indexer)
        self._router = router
        self._indexer = indexer
        self._background = background
        self._running: dict[str, LiveTurn] = {}  # by session; a turn is here before it is staged
        self._changed = threading.Condition()  # guards `_running`, and is never held for long
        self._closed = False
        self._saved: dict[str, str] = {}
        self._backoff: dict[str, tuple[float, float]] = {}  # turn id: (not before, last wait)
        self._saver = Worker("saver", self._save_partial_text)
        self._queue = Worker("queue", self._work_on_queue)
        store.events.subscribe(Erasure, self._forget)
        router.events.subscribe(BackendsChanged, lambda _: self.take_up_queue())

    def ask(self, session_id: str, stage: Stage, *, local_only: bool = False) -> ReplyStream:
        """Stage a question once the session's last turn is over, and answer it on a thread."""
        with self._changed:
            while running := self._running.get(session_id):
                if not running.watched:
                    running.live.stop.set()  # the new turn's prompt will hold that question too
                self._changed.wait(POLL_SECONDS)
            turn = self._admit(session_id, watched=True)
        return self._launch(session_id, turn, turn.steps(session_id, local_only, stage))

    def listen(self, session_id: str, question_id: str | None = None) -> ReplyStream | None:
        """The session's turn in progress; with `question_id`, only if it answers that."""
        turn = self._running.get(session_id)
        if turn and turn.is_staged and question_id in (None, turn.staged.question_id):
            return ReplyStream(turn.live, turn.staged.question_id)
        return None

    def answer_queued(self, *, due_only: bool = False) -> list[Reply]:
        """Answer the queued questions that a backend in reach can take, oldest first."""
        self.journal.recover()
        replies = []
        for staged in self.journal.queued():
            id = staged.session_id
            not_before, wait = self._backoff.get(staged.id, (0.0, QUEUE_SECONDS))
            route = self.planner.route(id, staged.options.backend, last_resort=not due_only)
            if (due_only and time.monotonic() < not_before) or not next(route, None):
                continue
            with self._changed:
                if self._closed or id in self._running:
                    continue
                turn = self._admit(id, watched=False)
            try:
                claim = partial(self.journal.claim, staged=staged)
                reply = self._launch(id, turn, turn.steps(id, False, claim)).reply()
            except NotFound:
                continue  # another process has it, or it was deleted
            except SatchelError as error:
                cause = "." if is_warned_of(error) else f": {error}"
                log.warning("A queued question in %r got no answer%s", id, cause)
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

    def take_up_queue(self) -> None:
        """Give queued questions a new chance, in the background."""
        self._backoff.clear()
        if self._background:
            self._queue.wake()

    def close(self) -> None:
        """Stop the turns in progress, which keeps their text as interrupted."""
        with self._changed:
            self._closed = True
            for turn in self._running.values():
                turn.live.stop.set()
        self.idle.close()
        with self._changed:
            # A turn stuck in a download is left to recovery, like one that crashed.
            self._changed.wait_for(lambda: not self._running, timeout=10)
        self._queue.close(timeout=1)
        self._saver.close()
        self.journal.close()

    def _admit(self, session_id: str, *, watched: bool) -> LiveTurn:
        on_text = self._saver.nudge if watched else lambda: None
        services = (self.store, self.journal, self._router, self.planner)
        turn = self._running[session_id] = LiveTurn(*services, watched=watched, on_text=on_text)
        self.idle.pause()
        return turn

    def _launch(self, session_id: str, turn: LiveTurn, steps: Iterator[Any]) -> ReplyStream:
        try:
            next(steps)
            threading.Thread(
                target=self._run, args=[session_id, turn, steps], name="satchel-turn", daemon=True
            ).start()
        except BaseException as error:
            self._end(session_id, turn, error)
            raise
        return ReplyStream(turn.live, turn.staged.question_id)

    def _run(self, session_id: str, turn: LiveTurn, steps: Iterator[Any]) -> None:
        outcome: Reply | BaseException
        try:
            # Embedding would take a core from the model.
            with self._indexer.paused(), self.store.erasures.repeated_after():
                outcome = reply = next(steps)
            if self._background and reply.id:
                self.idle.schedule(session_id, turn.staged.options.backend)
        except BaseException as error:  # an application's material source can raise anything
            outcome = error
        self._end(session_id, turn, outcome)

    def _end(self, session_id: str, turn: LiveTurn, outcome: Reply | BaseException) -> None:
        """Every turn ends here, so that no listener and no later turn waits for ever."""
        turn.close()
        if not isinstance(outcome, Reply | SatchelError):
            failure = SatchelError(f"The turn failed, and its question is kept: {outcome!r}")
            failure.__cause__, outcome = outcome, failure
        try:
            if isinstance(outcome, SatchelError) and turn.is_staged:
                self.journal.queue(turn.staged)
        except Exception:
            log.warning("A turn could not be queued, and will be when the store is next opened")
        try:
            with self._changed:
                del self._running[session_id]
                self._changed.notify_all()
                if not self._running:
                    self.idle.resume()
        finally:
            turn.live.finish(outcome)

    def _forget(self, erasure: Erasure) -> None:
        if erasure.kind == SESSION_ERASED:
            self.planner.forget(erasure.key)
            for turn in list(self._running.values()):
                if turn.is_staged and turn.staged.scope == erasure.key:
                    turn.live.stop.set()

    def _save_partial_text(self) -> float | None:
        """On its own thread, so that tokens never wait for the disk."""
        saved, wrote = {}, False
        for turn in list(self._running.values()):
            if turn.watched and turn.is_staged:
                text = turn.live.text
                if text != self._saved.get(turn.staged.id, ""):
                    self.journal.save_partial(turn.staged, turn.live.backend, text)
                    wrote = True
                saved[turn.staged.id] = text
        self._saved = saved
        return SAVE_SECONDS if wrote else None

    def _work_on_queue(self) -> float:
        self.store.erasures.catch_up()
        self.answer_queued(due_only=True)
        return QUEUE_SECONDS
