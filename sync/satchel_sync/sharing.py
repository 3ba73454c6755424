"""Which shared streams a device follows, and what its account may do, as the server last said."""

from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, literal, select, text, update

from satchel_sync import pairings, pieces
from satchel_sync.departures import as_left
from satchel_sync.replica import Replica
from satchel_sync.streams import OWN_STREAM, is_owner, split_private
from satchel_sync.tables import IS_SHARED, cursors, member, ops, parked
from satchel_sync.wire import START, Cursor, Survey

_UNPAIRED = (
    "The server has no private stream for this change. Either the server is too old, or it has "
    "lost the enrolment. The change is sent once that is mended."
)

_IS_PRIVATE = cursors.c.stream.bool_op("GLOB")("/*")
_PRIVATE = select(cursors).where(_IS_PRIVATE).order_by(cursors.c.writable)
_MEMBER = select(member.c.account, member.c.may_share)
_FOLLOWED = (
    select(cursors)
    .where(cursors.c.stream != OWN_STREAM, ~_IS_PRIVATE)
    .order_by(cursors.c.since, cursors.c.stream)
)
# A teacher's shared ops are many and the outbox is short, which SQLite cannot know.
_UNSENT = "SELECT DISTINCT stream FROM sync_ops INDEXED BY sync_ops_outbox WHERE outbox = 1 AND id"
_WITH_OUTBOX = text(f"{_UNSENT} NOT IN (SELECT id FROM sync_parked)")
_PARKED_UNPAIRED = text(f"{_UNSENT} IN (SELECT id FROM sync_parked WHERE reason = :reason)")


@dataclass(frozen=True, slots=True)
class Member:
    account: str
    may_share: bool


def read_member(conn: Connection) -> Member | None:
    """None until the first sync."""
    row = conn.execute(_MEMBER).first()
    return Member(*row) if row else None


def read_edition(conn: Connection) -> int:
    """That of the survey which was last taken in."""
    return conn.scalar(select(cursors.c.since).where(cursors.c.stream == OWN_STREAM)) or 0


def followed(conn: Connection, *, writable: bool) -> list[str]:
    """The account's own shared streams, or those that it only reads, oldest grant first."""
    return [row.stream for row in conn.execute(_FOLLOWED) if row.writable == writable]


def followed_privately(conn: Connection) -> list[str]:
    """The private streams that hold anything, those that the account reads first."""
    return [row.stream for row in conn.execute(_PRIVATE)]


def is_followed(conn: Connection, stream: str) -> bool:
    return stream == OWN_STREAM or bool(
        conn.scalar(select(cursors.c.stream).filter_by(stream=stream))
    )


def follow(replica: Replica, account: str, survey: Survey) -> list[str]:
    """Take in a survey, and return the other streams that have something to push or pull.

    A stream that the survey lacks is kept, since the server may have been restored or wiped.
    """
    due = _follow_shared(replica, account, survey)
    if survey.pairings:
        with replica.db.write() as conn:
            dropped = pairings.take_in(replica, conn, account, survey.pairings)
        if dropped:
            replica.db.scrub()
    return due + private_due(replica, served=survey.pairings is not None)


def private_due(replica: Replica, *, served: bool = True, unsent_only: bool = False) -> list[str]:
    """Those that the account reads come first. Ops that the server would not take are parked."""
    with replica.db.read() as conn:
        if not (rows := conn.execute(_PRIVATE).all()):
            return []
        unsent = set(filter(split_private, conn.scalars(_WITH_OUTBOX)))
        if unsent_only and not unsent:
            return []
        listed = pairings.known(conn) if served else []
        waiting = set(conn.scalars(_PARKED_UNPAIRED, {"reason": _UNPAIRED}))
    ends = {private.name: end for each in listed for private, end in each.ends()}
    strays, freed = unsent - ends.keys(), waiting & ends.keys()
    if strays or freed:
        with replica.db.write() as conn:
            _park(conn, strays, freed)
    unsent |= freed
    return [
        stream
        for stream, sequence, chain, *_ in rows
        if stream in ends
        and (stream in unsent or not (unsent_only or ends[stream] == (sequence, chain)))
    ]


def _park(conn: Connection, streams: set[str], freed: set[str]) -> None:
    unsent = select(ops.c.id).where(IS_SHARED, ops.c.outbox)
    conn.execute(delete(parked).where(parked.c.id.in_(unsent.where(ops.c.stream.in_(freed)))))
    stray = unsent.add_columns(literal(_UNPAIRED)).where(ops.c.stream.in_(streams))
    conn.execute(insert(parked).prefix_with("OR IGNORE").from_select(["id", "reason"], stray))


def _follow_shared(replica: Replica, account: str, survey: Survey) -> list[str]:
    now = Member(account, survey.may_share)
    with replica.db.read() as conn:
        before, edition = read_member(conn), read_edition(conn)
        survey = as_left(conn, survey)
        held = {row.stream: row for row in conn.execute(_FOLLOWED)}
    live = {grant.stream: grant for grant in survey.grants if grant.access != "revoked"}
    revoked = [g.stream for g in survey.grants if g.access == "revoked" and g.stream in held]
    fresh = [g for g in live.values() if g.stream not in held or held[g.stream].since != g.since]
    if now != before or revoked or fresh or edition != survey.edition:
        with replica.db.write() as conn:
            _save_edition(conn, survey.edition)
            if now != before:
                _save_member(conn, now)
            for stream in revoked:
                replica.drop(conn, stream)
                pieces.discard(conn, stream)
                pairings.drop(replica, conn, stream, account)
            for grant in fresh:
                row = {"stream": grant.stream, "writable": is_owner(account, grant.stream)}
                conn.execute(insert(cursors).prefix_with("OR IGNORE"), row)
                this = update(cursors).where(cursors.c.stream == grant.stream)
                conn.execute(this.values(since=grant.since))
        if revoked:
            replica.db.scrub()
    if not (held or live):
        return []
    with replica.db.read() as conn:
        unsent = set(conn.scalars(_WITH_OUTBOX))
        rows = conn.execute(_FOLLOWED).all()
    # A writer refills a stream that the server has lost. A reader can only wait for that.
    ends = {row.stream: START for row in rows if row.writable}
    ends |= {stream: grant.end for stream, grant in live.items()}
    return [
        row.stream
        for row in rows
        if row.stream in unsent
        or (row.stream in ends and ends[row.stream] != Cursor(row.sequence, row.chain))
    ]


def _save_edition(conn: Connection, edition: int) -> None:
    conn.execute(insert(cursors).prefix_with("OR IGNORE"), {"stream": OWN_STREAM})
    conn.execute(update(cursors).where(cursors.c.stream == OWN_STREAM).values(since=edition))


def _save_member(conn: Connection, now: Member) -> None:
    row = {"id": 1, "account": now.account, "may_share": now.may_share}
    conn.execute(insert(member).prefix_with("OR REPLACE"), row)
    if now.may_share:  # what was rejected for want of that right can go now
        conn.execute(delete(parked).where(parked.c.id.in_(select(ops.c.id).where(IS_SHARED))))
