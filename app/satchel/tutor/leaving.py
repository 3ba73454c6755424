"""A learner leaving a course."""

from satchel.base.errors import InvalidInput
from satchel.store import OutboxGrew, Store
from satchel.tutor.library import look_up
from satchel.tutor.topic_ops import course_key
from satchel_sync import followed
from satchel_sync.departures import depart


def leave(store: Store, topic: str) -> None:
    with store.transaction() as transaction:
        conn = transaction.conn
        if not (course := look_up(conn, topic)).teacher:
            raise InvalidInput(
                f"{topic!r} is your own topic, and not a course. `satchel topics remove` erases it."
            )
        for stream in followed(conn, writable=False):
            if course_key(stream) == course.key:
                depart(store.replica, conn, stream)
        transaction.must_scrub = True
        transaction.announce(OutboxGrew())
