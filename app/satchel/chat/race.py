"""A remote backend that has gone quiet, against the local model that gets ready meanwhile.

The local model only reads. It writes its first token once it has won, so nothing is shown twice.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import Self

from satchel.base.errors import SatchelError
from satchel.base.workers import Stop, Worker
from satchel.chat.planner import Planner, Script
from satchel_models.backend import Caching, Contact
from satchel_models.errors import ModelError, Unavailable, Unreachable

log = logging.getLogger(__name__)

GRACE_SECONDS = 3.0  # how long a backend in doubt keeps its turn while no other is ready
READ_ALONG_CHARS = 256  # about one batch

_VERDICTS: dict[Contact, tuple[type[Unavailable], str]] = {
    "lost": (Unreachable, "The link has gone silent."),
    "stalled": (Unavailable, "The reply has stalled."),
}


class Understudy:
    """Reads a turn's prompt and the reply so far: at once if it stands by, and else when called."""

    def __init__(
        self,
        planner: Planner,
        backend: Caching,
        prepare: Callable[[], Script],
        said: Callable[[], str],
    ) -> None:
        self.backend = backend
        self.on_ready: Callable[[], None] = lambda: None
        self._planner = planner
        self._prepare = prepare
        self._said = said
        self._script: Script | None = None
        self._hurried: Script | None = None  # what it reads, or has read, since it was called
        self._read: Script | None = None  # the last that it got to the end of
        self._called_at: float | None = None
        self._followed = 0
        self._reads_along = backend.loaded and backend.stands_by()
        self._step_stop = threading.Event()
        self._worker = Worker("understudy", self._step)
        if self._reads_along:
            self._worker.wake()

    @property
    def is_ready(self) -> bool:
        return self._hurried is not None and self._hurried is self._read

    def follow(self, length: int) -> None:
        """The reply has grown. Standby would have to read it afterwards anyway."""
        if self._reads_along and length >= self._followed + READ_ALONG_CHARS:
            self._followed = length
            self._worker.wake()

    def call(self) -> None:
        if self._called_at is None:
            self._called_at, self._hurried = time.monotonic(), None
            self._step_stop.set()
            self._worker.wake()

    def dismiss(self) -> None:
        self._called_at = self._hurried = None
        if not self._reads_along:
            self._step_stop.set()

    def close(self) -> None:
        self._worker.close(timeout=0)  # it may be loading the model
        self._step_stop.set()

    def script_from(self, said: str) -> Script | None:
        """The prompt that it has been reading, if that still fits the reply so far."""
        return self._hurried if self._hurried and self._hurried.said == said else None

    def _step(self) -> None:
        self._step_stop = stop = threading.Event()
        called_at = self._called_at
        if self._worker.closed or not (called_at or self._reads_along):
            return
        try:
            self._script = self._script or self._prepare()
            script = self._planner.revise(self._script, self._said(), hurried_since=called_at)
            if called_at and called_at == self._called_at:
                self._hurried = script
            self.backend.read_ahead(script.request(), stop, gently=not called_at)
        except (ModelError, SatchelError) as error:
            log.info("The local model could not get ready: %s", error)
            return
        if not stop.is_set():
            self._read = script
            self.on_ready()


class Race:
    """Around one attempt on one backend.

    A backend in doubt is given up as soon as the understudy is ready, or after a grace if there is
    any `successor`. With neither, only the backend's own limits end the attempt.
    """

    def __init__(self, stop: Stop, understudy: Understudy | None, *, successor: bool) -> None:
        self.stop = stop.branch()
        self._understudy = understudy
        self._successor = successor
        self._contact: Contact = "heard"
        self._verdict: Unavailable | None = None
        self._timed = False

    def __enter__(self) -> Self:
        if self._understudy:
            self._understudy.on_ready = self._give_up_if_beaten
        return self

    def __exit__(self, *_: object) -> None:
        if self._timed:
            from satchel.base.timers import timers

            timers.drop(self._give_up)

    def watch(self, contact: Contact) -> None:
        self._contact = contact
        if self._understudy:
            (self._understudy.dismiss if contact == "heard" else self._understudy.call)()
        if contact in _VERDICTS and self._successor:
            self._give_up_if_beaten()
            if not self.stop.is_set():
                from satchel.base.timers import timers  # a short command never loads APScheduler

                self._timed = True
                timers.set(self._give_up, GRACE_SECONDS)

    def raise_if_lost(self) -> None:
        if self._verdict:
            raise self._verdict

    def _give_up_if_beaten(self) -> None:
        if self._understudy and self._understudy.is_ready:
            self._give_up()

    def _give_up(self) -> None:
        if found := _VERDICTS.get(self._contact):
            kind, cause = found
            self._verdict = kind(cause)
            self.stop.set()
