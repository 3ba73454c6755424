"""Erasing an account from the log, so that a later one of its name inherits nothing."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, delete, func, insert, select, union, update

from satchel_sync import wire
from satchel_sync.op import TOMBSTONE
from satchel_sync.server import pairings
from satchel_sync.server.grants import Grants
from satchel_sync.server.keys import grants_key, news_key, own_stream, removal_key, shared_key
from satchel_sync.server.storage import Storage
from satchel_sync.server.tables import erased, grants, log, pieces, sharers, streams
from satchel_sync.streams import owner_of, shared_stream, split_private

_VACANT, _TAKEN = 1, 0  # the sequence under a name's `removal_key`


class Removals:
    def __init__(self, readers: Engine, storage: Storage, rights: Grants) -> None:
        self._readers = readers
        self._storage = storage
        self._grants = rights

    def accounts(self) -> set[str]:
        """Those of which the log holds anything."""
        with self._readers.connect() as conn:
            named = conn.scalars(union(select(grants.c.account), select(sharers.c.account)))
            return {*named, *_under(conn, own_stream(""))}

    def succession(self, account: str) -> str | None:
        """Random, and new after each removal of this name. None if there has been none."""
        return self._mark(account).chain or None

    def is_vacant(self, account: str) -> bool:
        """Whether the name was removed, and has not been taken again."""
        return self._mark(account).sequence == _VACANT

    @contextmanager
    def erasing(self, account: str) -> Iterator[tuple[Connection, list[str]]]:
        """Give the transaction, for the host's own rows, and the keys of the erased streams."""
        with self._storage.write() as conn:
            prefix = shared_stream(account, "")
            shared = [prefix + name for name in _under(conn, shared_key(prefix))]
            # The host's rows first: once the tokens are gone, no further request comes.
            yield conn, [own_stream(account), *map(shared_key, shared)]
            _clear(conn, own_stream(account))
            for stream in shared:
                self._close(conn, account, stream)
            self._unpair(conn, account)
            for table in (grants, sharers):
                conn.execute(delete(table).where(table.c.account == account))
            gone = streams.c.key.in_([grants_key(account), news_key(account), removal_key(account)])
            conn.execute(delete(streams).where(gone))
            mark = {"key": removal_key(account), "chain": secrets.token_hex(8)}
            conn.execute(insert(streams).values(sequence=_VACANT, **mark))

    @contextmanager
    def reopening(self, account: str) -> Iterator[Connection | None]:
        """Take a vacant name, less what a request under way wrote after its removal.

        Gives the transaction, or None if the name was not vacant.
        """
        vacant = (streams.c.key == removal_key(account), streams.c.sequence == _VACANT)
        with self._storage.write() as conn:
            taken = conn.execute(update(streams).where(*vacant).values(sequence=_TAKEN)).rowcount
            if taken:
                _clear(conn, own_stream(account))
            yield conn if taken else None

    def scrub(self) -> bool:
        """Take what was erased off the disk. False if a reader was in the way."""
        self._storage.rebuild()
        return self._storage.scrub()

    def _close(self, conn: Connection, owner: str, stream: str) -> None:
        """Leave a tombstone for each scope, for a reader that sleeps until a namesake admits it."""
        key = shared_key(stream)
        scopes = conn.scalars(select(log.c.scope).where(log.c.stream == key).distinct()).all()
        _clear(conn, key)
        others = select(grants.c.account).where(
            grants.c.stream == stream, grants.c.account != owner
        )
        readers = sorted(conn.scalars(others))
        for reader in readers:
            self._grants.revoke(conn, reader, stream)
        if not (readers and scopes):
            return
        end, rows = wire.START, []
        for scope in scopes:
            end = end.after(op_id := secrets.token_hex(16))
            op = {"id": op_id, "kind": TOMBSTONE, "scope": scope, "counter": 1, "size": 0}
            rows.append({"stream": key, **end._asdict(), **op})
        conn.execute(insert(log), rows)
        conn.execute(insert(erased), [{"stream": key, "scope": scope} for scope in scopes])
        conn.execute(insert(streams).values(key=key, **end._asdict()))

    def _unpair(self, conn: Connection, reader: str) -> None:
        """Its private streams go, and the owners hear that they have a reader less."""
        names = (f"/{name}" for name in _under(conn, shared_key("/")))
        for private in filter(None, map(split_private, names)):
            if private.reader == reader:
                _clear(conn, shared_key(private.name))
        read = select(grants.c.stream).filter_by(account=reader, access="read")
        pairings.announce(conn, self._storage, set(map(owner_of, conn.scalars(read))))

    def _mark(self, account: str) -> wire.Cursor:
        mark = select(streams.c.sequence, streams.c.chain).filter_by(key=removal_key(account))
        with self._readers.connect() as conn:
            return wire.Cursor(*conn.execute(mark).first() or wire.START)


def _under(conn: Connection, prefix: str) -> list[str]:
    """The rest of each key that begins so. SQLite's LIKE would take `Ana` for `ana`."""
    keys = select(streams.c.key).where(func.substr(streams.c.key, 1, len(prefix)) == prefix)
    return sorted(key.removeprefix(prefix) for key in conn.scalars(keys))


def _clear(conn: Connection, key: str) -> None:
    conn.execute(delete(streams).where(streams.c.key == key))  # first, as it waits for a writer
    for table in (log, pieces, erased):
        conn.execute(delete(table).where(table.c.stream == key))
