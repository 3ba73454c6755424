"""Whom an account has private streams with, as the server last said."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, insert, select

from satchel_sync import pieces, wire
from satchel_sync.replica import Replica
from satchel_sync.streams import private_streams
from satchel_sync.tables import cursors, pairings
from satchel_sync.wire import START, Cursor, Pairing


def known(conn: Connection) -> list[Pairing]:
    return [
        Pairing(stream, reader, Cursor(up, up_chain), Cursor(down, down_chain))
        for stream, reader, _, up, up_chain, down, down_chain in conn.execute(
            select(pairings)
        ).all()
    ]


def digests(conn: Connection) -> dict[int, str]:
    """What a request for a survey gives, to be told only what has changed."""
    buckets = wire.in_buckets(known(conn))
    return {number: wire.bucket_digest(bucket) for number, bucket in buckets.items()}


def readers(conn: Connection, stream: str) -> list[str]:
    """Of a stream that this account owns."""
    return sorted(conn.scalars(select(pairings.c.reader).where(pairings.c.stream == stream)))


def take_in(
    replica: Replica, conn: Connection, account: str, buckets: Mapping[int, Sequence[Pairing]]
) -> bool:
    """Replace these buckets, and say whether that dropped any stream.

    An owner drops the streams of a reader who is gone. The reader's devices hold what they wrote,
    so nothing is lost if the server has only forgotten the grant.
    """
    replaced = delete(pairings).where(pairings.c.bucket.in_(buckets))
    before = conn.execute(replaced.returning(pairings.c.stream, pairings.c.reader)).all()
    listed = {(each.stream, each.reader) for bucket in buckets.values() for each in bucket}
    rows, followed = [], []
    for number, bucket in buckets.items():
        for each in bucket:
            values = (each.stream, each.reader, number, *each.up, *each.down)
            rows.append(dict(zip(pairings.c.keys(), values, strict=True)))
            followed += [
                {"stream": private.name, "writable": private.writer == account}
                for private, end in each.ends()
                if end != START
            ]
    if rows:
        conn.execute(insert(pairings).prefix_with("OR REPLACE"), rows)
    if followed:
        conn.execute(insert(cursors).prefix_with("OR IGNORE"), followed)
    gone = [pair for pair in map(tuple, before) if pair not in listed and pair[1] != account]
    for stream, reader in gone:
        drop(replica, conn, stream, reader)
    return bool(gone)


def drop(replica: Replica, conn: Connection, stream: str, reader: str) -> None:
    for private in private_streams(stream, reader):
        replica.drop(conn, private.name)
        pieces.discard(conn, private.name)
