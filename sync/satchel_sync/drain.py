"""One sync: exchange batches for pages until the device and the server hold the same ops."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass

from tenacity import Retrying, retry_if_exception, stop_after_attempt, stop_after_delay

from satchel_sync import wire
from satchel_sync.errors import BatchRefused, Interrupted, Offline
from satchel_sync.ledger import Batch, Ledger
from satchel_sync.op import find_flaw
from satchel_sync.sharing import follow
from satchel_sync.wire import Exchange, Exchanged, Survey

_MIN_BATCH_BYTES = 256
_QUICK_SECONDS = 2.0  # an exchange as quick as this leaves room for a larger one
_MAX_REWINDS = 3


@dataclass
class _Run:
    """What one sync of one stream has learned so far."""

    ledger: Ledger
    level: bool = False  # the last answer left the cursor at the end of the stream
    passed: int = 0  # the outbox position up to which ops have had their turn
    held_back: str | None = None  # why some op has to wait for the next sync
    rewinds: int = 0
    survey: Survey | None = None
    asked_ahead: Batch | None = None


def _on_a_thread(job: Callable[[], None]) -> None:
    threading.Thread(target=job, name="satchel-next-page", daemon=True).start()


class Drain:
    """The device's half of the protocol, over any way of reaching a server."""

    def __init__(
        self,
        ledger: Ledger,
        account: str,
        send: Callable[[Exchange], Exchanged],
        on_page: Callable[[], None],
        aside: Callable[[Callable[[], None]], None] = _on_a_thread,
    ) -> None:
        self._ledger = ledger
        self._account = account
        self._send = send
        self._on_page = on_page
        self._aside = aside
        self._ahead: Future[Exchanged] | None = None
        self._max_bytes = wire.MAX_BATCH_BYTES  # what the link has shown that it can carry
        self._run = _Run(ledger)

    def run(self) -> str | None:
        """Sync every stream. If some op has to wait for the next run, return the reason.

        Raises `Offline` or `TokenRefused`; every exchange that finished before that is kept.
        """
        held_back = self._drain(self._ledger)  # first, so that no shared stream holds it up
        replica, survey = self._ledger.replica, self._run.survey
        for stream in follow(replica, self._account, survey) if survey else []:
            held_back = self._drain(Ledger(replica, stream)) or held_back
        return held_back

    def _drain(self, ledger: Ledger) -> str | None:
        self._run = _Run(ledger)
        # Six attempts shrink a full batch to one op. A timeout uses up the delay, so a server
        # that hangs costs one wait and not six.
        patiently = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, Interrupted)),
            stop=stop_after_attempt(6) | stop_after_delay(_QUICK_SECONDS),
            reraise=True,
        )
        while patiently(self._step):
            pass
        return self._run.held_back

    def _step(self) -> bool:
        """Make one exchange, or return False if none is needed."""
        batch = self._run.ledger.next_batch(self._run.passed, self._max_bytes)
        if self._run.level and not batch.ops:
            return False
        self._run.level = False
        try:
            answer = self._answer(batch)
        except BatchRefused as refusal:
            self._split(batch, refusal)
            return True
        if answer.diverged:
            self._rewind(batch, answer)
            return True
        if answer.cursor.sequence < answer.head:
            self._ask_ahead(Batch(answer.cursor))
        if self._run.ledger.store(batch, answer):
            self._run.level = answer.cursor.sequence == answer.head
            self._run.passed = max(self._run.passed, batch.last_position)
            if "retry" in answer.verdicts:
                self._run.held_back = answer.reasons[answer.verdicts.index("retry")]
            self._on_page()
        return True

    def _ask_ahead(self, batch: Batch) -> None:
        """Fetch the next page while this one is stored. It pushes nothing, so it can be dropped."""
        future = self._ahead = Future()
        self._run.asked_ahead = batch

        def fetch() -> None:
            try:
                future.set_result(self._exchange(batch))
            except BaseException as error:
                future.set_exception(error)

        self._aside(fetch)

    def _answer(self, batch: Batch) -> Exchanged:
        ahead, self._ahead = self._ahead, None
        asked, self._run.asked_ahead = self._run.asked_ahead, None
        if ahead:
            wait([ahead])  # also if it is of no use: the link takes one request at a time
        return ahead.result() if ahead and asked == batch else self._exchange(batch)

    def _exchange(self, batch: Batch) -> Exchanged:
        request = Exchange(
            nonce=wire.new_nonce(),
            account=self._account,
            stream=self._run.ledger.stream,
            cursor=batch.cursor,
            ops=list(batch.ops),
            page_bytes=self._max_bytes,
            survey=self._run.ledger is self._ledger and not self._run.survey,
        )
        # One 500 may be chance. A second is taken to be about the batch.
        twice = Retrying(
            retry=retry_if_exception(lambda e: isinstance(e, BatchRefused) and not e.too_large),
            stop=stop_after_attempt(2),
            reraise=True,
        )
        started = time.monotonic()
        try:
            answer = twice(self._send, request)
        except Interrupted:
            self._max_bytes = max(self._max_bytes // 4, _MIN_BATCH_BYTES)
            raise
        if not _adds_up(batch, answer):
            raise Offline("The server's answer contradicts itself, so it was ignored.")
        self._run.survey = self._run.survey or answer.survey
        if time.monotonic() - started < _QUICK_SECONDS:
            self._max_bytes = min(self._max_bytes * 3 // 2, wire.MAX_BATCH_BYTES)
        return answer

    def _split(self, batch: Batch, refusal: BatchRefused) -> None:
        """Narrow down on the op that cannot pass, so that it does not hold up the others."""
        if not batch.ops:
            raise refusal
        if not refusal.too_large:
            self._exchange(Batch(batch.cursor))  # raises if the server fails whatever it is sent
        if len(batch.ops) > 1:
            self._max_bytes = sum(wire.weight(len(op[-1] or "")) for op in batch.ops) // 2
        else:
            self._run.passed = batch.last_position
            self._run.held_back = str(refusal)

    def _rewind(self, batch: Batch, answer: Exchanged) -> None:
        self._run.rewinds += 1
        if self._run.rewinds > _MAX_REWINDS:
            raise Offline("The server's log keeps changing. Do all its replicas share a database?")
        self._run.ledger.start_over(batch.cursor, answer.head)
        self._run.passed = 0


def _adds_up(batch: Batch, answer: Exchanged) -> bool:
    """Whether the answer judges this batch, and its page leads from one cursor to the other."""
    if answer.diverged:
        return batch.cursor != wire.START
    refused = {i for i, verdict in enumerate(answer.verdicts) if verdict in ("retry", "rejected")}
    if len(answer.verdicts) != len(batch.ops) or answer.reasons.keys() != refused:
        return False
    op_ids = []
    for entry in answer.page:
        if isinstance(entry, int):
            if not 0 <= entry < len(batch.ops):
                return False
            op_ids.append(batch.ops[entry][0])
        elif find_flaw(*entry):
            return False
        else:
            op_ids.append(entry[0])
    remaining = answer.head - answer.cursor.sequence
    moves_on = remaining == 0 or (remaining > 0 and bool(op_ids))
    return moves_on and wire.advance(batch.cursor, op_ids) == answer.cursor
