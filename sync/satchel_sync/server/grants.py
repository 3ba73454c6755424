"""Who may share streams, and who reads each one."""

import secrets
from collections.abc import Collection, Mapping

from sqlalchemy import Connection, Engine, bindparam, func, select

from satchel_sync import wire
from satchel_sync.departures import given_up
from satchel_sync.errors import Refused
from satchel_sync.server import pairings
from satchel_sync.server.keys import grants_key, news_key, own_stream, shared_key
from satchel_sync.server.storage import Storage, move_on
from satchel_sync.server.tables import grants, log, sharers, streams
from satchel_sync.streams import (
    Private,
    is_owner,
    owner_of,
    private_streams,
    split_private,
    split_stream,
)
from satchel_sync.wire import Access, Cursor, Grant, Survey

MAX_STREAMS = 500  # that one account owns or reads
MAX_READERS = 10_000  # of one stream
_LONGEST_STRIDE = 1 << 24

_NO_ROLE = "This account may not publish. Ask the server's operator for the role."
_SEQUENCE = select(streams.c.sequence).where(streams.c.key == bindparam("key"))
_GRANTS = (
    select(grants.c.stream, grants.c.access, grants.c.since, streams.c.sequence, streams.c.chain)
    .outerjoin(streams, streams.c.key == shared_key("") + grants.c.stream)
    .where(grants.c.account == bindparam("account"))
    .order_by(grants.c.since)
)


