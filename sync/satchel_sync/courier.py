"""Carrying batches over the link, one at a time, while the caller does other work."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

from satchel_sync import wire
from satchel_sync.batch import Batch, load_of
from satchel_sync.errors import BatchRefused, Interrupted, Offline, TimedOut
from satchel_sync.pace import LinkPace
from satchel_sync.wire import Exchange, Exchanged

Send = Callable[[], Exchanged]
Job = Callable[[], None]


@dataclass(frozen=True, slots=True)
class Trip:
    """A batch that is packed and ready to go."""

    batch: Batch
    send: Send
    outcome: Future[tuple[Exchanged, float]] = field(default_factory=Future)  # with its seconds


def _on_a_thread(job: Job) -> None:
    threading.Thread(target=job, name="satchel-exchange", daemon=True).start()


class Courier:
    """`pack` does all the work on a request that needs no network, and gives what sends it."""

    def __init__(
        self,
        account: str,
        pack: Callable[[Exchange], Send],
        aside: Callable[[Job], None] = _on_a_thread,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.account = account
        self.clock = clock
        self.pace = LinkPace()
        self._pack = pack
        self._aside = aside
        self._last: Trip | None = None

    def pack(self, stream: str, batch: Batch, *, buckets: dict[int, str] | None = None) -> Trip:
        """With `buckets`, it asks for a survey."""
        request = Exchange(
            nonce=wire.new_nonce(),
            account=self.account,
            stream=stream,
            cursor=batch.cursor,
            ops=[] if batch.piece else list(batch.ops),
            page_bytes=self.pace.room,
            survey=buckets is not None,
            buckets=buckets,
            piece=batch.piece,
            takes_pieces=True,
            resume=batch.resume,
        )
        return Trip(batch, self._pack(request))

    def start(self, trip: Trip) -> Trip:
        def travel() -> None:
            started = self.clock()
            try:
                trip.outcome.set_result((_twice(trip.send), self.clock() - started))
            except BaseException as error:
                trip.outcome.set_exception(error)

        if self._last:
            wait([self._last.outcome])  # the link takes one request at a time
        self._aside(travel)
        self._last = trip
        return trip

    def finish(self, trip: Trip) -> Exchanged:
        """Wait for an answer that can be trusted. Raises `Offline` or `TokenRefused`."""
        try:
            answer, seconds = trip.outcome.result()
        except Interrupted as error:
            self.pace.broke(silently=isinstance(error, TimedOut))
            raise
        if not trip.batch.adds_up(answer):
            raise Offline("The server's answer contradicts itself, so it was ignored.")
        self.pace.carried(trip.batch.load + load_of(answer), seconds)
        return answer


def _twice(send: Send) -> Exchanged:
    """One 500 may be chance. A second is taken to be about the batch."""
    try:
        return send()
    except BatchRefused as refusal:
        if refusal.too_large:
            raise
    return send()
