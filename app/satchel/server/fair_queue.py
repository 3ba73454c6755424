"""Whose request a model answers next, when it can answer only one at a time.

This is start-time fair queueing. Each account has a mark that moves on by the seconds that the
model spends on it, and the lowest mark goes first. So neither many requests nor long ones get an
account more than its share of the time, and an account that was away has saved nothing up.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

ASSUMED_SECONDS = 8.0  # for a turn, until one has been timed
OVERDUE_SECONDS = 120.0  # background work that has waited this long counts as a live turn


@dataclass(eq=False, slots=True)
class Ticket:
    account: str
    background: bool
    since: float  # when its request arrived
    stop: threading.Event  # the queue sets it to make background work give way
    called: threading.Event = field(default_factory=threading.Event)
    ahead: int = 0  # requests, counting the one that is being answered


class FairQueue:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._waiting: list[Ticket] = []  # in order of arrival
        self._served: Ticket | None = None
        self._served_since = 0.0
        self._marks: dict[str, float] = {}
        self._floor = 0.0  # the mark at which the last turn began
        self._usual: float | None = None

    @contextmanager
    def holding(self, ticket: Ticket) -> Iterator[None]:
        """A place in the queue and, once the ticket is `called`, the model. Does not block."""
        with self._lock:
            self._waiting.append(ticket)
            if self._served and self._gives_way(self._served) and not ticket.background:
                self._served.stop.set()
            self._arrange()
        try:
            yield
        finally:
            with self._lock:
                if ticket is self._served:
                    self._charge(ticket)
                else:
                    self._waiting.remove(ticket)
                self._arrange()

    def expected_wait(self, ticket: Ticket) -> float:
        with self._lock:
            if not (served := self._served) or ticket is served:
                return 0.0
            usual, spent = self._usual_seconds(), self._clock() - self._served_since
            # A turn that has outlasted the usual ones is likely to go on for a good while yet.
            rest = 0.0 if served.stop.is_set() else max(usual - spent, spent / 2)
            return rest + (ticket.ahead - 1) * usual

    def _charge(self, ticket: Ticket) -> None:
        spent = self._clock() - self._served_since
        if not (ticket.background or ticket.stop.is_set()):
            self._usual = spent if self._usual is None else 0.75 * self._usual + 0.25 * spent
        self._marks[ticket.account] = self._floor + spent
        self._served = None
        if not self._waiting:
            self._marks, self._floor = {}, 0.0

    def _arrange(self) -> None:
        if self._waiting and not self._served:
            self._served = first = self._in_order()[0]
            self._waiting.remove(first)
            self._served_since = self._clock()
            self._floor = max(self._floor, self._marks.get(first.account, 0.0))
            self._marks[first.account] = self._floor + self._usual_seconds()  # until it is known
            first.ahead = 0
            first.called.set()
        for ahead, ticket in enumerate(self._in_order(), start=1):
            ticket.ahead = ahead

    def _in_order(self) -> list[Ticket]:
        """As they will be called, if each turn takes the usual time."""
        marks, starts = dict(self._marks), {}
        for ticket in sorted(self._waiting, key=self._gives_way):
            start = max(self._floor, marks.get(ticket.account, 0.0))
            marks[ticket.account] = start + self._usual_seconds()
            starts[ticket] = (self._gives_way(ticket), start)
        return sorted(starts, key=starts.__getitem__)

    def _gives_way(self, ticket: Ticket) -> bool:
        return ticket.background and self._clock() - ticket.since < OVERDUE_SECONDS

    def _usual_seconds(self) -> float:
        return ASSUMED_SECONDS if self._usual is None else self._usual
