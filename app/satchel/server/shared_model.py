"""The server's own model, lent to one account at a time."""

import threading
import time
from collections.abc import Generator, Iterator
from contextlib import closing

from satchel.base.workers import Stop, Worker
from satchel.server.fair_queue import FairQueue, Ticket
from satchel_models.backend import Caching, Finish, Piece, Queued, Request
from satchel_models.errors import Busy

POLL_SECONDS = 0.1
KEEP_CACHE_SECONDS = 300.0


class SharedModel:
    """Its one KV cache stays in memory and serves one account. Another's turn starts from none.

    A shared start of two prompts could not change a reply, but its count of cached tokens and its
    speed would let one learner test guesses at what another wrote.
    """

    def __init__(self, backend: Caching) -> None:
        self._backend = backend
        self._queue = FairQueue()
        self._changing = threading.Lock()
        self._owner: str | None = None  # of the cache
        self._used_at: float | None = None  # None during a turn
        self._sweeper = Worker("cache-sweeper", self._sweep)

    def stream(self, account: str, request: Request, stop: Stop) -> Generator[Piece, None, None]:
        """Like `Backend.stream`, after a `Queued` for each place that it has in the queue."""
        since = time.monotonic()
        while not stop.is_set():
            ticket = Ticket(account, request.background, since, stop.branch())
            with self._queue.holding(ticket):
                yield from self._wait(ticket, request.patience)
                if ticket.stop.is_set():
                    continue
                with closing(self._answer(ticket, request)) as pieces:
                    if not request.background:
                        yield from pieces
                        return
                    held = list(pieces)  # so that it can give way, and start again unseen
            if not ticket.stop.is_set() or any(isinstance(last, Finish) for last in held[-1:]):
                yield from held
                return

    def forget(self, account: str) -> None:
        """Erase the cache if it is this account's; during a turn, as soon as that ends."""
        with self._changing:
            if account == self._owner:
                self._erase()

    def close(self) -> None:
        self._sweeper.close(timeout=1)

    def _wait(self, ticket: Ticket, patience: float | None) -> Iterator[Queued]:
        told = 0
        while not (ticket.called.is_set() or ticket.stop.is_set()):
            wait = max(self._queue.expected_wait(ticket), time.monotonic() - ticket.since)
            if patience is not None and wait > patience:
                raise Busy("The server's model is busy with other questions.")
            if (ahead := ticket.ahead) and ahead != told:
                yield Queued(told := ahead)
            ticket.called.wait(POLL_SECONDS)
        if told and not ticket.stop.is_set():
            yield Queued(0)

    def _answer(self, ticket: Ticket, request: Request) -> Generator[Piece, None, None]:
        with self._changing:
            if self._owner not in (None, ticket.account):
                self._erase()
            self._owner, self._used_at = ticket.account, None
        try:
            yield from self._backend.stream(request, ticket.stop)
        finally:
            self._used_at = time.monotonic()
            self._sweeper.wake()

    def _sweep(self) -> float | None:
        """For a deletion that this process never hears of."""
        with self._changing:
            if self._used_at is None or self._owner is None:
                return None
            if (left := self._used_at + KEEP_CACHE_SECONDS - time.monotonic()) > 0:
                return left
            self._erase()
        return None

    def _erase(self) -> None:
        self._backend.forget("")  # whatever the scope, that takes a cache that has none
        if self._used_at is not None:  # or the turn in progress may yet fill it again
            self._owner = None
