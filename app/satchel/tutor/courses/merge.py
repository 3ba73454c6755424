"""Applying a course's stream on a learner's store."""

import json
from collections.abc import Sequence

from sqlalchemy import Connection

from satchel.store.changes import readable
from satchel.tutor.courses.names import key_of
from satchel.tutor.topics.ops import BODIES, KINDS
from satchel_sync import Applier, Op


class CourseMerger:
    """The `Applier` of one course, which can reach that course's topic and nothing else.

    It takes only topic ops, and puts their topic, id and scope under the course's key, whatever
    the stream says. So a tombstone cannot name anything of the learner's either.
    """

    kinds = KINDS

    def __init__(self, topics: Applier, stream: str) -> None:
        self._topics = topics
        self._key = key_of(stream)

    def apply(self, conn: Connection, ops: Sequence[Op]) -> None:
        confined = []
        for op, body in readable(ops, BODIES):
            payload = json.dumps({**body, "topic": self._key})
            confined.append(Op(self._own(op.id), op.kind, self._own(op.scope), op.counter, payload))
        self._topics.apply(conn, confined)

    def erase(self, conn: Connection, scopes: Sequence[str]) -> None:
        self._topics.erase(conn, [self._own(scope) for scope in scopes])

    def _own(self, name: str) -> str:
        return f"{self._key} {name}"  # no id or scope of any stream has a space
