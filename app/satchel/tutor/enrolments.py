"""A learner's enrolments: finding one by a course's name, and ending it."""

import difflib

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput, NotFound
from satchel.store import OutboxGrew, Store
from satchel.tutor.library import find_topic, look_up, topic_names
from satchel.tutor.topic_ops import course_key
from satchel_sync import followed
from satchel_sync.departures import depart


def enrolment(conn: Connection, topic: str) -> str:
    """The stream of a course, also of one that is unpublished and so is no topic here."""
    key, courses = look_up(conn, topic).key, followed(conn, writable=False)
    found = [each for each in courses if course_key(each) == key]
    if not found and find_topic(conn, topic):
        raise InvalidInput(
            f"{topic!r} is your own topic, and has no teacher. `satchel topics list` shows courses."
        )
    found += [each for each in courses if topic in (each, each.partition("/")[2])]
    if not found:
        nearest = difflib.get_close_matches(topic.lower(), topic_names(conn), n=1)
        fix = f"Did you mean {nearest[0]!r}?" if nearest else "`satchel topics list` shows them."
        raise NotFound(f"There is no course {topic!r}. {fix}")
    return found[0]


def leave(store: Store, topic: str) -> None:
    with store.transaction() as transaction:
        depart(store.replica, transaction.conn, enrolment(transaction.conn, topic))
        transaction.must_scrub = True
        transaction.announce(OutboxGrew())
