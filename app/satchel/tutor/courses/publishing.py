"""The teacher's side: publishing a topic, and saying who receives it."""

from __future__ import annotations

import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Connection

import satchel_sync
from satchel.base.errors import InvalidInput, NotFound, NotPermitted, SignInError
from satchel.base.limits import check_name
from satchel.tutor.courses import edition, names
from satchel.tutor.courses.records import Course
from satchel_sync.wire import MAX_NAMED_READERS

if TYPE_CHECKING:  # the store imports this package for its applier
    from satchel.client.account import Device


class Publisher:
    """Each call syncs first, to learn of the role and of what other devices have published."""

    def __init__(self, device: Device) -> None:
        self._syncer = device.syncer
        self._db = device.store.db
        self._replica = device.store.replica

    def publish(self, topic: str) -> Course:
        stream = self._stream(topic)
        with self._db.read() as conn:
            wanted = list(edition.items(conn, topic))
        if not self._replace(stream, wanted) and not wanted:
            raise NotFound(f"There is no topic {topic!r}. `satchel topics list` has the names.")
        with self._db.read() as conn:
            return self._course(conn, stream, topic)

    def unpublish(self, topic: str) -> bool:
        return self._replace(self._stream(topic), [])

    def published(self) -> list[Course]:
        """Uses no network."""
        with self._db.read() as conn:
            return [
                self._course(conn, stream, parts[1])
                for stream in sorted(satchel_sync.followed(conn, writable=True))
                if (parts := satchel_sync.split_stream(stream))
                and self._replica.shared_ops(conn, stream)
            ]

    def change_learners(
        self, topic: str, *, enrol: Sequence[str] = (), unenrol: Sequence[str] = ()
    ) -> list[str]:
        if len(enrol) + len(unenrol) > MAX_NAMED_READERS:
            raise InvalidInput(f"Name at most {MAX_NAMED_READERS:,} accounts at a time.")
        for account in (*enrol, *unenrol):
            check_name("account", account)
        stream = self._stream(topic)
        try:
            return self._syncer.change_readers(stream, admit=enrol, dismiss=unenrol)
        except satchel_sync.Refused as refusal:
            raise InvalidInput(str(refusal)) from None
        except satchel_sync.SyncError as error:
            raise SignInError(f"Enrolments are kept on the server. {error}") from None

    def _stream(self, topic: str) -> str:
        check_name("topic", topic)
        if not self._syncer.connected:
            raise SignInError("Courses need a server. Sign in with `satchel login`.")
        status = self._syncer.now()
        with self._db.read() as conn:
            names.check_own(conn, topic)
            member = satchel_sync.read_member(conn)
        if member and member.may_share:
            return satchel_sync.shared_stream(member.account, topic)
        if member and status.online:
            raise NotPermitted(
                f"{member.account} is not a teacher. The server's operator can grant the role: "
                f"`satchel server teacher {member.account}`."
            )
        raise SignInError(f"Cannot ask whether this account is a teacher. {status.last_error}")

    def _replace(self, stream: str, wanted: Sequence[edition.Item]) -> bool:
        """Make the stream hold just these items. Returns whether it had to change."""
        with self._db.write() as conn:
            difference = edition.compare(wanted, self._replica.shared_ops(conn, stream))
            for kind, payloads in difference.missing:
                scope = secrets.token_hex(16)
                for payload in payloads:
                    self._replica.record(conn, kind, scope, payload, stream)
            # After the new versions, so that a learner is never left without a source.
            self._replica.erase(conn, difference.stale, stream)
        if difference.stale:
            self._db.scrub()
        if changed := bool(difference.missing or difference.stale):
            self._syncer.now()
        return changed

    def _course(self, conn: Connection, stream: str, topic: str) -> Course:
        wanted = list(edition.items(conn, topic))
        difference = edition.compare(wanted, self._replica.shared_ops(conn, stream))
        return Course(
            topic=topic,
            name=stream,
            up_to_date=not (difference.missing or difference.stale),
            pending=self._replica.count_unsent(conn, stream),
        )
