"""Running turns: a thread each, one at a time in a session, and a queue for the unanswered."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from satchel.base.errors import NotFound, SatchelError, StoreError
from satchel.base.workers import Worker, flush_within
from satchel.chat.idle import IdleWork
from satchel.chat.journal import Journal, Staged
from satchel.chat.ops import SESSION_ERASED
from satchel.chat.planner import Planner
from satchel.chat.records import Change
from satchel.chat.reply import POLL_SECONDS, Reply, ReplyStream
from satchel.chat.sessions import SessionEditor
from satchel.chat.turn import LiveTurn, Stage, is_warned_of
from satchel.routing.router import BackendsChanged, Router
from satchel.search import Indexer
from satchel.store import Erasure, Store

log = logging.getLogger(__name__)

SAVE_SECONDS = 0.1  # at most this much streamed text is lost in a crash
QUEUE_SECONDS = 5.0  # between looks at the queue, while it holds anything
IDLE_SECONDS = 15.0  # how soon the questions and erasures of another process are noticed
MAX_QUEUE_BACKOFF_SECONDS = 600.0
FULL_DISK_SECONDS = 1.0  # between attempts to write
SYNC_SECONDS = 3.0  # how long a queued question waits for other devices' news
MAX_WAIT_SECONDS = 300.0  # for another process's turn, which may have been suspended


class _SessionTaken(Exception):
    """Another process is answering in the session."""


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
        self._obstacles: dict[str, str] = {}  # by question
        self._failed: deque[LiveTurn] = deque()  # whose outcome the store has yet to take
        self._syncing: threading.Thread | None = None
        self._saver = Worker("saver", self._save)
        self._queue = Worker("queue", self._work_on_queue)
        store.events.subscribe(Erasure, self._forget)
        router.events.subscribe(BackendsChanged, lambda _: self.take_up_queue())

    def ask(self, session_id: str, stage: Stage, *, local_only: bool = False) -> ReplyStream:
        """Stage a question once the session's last turn is over, and answer it on a thread."""
        deadline = time.monotonic() + MAX_WAIT_SECONDS

        def stage_alone(session: SessionEditor) -> Staged:
            if self.journal.is_taken(session) and time.monotonic() < deadline:
                raise _SessionTaken
            return stage(session)

        while True:
            with self._changed:
                while running := self._running.get(session_id):
                    if not running.live.watched:
                        running.live.stop.set()  # the new turn's prompt will hold that question too
                    self._changed.wait(POLL_SECONDS)
                turn = self._admit(session_id, watched=True)
            try:
                return self._launch(
                    session_id, turn, turn.steps(session_id, local_only, stage_alone)
                )
            except _SessionTaken:
                time.sleep(POLL_SECONDS)
                self.journal.recover()  # in case that process has died

    def listen(self, session_id: str, question_id: str | None = None) -> ReplyStream | None:
        """The session's turn in progress; with `question_id`, only if it answers that."""
        turn = self._running.get(session_id)
        if turn and turn.is_staged and question_id in (None, turn.staged.question_id):
            return ReplyStream(turn.live, turn.staged.question_id)
        return None

    def obstacle(self, question_id: str) -> str | None:
        """Why a queued question's last attempt failed, unless for want of a backend in reach."""
        return self._obstacles.get(question_id)

    def answer_queued(self) -> list[Reply]:
        """Answer the queued questions that a backend in reach can take, oldest first."""
        self.journal.recover()
        replies = (self._answer(staged) for staged in self._answerable(last_resort=True))
        return [reply for reply in replies if reply]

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
        self._settle_failed()
        self.journal.close()

    def _answerable(self, *, last_resort: bool) -> Iterator[Staged]:
        for staged in self.journal.queued():
            only = staged.options.backend
            if next(self.planner.route(staged.session_id, only, last_resort=last_resort), None):
                yield staged

    def _answer(self, staged: Staged) -> Reply | None:
        id = staged.session_id
        with self._changed:
            if self._closed or id in self._running:
                return None
            turn = self._admit(id, watched=False)
        outcome: Reply | SatchelError
        try:
            self._launch(
                id, turn, turn.steps(id, False, partial(self.journal.claim, staged=staged))
            )
            outcome = turn.live.wait()
        except SatchelError as error:
            outcome = error
        except KeyboardInterrupt:
            turn.live.stop.set()
            raise
        _, wait = self._backoff.pop(staged.id, (0.0, QUEUE_SECONDS))
        if isinstance(outcome, NotFound):  # another process has it, or it was deleted
            return None
        if isinstance(outcome, SatchelError):
            cause = "." if is_warned_of(outcome) else f": {outcome}"
            log.warning("A queued question in %r got no answer%s", id, cause)
        elif outcome.status != "queued":
            return outcome
        longer = wait if isinstance(outcome, StoreError) else wait * 2
        self._backoff[staged.id] = time.monotonic() + wait, min(longer, MAX_QUEUE_BACKOFF_SECONDS)
        return None

    def _admit(self, session_id: str, *, watched: bool) -> LiveTurn:
        on_text = self._saver.nudge
        services = (self.store, self.journal, self._router, self.planner)
        turn = self._running[session_id] = LiveTurn(*services, watched=watched, on_text=on_text)
        self.idle.pause()
        return turn

    def _launch(self, session_id: str, turn: LiveTurn, steps: Iterator[Any]) -> ReplyStream:
        try:
            self._settle_failed()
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
            if turn.is_staged:
                self._note_outcome(turn, failed=isinstance(outcome, SatchelError))
            with self._changed:
                del self._running[session_id]
                self._changed.notify_all()
                if not self._running:
                    self.idle.resume()
        finally:
            turn.live.finish(outcome)

    def _note_outcome(self, turn: LiveTurn, *, failed: bool) -> None:
        self._obstacles.pop(turn.staged.question_id, None)
        if turn.obstacle:
            self._obstacles[turn.staged.question_id] = turn.obstacle
            self.store.events.tell(Change(turn.staged.session_id, "updated"))
        if failed:
            self._failed.append(turn)
            if self._settle_failed():
                self._saver.wake()

    def _settle_failed(self) -> bool:
        """Write what failed turns left behind. Says whether the store still refuses some."""
        with suppress(IndexError):
            while turn := self._failed.popleft():
                try:
                    turn.settle()
                except StoreError:
                    self._failed.appendleft(turn)
                    return True
                except Exception:
                    log.exception("A turn could not be settled, and will be at the next start")
        return False

    def _forget(self, erasure: Erasure) -> None:
        if erasure.kind == SESSION_ERASED:
            self.planner.forget(erasure.key)
            for turn in list(self._running.values()):
                if turn.is_staged and turn.staged.scope == erasure.key:
                    turn.live.stop.set()

    def _save(self) -> float | None:
        """On its own thread, so that tokens never wait for the disk."""
        try:
            if self._save_partial_text():
                return SAVE_SECONDS
        except StoreError:
            return FULL_DISK_SECONDS
        return FULL_DISK_SECONDS if self._settle_failed() else None

    def _save_partial_text(self) -> bool:
        saved, wrote = {}, False
        for turn in list(self._running.values()):
            if turn.live.watched and turn.is_staged:
                text = turn.live.text
                if text != self._saved.get(turn.staged.id, ""):
                    self.journal.save_partial(turn.staged, turn.live.backend, text)
                    wrote = True
                saved[turn.staged.id] = text
        self._saved = saved
        return wrote

    def _work_on_queue(self) -> float:
        self.store.erasures.catch_up()
        self.journal.recover()
        now = time.monotonic()
        due = [
            staged
            for staged in self._answerable(last_resort=False)
            if self._backoff.get(staged.id, (0.0, 0.0))[0] <= now
        ]
        # Another device may have answered. A slow link is not waited for, since weaving copes.
        if due and self._sync and not (self._syncing and self._syncing.is_alive()):
            self._syncing = flush_within(SYNC_SECONDS, self._sync)
        for staged in due:
            self._answer(staged)
        return QUEUE_SECONDS if self.journal.queued() else IDLE_SECONDS
