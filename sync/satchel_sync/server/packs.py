"""The server's half of a pack: take all its batches, then pull as its device would have."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from satchel_sync import wire
from satchel_sync.errors import BadPack, Offline, Refused
from satchel_sync.packs.records import Inbound, Outbound
from satchel_sync.server.log import Log
from satchel_sync.streams import OWN_STREAM
from satchel_sync.wire import Cursor, Exchange, Grant, Survey, Verdict

# Every bucket, even an empty one: what the device will know when it opens the answer is unknown.
_WHOLE_SURVEY = {"survey": True, "buckets": dict.fromkeys(range(wire.BUCKETS), "")}


class Visit:
    """One pack at the server. With nothing pushed, the answer holds all that the account reads."""

    def __init__(self, log: Log, account: str) -> None:
        self.verdicts = Counter[Verdict]()
        self.diverged = False
        self.grants: list[Grant] = []  # those in force, once it has answered
        self._log = log
        self._pull = Exchange(
            nonce="", account=account, cursor=wire.START, ops=[], page_bytes=wire.MAX_BATCH_BYTES
        )
        self._cursors = {OWN_STREAM: wire.START}
        self._edition: int | None = None
        self._rejections: list[Inbound] = []

    def push(self, records: Iterable[Outbound]) -> None:
        """Raises `BadPack`, or `Offline` if the log cannot be written."""
        for record in records:
            request = record.request
            if request.account != self._pull.account:
                raise BadPack("Its token is another account's. Sign its device in again.")
            if len(request.ops) > wire.MAX_BATCH_OPS or request.piece:
                raise BadPack("It holds a batch that Satchel never packs. Make a new one.")
            self._cursors[request.stream], self._edition = request.cursor, record.edition
            with suppress(Refused):  # the survey tells the device what it may still read
                self._push(request)

    def answer(self) -> Iterator[Inbound]:
        """The own stream, the survey and the shared streams, in the order of a sync."""
        yield from self._pages(OWN_STREAM)
        # After the pushes, which may have made streams or changed grants.
        cursor = self._cursors[OWN_STREAM]
        answer = self._log.serve(self._pull.model_copy(update={"cursor": cursor, **_WHOLE_SURVEY}))
        yield Inbound(stream=OWN_STREAM, cursor=cursor, answer=answer, edition=self._edition)
        survey = answer.survey or Survey()
        self.grants = [grant for grant in survey.grants if grant.access != "revoked"]
        shared = [grant.stream for grant in self.grants]
        for stream in dict.fromkeys([*shared, *_private_streams(survey), *self._cursors]):
            if stream != OWN_STREAM:
                with suppress(Refused):
                    yield from self._pages(stream)

    def _push(self, request: Exchange) -> None:
        answer = self._log.serve(request)
        if "retry" in answer.verdicts:
            raise Offline(answer.reasons[answer.verdicts.index("retry")])
        self.verdicts.update(answer.verdicts)
        if rejections := {_id_of(request.ops[at]): why for at, why in answer.reasons.items()}:
            record = Inbound(stream=request.stream, cursor=request.cursor, rejections=rejections)
            self._rejections.append(record)

    def _pages(self, stream: str) -> Iterator[Inbound]:
        yield from (record for record in self._rejections if record.stream == stream)
        cursor: Cursor = self._cursors.get(stream, wire.START)
        while True:
            request = self._pull.model_copy(update={"stream": stream, "cursor": cursor})
            answer = self._log.serve(request)
            if not (answer.page or answer.diverged):
                return
            yield Inbound(stream=stream, cursor=cursor, answer=answer)
            self.diverged |= answer.diverged
            cursor = self._cursors[stream] = answer.cursor


def _private_streams(survey: Survey) -> Iterator[str]:
    for bucket in (survey.pairings or {}).values():
        for pairing in bucket:
            yield from (private.name for private, end in pairing.ends() if end != wire.START)


def _id_of(op: object) -> str:
    return str(op[0]) if isinstance(op, list | tuple) and op else ""
