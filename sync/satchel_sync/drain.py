"""One sync: exchange batches for pages until the device and the server hold the same ops."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from satchel_sync.courier import Courier
from satchel_sync.errors import Interrupted, TimedOut
from satchel_sync.ledger import Ledger
from satchel_sync.leg import Leg
from satchel_sync.pace import LIGHT_BYTES, START_BYTES, LinkPace
from satchel_sync.sharing import follow, private_due
from satchel_sync.wire import Survey

_MAX_STRIKES = 6  # with nothing gained in between; enough to shrink the largest batch to the least
_TIMEOUT_STRIKES = 3
_NEWS_SECONDS = 5.0  # how long a shared stream may keep the own one from being pulled


class Drain:
    """The device's half of the protocol, over any way of reaching a server.

    `on_step` hears of each exchange, and of the cause if it timed out.
    """

    def __init__(
        self, ledger: Ledger, courier: Courier, on_step: Callable[[TimedOut | None], None]
    ) -> None:
        self.gained = False  # the last run moved something
        self._ledger = ledger
        self._courier = courier
        self._on_step = on_step
        self._saved_start: int | None = None
        self._strikes = 0
        self._answered = False

    def run(self) -> str | None:
        """Sync every stream. If some op has to wait for the next run, return the reason.

        Raises `Offline` or `TokenRefused`; every exchange that finished before that is kept.
        """
        if self._saved_start is None:
            self._saved_start = self._ledger.start_bytes() or START_BYTES
            self._courier.pace = LinkPace(self._saved_start)
        self._courier.pace.begin()
        self._strikes, self._answered, self.gained = 0, False, False
        try:
            return self._run()
        finally:
            self._save_pace()

    def _run(self) -> str | None:
        replica, clock = self._ledger.replica, self._courier.clock
        own = Leg(self._ledger, self._courier)
        self._finish(own)  # first, so that no shared stream holds it up
        held_back, pulled_at = None, clock()
        for stream in self._due(own.survey) if own.survey else []:
            shared = Leg(Ledger(replica, stream), self._courier)
            while self._step(shared):
                own.level &= clock() - pulled_at < _NEWS_SECONDS
                if self._finish(own):
                    pulled_at = clock()
            held_back = shared.held_back or held_back
        return held_back or own.held_back

    def _due(self, survey: Survey) -> Iterator[str]:
        """What the host writes in answer to a private stream goes in the same sync."""
        replica = self._ledger.replica
        due = follow(replica, self._courier.account, survey)
        yield from due
        if due and survey.pairings is not None:
            yield from private_due(replica, unsent_only=True)

    def _finish(self, leg: Leg) -> bool:
        """Bring a stream level, and say whether that took any exchange."""
        stepped = False
        while self._step(leg):
            stepped = True
        return stepped

    def _step(self, leg: Leg) -> bool:
        try:
            if not leg.step():
                return False
        except Interrupted as error:
            self._bear(error, leg)
            return True
        if leg.gained:
            self._strikes, self.gained = 0, True
        if leg.answered:
            self._answered = True
            self._on_step(None)
        return True

    def _bear(self, error: Interrupted, leg: Leg) -> None:
        """Raise the error, unless another try at once has a chance."""
        timed_out = isinstance(error, TimedOut)
        self._strikes += _TIMEOUT_STRIKES if timed_out else 1
        # A server that hangs costs one wait, unless the size of the request may be to blame.
        hangs = timed_out and not self._answered and leg.last_batch.load <= LIGHT_BYTES
        if hangs or self._strikes >= _MAX_STRIKES:
            raise error
        self._save_pace()
        if isinstance(error, TimedOut):
            self._on_step(error)

    def _save_pace(self) -> None:
        if (start := self._courier.pace.start) != self._saved_start:
            self._saved_start = start
            with suppress(Exception):  # such as a full disk; it is only a hint
                self._ledger.save_start_bytes(start)
