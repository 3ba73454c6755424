"""A device's half: every request of a sync at once, and answers that may be weeks old."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate

from sqlalchemy import Connection

from satchel_sync import wire
from satchel_sync.batch import Batch
from satchel_sync.errors import BadPack
from satchel_sync.ledger import Ledger, read_cursor
from satchel_sync.lineup import Lineup
from satchel_sync.packs.records import Inbound, Outbound
from satchel_sync.replica import Replica
from satchel_sync.sharing import follow, followed, followed_privately, is_followed, read_edition
from satchel_sync.streams import OWN_STREAM
from satchel_sync.wire import Cursor, Exchange, Exchanged, Survey


@dataclass(slots=True)
class Arrival:
    """What came of an answer."""

    pulled: int = 0  # ops, with those of this device that the server has taken
    is_news: bool = False  # it brought ops, rejections or other grants
    rewound: bool = False  # the server has lost ops, which the next pack brings back
    astray: bool = False  # some of it does not go on from what this device has


def outbound(replica: Replica, account: str) -> Iterator[Outbound]:
    """Each stream's cursor and outbox. Packing changes nothing, so a pack may be lost."""
    with replica.db.read() as conn:
        edition = read_edition(conn)
        for stream in _streams(conn):
            cursor, lineup = read_cursor(conn, stream)[0], Lineup(stream, replica.urgent)
            while True:  # ends with an empty batch, so that every stream is named
                front = lineup.front(conn, wire.MAX_BATCH_BYTES, latest_only=False)
                lineup.mark(front)
                request = Exchange(
                    nonce=wire.new_nonce(),
                    account=account,
                    stream=stream,
                    cursor=cursor,
                    ops=list(front.values()),
                    page_bytes=1,
                )
                yield Outbound(request=request, edition=edition)
                if not front:
                    break


def start_afresh(replica: Replica, account: str) -> None:
    """For a server that is known to have lost everything, which saves the trip that finds out."""
    with replica.db.read() as conn:
        streams = _streams(conn)
    for ledger in (Ledger(replica, stream) for stream in streams):
        ledger.start_over(ledger.cursor(), 0)
    follow(replica, account, Survey())


def take_in(replica: Replica, account: str, records: Iterable[Inbound]) -> Arrival:
    """Store whatever is still news."""
    arrival = Arrival()
    for record in records:
        with replica.db.read() as conn:
            if not is_followed(conn, record.stream):
                continue  # a later survey has revoked it
            edition = read_edition(conn)
        ledger, answer = Ledger(replica, record.stream), record.answer
        if answer is None:
            arrival.is_news |= ledger.park(record.cursor, record.rejections)
            continue
        if not Batch(record.cursor).adds_up(answer):
            raise BadPack("It contradicts itself. Have a new pack answered.")
        if not answer.diverged:
            _store(ledger, record.cursor, answer, arrival)
        elif ledger.cursor() == record.cursor:
            ledger.start_over(record.cursor, answer.head)
            arrival.rewound = True
        # A lower edition is old news, unless the device had the higher one before it asked.
        if (survey := answer.survey) and (survey.edition >= edition or record.edition == edition):
            follow(replica, account, survey)
            arrival.is_news |= survey.edition != edition
    return arrival


def _store(ledger: Ledger, start: Cursor, answer: Exchanged, arrival: Arrival) -> None:
    """Store the part of a page that lies beyond the cursor, wherever that stands by now."""
    ops = [op for op in answer.page if not isinstance(op, int)]
    places = list(accumulate((op[0] for op in ops), Cursor.after, initial=start))
    while (cursor := ledger.cursor()) in places[:-1]:
        rest = ops[cursor.sequence - start.sequence :]
        if ledger.store(Batch(cursor), answer.model_copy(update={"page": rest})):
            arrival.pulled, arrival.is_news = arrival.pulled + len(rest), True
    arrival.astray |= cursor != answer.cursor and cursor.sequence <= answer.cursor.sequence


def _streams(conn: Connection) -> list[str]:
    shared = [*followed(conn, writable=True), *followed(conn, writable=False)]
    return [OWN_STREAM, *shared, *followed_privately(conn)]
