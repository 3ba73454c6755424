"""The private streams between a shared stream's owner and each of its readers.

They have no grants of their own. The reader's grant to the shared stream is the right to both.
"""

import secrets
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, String, bindparam, delete, func, insert, select, update

from satchel_sync import wire
from satchel_sync.op import TOMBSTONE
from satchel_sync.server.keys import news_key, shared_key
from satchel_sync.server.storage import Storage, move_on
from satchel_sync.server.tables import erased, grants, log, pieces, streams
from satchel_sync.streams import Private, private_streams
from satchel_sync.wire import Cursor, Pairing

MAX_PRIVATE_BYTES = 16 << 20  # not erased, since the other side has to keep all that is written

_ACCOUNT = bindparam("account", type_=String)
_OWNED = grants.alias("owned")
_READ = select(grants.c.stream, grants.c.account).where(grants.c.access == "read")
_AS_READER = _READ.where(grants.c.account == _ACCOUNT)
_AS_OWNER = _READ.join(_OWNED, _OWNED.c.stream == grants.c.stream).where(
    _OWNED.c.account == _ACCOUNT, _OWNED.c.access == "write"
)
_LIVE = (log.c.stream == bindparam("key"), log.c.payload.is_not(None))
_LOAD = select(func.coalesce(func.sum(log.c.size), 0), func.count()).where(*_LIVE)


def changed(
    conn: Connection, storage: Storage, account: str, known: Mapping[int, str]
) -> dict[int, list[Pairing]]:
    """The buckets of the account's pairings that differ from what a device knows."""
    pairs = [
        (stream, reader, [shared_key(each.name) for each in private_streams(stream, reader)])
        for query in (_AS_READER, _AS_OWNER)
        for stream, reader in conn.execute(query, {"account": account})
    ]
    wanted = storage.among(key for *_, keys in pairs for key in keys)
    rows = conn.execute(select(streams).where(streams.c.key.in_(wanted))) if pairs else ()
    ends = {key: Cursor(sequence, chain) for key, sequence, chain in rows}
    buckets = wire.in_buckets(
        Pairing(stream, reader, ends.get(up, wire.START), ends.get(down, wire.START))
        for stream, reader, (up, down) in pairs
    )
    return {
        number: buckets.get(number, [])
        for number in sorted({*buckets, *known})
        if number not in buckets or wire.bucket_digest(buckets[number]) != known.get(number)
    }


def is_full(conn: Connection, private: Private) -> bool:
    size, count = conn.execute(_LOAD, {"key": shared_key(private.name)}).one()
    return bool(size + count * wire.weight(0) >= MAX_PRIVATE_BYTES)


def erase(conn: Connection, storage: Storage, private: Private) -> bool:
    """Append a tombstone for all that the stream holds, and say whether there was anything.

    A device that was away takes these like its writer's own, and so sends nothing back.
    """
    key = shared_key(private.name)
    end = Cursor(*conn.execute(storage.lock_end, {"key": key, **wire.START._asdict()}).one())
    conn.execute(delete(pieces).where(pieces.c.stream == key))
    scopes = conn.scalars(select(log.c.scope).where(*_LIVE).distinct(), {"key": key}).all()
    if not scopes:
        return False
    conn.execute(update(log).where(log.c.stream == key).values(payload=None, size=0))
    conn.execute(insert(erased), [{"stream": key, "scope": scope} for scope in scopes])
    tombstone = {"stream": key, "kind": TOMBSTONE, "counter": 0, "size": 0, "payload": None}
    rows = []
    for scope in scopes:
        end = end.after(op_id := secrets.token_hex(16))
        rows.append({**tombstone, **end._asdict(), "id": op_id, "scope": scope})
    conn.execute(insert(log), rows)
    conn.execute(update(streams).where(streams.c.key == key).values(end._asdict()))
    return True


def announce(conn: Connection, storage: Storage, accounts: Iterable[str]) -> None:
    """Wake these accounts' long polls, which could not watch thousands of streams each."""
    for account in sorted(accounts):
        move_on(conn, storage, news_key(account))