class Grants:
    """Each change moves the account's `grants_key` on, which wakes its long polls everywhere."""

    def __init__(self, readers: Engine, storage: Storage) -> None:
        self._readers = readers
        self._storage = storage

    def survey(self, account: str, buckets: Mapping[int, str] | None = None) -> Survey:
        """With the digests of the `buckets` that a device has, it brings the pairings too."""
        with self._readers.connect() as conn:
            if not conn.scalar(_SEQUENCE, {"key": grants_key(account)}):
                return Survey()
            found = []
            for stream, access, since, *end in conn.execute(_GRANTS, {"account": account}).all():
                visible = access != "revoked" and end[0] is not None
                found.append(Grant(stream, access, since, Cursor(*end) if visible else wire.START))
            survey = Survey(may_share=_may_share(conn, account), grants=found)
            if buckets is None:
                return survey
            news = conn.scalar(_SEQUENCE, {"key": news_key(account)})
            changed = pairings.changed(conn, self._storage, account, buckets)
            return survey.model_copy(update={"pairings": changed, "news": news})

    def settle(self, account: str, buckets: Mapping[int, str] | None = None) -> Survey:
        """Revoke the grants that the account has given up, and return its survey after that."""
        own = select(log.c.scope).where(log.c.stream == own_stream(account))

        def held(scopes: Collection[str]) -> list[str]:
            with self._readers.connect() as conn:
                return list(conn.scalars(own.where(log.c.scope.in_(scopes))))

        if not (left := given_up(survey := self.survey(account, buckets), held)):
            return survey
        with self._storage.write() as conn:
            self._announce(conn, account)  # for its lock, so that no enrolment comes in between
            current = select(grants.c.since).where(grants.c.account == account)
            for grant in left:
                if conn.scalar(current.where(grants.c.stream == grant.stream)) == grant.since:
                    self.revoke(conn, account, grant.stream)
            pairings.announce(conn, self._storage, {owner_of(grant.stream) for grant in left})
        self._storage.scrub_soon()
        return self.survey(account, buckets)

    def allow_sharing(self, account: str, allowed: bool = True) -> None:
        """Without the right, an account's streams stay as they are, and so do their readers."""
        with self._storage.write() as conn:
            self._announce(conn, account)
            conn.execute(sharers.delete().where(sharers.c.account == account))
            if allowed:
                conn.execute(sharers.insert().values(account=account))

    def may_share(self, account: str) -> bool:
        with self._readers.connect() as conn:
            return _may_share(conn, account)

    def may_read(self, account: str, stream: str) -> bool:
        if private := split_private(stream):
            return account in (private.reader, private.owner) and self._is_paired(private)
        if split_stream(stream) is None:
            return False
        with self._readers.connect() as conn:
            return is_owner(account, stream) or _access(conn, account, stream) == "read"

    def claim(self, account: str, stream: str) -> None:
        """Come before a write, which creates the stream if need be. Raises `Refused`."""
        if not is_owner(account, stream):
            raise Refused(f"Only its owner can change {stream!r}.")
        with self._readers.connect() as conn:
            allowed, exists = _may_share(conn, account), _access(conn, account, stream)
        if not allowed:
            raise Refused(_NO_ROLE)
        if not exists:
            with self._storage.write() as conn:
                self._grant(conn, account, stream, "write")

    def check_private(self, account: str, private: Private) -> None:
        """Come before a write to it that is no erasure. Raises `Refused`."""
        with self._readers.connect() as conn:
            if private.way == "down" and not _may_share(conn, account):
                raise Refused(_NO_ROLE)
            if pairings.is_full(conn, private):
                limit = pairings.MAX_PRIVATE_BYTES >> 20
                raise Refused(f"{private.name!r} holds {limit} MiB, the limit. Erase some of it.")

    def follow_private(self, private: Private) -> None:
        """Come after a write to it, during which its reader may have been dismissed."""
        is_paired = self._is_paired(private)
        with self._storage.write() as conn:
            if not is_paired:
                pairings.erase(conn, self._storage, private)
            pairings.announce(conn, self._storage, [private.reader, private.owner])
        if not is_paired:
            self._storage.scrub_soon()

    def shared(self) -> list[str]:
        query = select(grants.c.stream).where(grants.c.access == "write")
        with self._readers.connect() as conn:
            return sorted(conn.scalars(query))

    def readers(self, stream: str) -> list[str]:
        with self._readers.connect() as conn:
            return _readers_of(conn, stream)

    def change_readers(
        self, stream: str, *, admit: Collection[str] = (), dismiss: Collection[str] = ()
    ) -> list[str]:
        """Change all or none, and return the readers that there now are. Raises `Refused`."""
        parts = split_stream(stream)
        changes: dict[str, Access] = dict.fromkeys(admit, "read")
        changes |= dict.fromkeys(dismiss, "revoked")
        with self._storage.write() as conn:
            if not (parts and _access(conn, parts[0], stream)):
                raise Refused(f"The server does not have {stream!r}. Publish it first.")
            if parts[0] in changes:
                raise Refused(f"{parts[0]!r} owns {stream!r}. Name only other accounts.")
            for account in sorted(changes):  # one order of locks, so that none deadlocks
                self._grant(conn, account, stream, changes[account])
            readers = _readers_of(conn, stream)
            if admit and len(readers) > MAX_READERS:
                raise Refused(f"{stream!r} can have {MAX_READERS:,} readers. Remove some first.")
            if changes:
                pairings.announce(conn, self._storage, [parts[0]])
        if dismiss:
            self._storage.scrub_soon()
        return readers

    def revoke(self, conn: Connection, account: str, stream: str) -> None:
        """In a transaction of the caller's."""
        self._grant(conn, account, stream, "revoked")

    def _is_paired(self, private: Private) -> bool:
        with self._readers.connect() as conn:
            return _access(conn, private.reader, private.shared) == "read"

    def _grant(self, conn: Connection, account: str, stream: str, access: Access) -> None:
        if _access(conn, account, stream) == access:
            return
        change = {"access": access, "since": self._announce(conn, account)}
        row = self._storage.insert(grants).values(account=account, stream=stream, **change)
        conn.execute(row.on_conflict_do_update(index_elements=["account", "stream"], set_=change))
        for private in private_streams(stream, account) if access == "revoked" else ():
            pairings.erase(conn, self._storage, private)
        live = select(func.count()).where(grants.c.account == account, grants.c.access != "revoked")
        if access != "revoked" and conn.execute(live).scalar_one() > MAX_STREAMS:
            raise Refused(f"{account!r} already owns or reads {MAX_STREAMS} streams, the limit.")

    def _announce(self, conn: Connection, account: str) -> int:
        """Lock the account's grants, and return a number that is higher than any before it.

        It strides at random, or a restored server would give a new grant an old one's number.
        """
        stride = 1 + secrets.randbelow(_LONGEST_STRIDE)
        return move_on(conn, self._storage, grants_key(account), stride)


def _may_share(conn: Connection, account: str) -> bool:
    return conn.scalar(select(sharers).where(sharers.c.account == account)) is not None


def _access(conn: Connection, account: str, stream: str) -> Access | None:
    query = select(grants.c.access).where(grants.c.account == account, grants.c.stream == stream)
    found: Access | None = conn.scalar(query)
    return found


def _readers_of(conn: Connection, stream: str) -> list[str]:
    query = select(grants.c.account).where(grants.c.stream == stream, grants.c.access == "read")
    return sorted(conn.scalars(query))
