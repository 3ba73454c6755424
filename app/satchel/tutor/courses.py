"""Courses: a topic that a teacher publishes on a stream of its own, for learners to read."""

import secrets
from collections.abc import Sequence

from sqlalchemy import Connection

import satchel_sync
from satchel.base.errors import InvalidInput, NotFound, NotPermitted, SignInError
from satchel.base.limits import check_name
from satchel.store import NewOp, Store
from satchel.store.ops import encode
from satchel.tutor import queries
from satchel.tutor.editor import record_version
from satchel.tutor.library import check_own, find_topic
from satchel.tutor.quiz.bank import in_force
from satchel.tutor.quiz.ops import QUESTION
from satchel.tutor.records import Course
from satchel.tutor.topic_ops import SOURCE, Parts, rubric_parts, source_payloads, title_parts
from satchel_sync import Op, Syncer
from satchel_sync.wire import MAX_NAMED_READERS


class Publisher:
    """Each call syncs first, to learn of the role and of what other devices have published."""

    def __init__(self, store: Store, syncer: Syncer) -> None:
        self._store = store
        self._syncer = syncer
        self._replica = store.replica

    def publish(self, topic: str) -> Course:
        stream = self._stream(topic)
        with self._store.read() as conn:
            wanted = _edition(conn, topic)
        if not self._replace(stream, wanted) and not wanted:
            raise NotFound(f"There is no topic {topic!r}. `satchel topics list` has the names.")
        with self._store.read() as conn:
            return self._course(conn, stream, topic)

    def unpublish(self, topic: str) -> bool:
        return self._replace(self._stream(topic), [])

    def published(self) -> list[Course]:
        """Uses no network."""
        with self._store.read() as conn:
            return [
                self._course(conn, stream, parts[1])
                for stream in sorted(satchel_sync.followed(conn, writable=True))
                if (parts := satchel_sync.split_stream(stream))
                and self._replica.shared_ops(conn, stream)
            ]

    def may_publish(self) -> bool:
        """Uses no network."""
        with self._store.read() as conn:
            member = satchel_sync.read_member(conn)
        return bool(member and member.may_share)

    def change_learners(
        self, topic: str, *, enrol: Sequence[str] = (), unenrol: Sequence[str] = ()
    ) -> list[str]:
        if len(enrol) + len(unenrol) > MAX_NAMED_READERS:
            raise InvalidInput(f"Name at most {MAX_NAMED_READERS:,} accounts at a time.")
        for account in (*enrol, *unenrol):
            check_name("account", account)
        stream = self._stream(topic)
        try:
            learners = self._syncer.change_readers(stream, admit=enrol, dismiss=unenrol)
        except satchel_sync.Refused as refusal:
            raise InvalidInput(str(refusal)) from None
        except satchel_sync.SyncError as error:
            raise SignInError(f"Enrolments are kept on the server. {error}") from None
        if enrol or unenrol:
            self._syncer.now()  # so that the device knows its class offline
        return learners

    def _stream(self, topic: str) -> str:
        check_name("topic", topic)
        if not self._syncer.connected:
            raise SignInError("Courses need a server. Sign in with `satchel login`.")
        status = self._syncer.now()
        with self._store.read() as conn:
            check_own(conn, topic)
            member = satchel_sync.read_member(conn)
        if member and member.may_share:
            return satchel_sync.shared_stream(member.account, topic)
        if member and status.online:
            raise NotPermitted(
                f"{member.account} is not a teacher. The server's operator can grant the role: "
                f"`satchel server teacher {member.account}`."
            )
        raise SignInError(f"Cannot ask whether this account is a teacher. {status.last_error}")

    def _replace(self, stream: str, wanted: Sequence[Parts]) -> bool:
        """Make the stream hold just these items. Returns whether it had to change."""
        with self._store.job():
            with self._store.read() as conn:
                published = self._replica.shared_ops(conn, stream)
            missing, stale = _compare(wanted, published)
            for parts in missing:
                scope = secrets.token_hex(16)
                ops = [NewOp(kind, scope, payload, stream=stream) for kind, payload in parts]
                record_version(self._store, ops, lambda _: [])
            # After the new versions, so that a learner is never left without a source.
            with self._store.transaction() as transaction:
                transaction.erase(stale, stream=stream)
        if changed := bool(missing or stale):
            self._syncer.now()
        return changed

    def _course(self, conn: Connection, stream: str, topic: str) -> Course:
        changes = _compare(_edition(conn, topic), self._replica.shared_ops(conn, stream))
        pending = self._replica.count_unsent(conn, stream)
        return Course(topic=topic, name=stream, up_to_date=not any(changes), pending=pending)


def _edition(conn: Connection, name: str) -> list[Parts]:
    """Made afresh from what is in force, so no former version and no file's origin goes out."""
    topic = find_topic(conn, name)
    if topic is None or topic.teacher:
        return []
    items = [title_parts(name, topic.title), rubric_parts(name, topic.rubric_steps)]
    for source, passages in queries.source_texts(conn, name):
        items.append(
            [(SOURCE, each) for each in source_payloads(name, source.name, None, passages)]
        )
    return items + [[(QUESTION, each)] for each in in_force(conn, name)]


def _compare(wanted: Sequence[Parts], published: Sequence[Op]) -> tuple[list[Parts], list[str]]:
    """The items that are missing, and the scopes that are stale.

    Of copies that two devices published at once, both would keep the same one.
    """
    scopes: dict[str, list[Op]] = {}
    for op in published:
        scopes.setdefault(op.scope, []).append(op)
    missing = {tuple((kind.name, encode(body)) for kind, body in item): item for item in wanted}
    stale = [
        scope
        for scope, parts in sorted(scopes.items())
        if not missing.pop(tuple((op.kind, op.payload) for op in parts), None)
    ]
    return list(missing.values()), stale
