"""A reader gives up a grant by an op on its own stream, which its devices and the server all see.

The op's scope names that one grant, so it says nothing about a later one.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable

from sqlalchemy import Connection, select

from satchel_sync import pairings, pieces
from satchel_sync.replica import Replica
from satchel_sync.streams import OWN_STREAM
from satchel_sync.tables import cursors, member, ops
from satchel_sync.wire import Grant, Survey

DEPARTURE = "departure/1"


def depart(replica: Replica, conn: Connection, stream: str) -> None:
    """Forget a stream that this account reads. Call `db.scrub()` after the commit."""
    since = conn.scalar(select(cursors.c.since).where(cursors.c.stream == stream))
    if since is not None:
        replica.record(conn, DEPARTURE, _scope(stream, since), "{}")
        replica.drop(conn, stream)
        pieces.discard(conn, stream)
        pairings.drop(replica, conn, stream, conn.execute(select(member.c.account)).scalar_one())


def given_up(survey: Survey, held: Callable[[Collection[str]], Iterable[str]]) -> list[Grant]:
    """`held` picks, from some scopes, those in which the account's own stream has an op."""
    read = {_scope(g.stream, g.since): g for g in survey.grants if g.access == "read"}
    return [read[scope] for scope in sorted(set(held(read)))] if read else []


def as_left(conn: Connection, survey: Survey) -> Survey:
    """The survey as it will be once the server has carried out the account's departures."""
    own = select(ops.c.scope).where(ops.c.stream == OWN_STREAM)
    left = given_up(survey, lambda scopes: conn.scalars(own.where(ops.c.scope.in_(scopes))))
    grants = [g._replace(access="revoked") if g in left else g for g in survey.grants]
    return survey.model_copy(update={"grants": grants})


def _scope(stream: str, since: int) -> str:
    return f"departure.{since}.{hashlib.sha256(stream.encode()).hexdigest()[:32]}"
