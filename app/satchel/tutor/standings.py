"""How each attempted step stands, kept in memory so that only new attempts are read."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection

from satchel.tutor import attempt_queries, attempts, mastery
from satchel.tutor.attempt_queries import Extent, Graded
from satchel.tutor.mastery import Attempt, Reviews


class Standing:
    """One step of one topic."""

    def __init__(self, row: Graded) -> None:
        self.first = row  # puts steps in the same order on every device
        self.had_topic = row.had_topic
        self._rows = [row]
        self._latest = row.counter, row.created_at  # the highest of each
        self._made: list[Attempt] | None = None  # None until the rows are next gone through
        self._reviews: Reviews | None = None

    @classmethod
    def merged(cls, parts: Sequence["Standing"]) -> "Standing":
        """Of a step that was attempted under several names."""
        if len(parts) == 1:
            return parts[0]
        first, *rest = (row for part in parts for row in part._rows)
        whole = cls(first)
        for row in rest:
            whole.add(row)
        return whole

    @property
    def made(self) -> list[Attempt]:
        """Oldest first. Empty while an override has arrived and its attempt has not."""
        if self._made is None:
            self._made = attempts.settled(self._rows)
        return self._made

    def add(self, row: Graded) -> None:
        counter, at = self._latest
        follows = not row.overrides and row.counter > counter and row.created_at > at
        self._latest = max(counter, row.counter), max(at, row.created_at)
        self.first = min(self.first, row)
        self.had_topic |= row.had_topic
        self._rows.append(row)
        if self._made is None or not follows:
            self._made = self._reviews = None
            return
        self._made.append(attempt := attempts.as_attempt(row))
        if self._reviews:
            self._reviews.add(attempt.verdict, attempt.created_at)

    def due_at(self, now: datetime) -> datetime:
        if self.made[-1].created_at > now:  # the answer then moves with the clock
            return mastery.replay(self.made, now).due
        self._reviews = self._reviews or mastery.replay(self.made, now)
        return self._reviews.due


class Standings:
    """Of one store. One thread at a time, each with a later snapshot than the last."""

    def __init__(self) -> None:
        self._extent = Extent()
        self._topics: dict[str, dict[str, Standing]] = {}

    def by_topic(self, conn: Connection) -> Mapping[str, Mapping[str, Standing]]:
        before, now = self._extent, attempt_queries.extent(conn)
        if now == before:
            return self._topics
        self._extent = Extent()  # so that an interruption makes the next call start afresh
        rows = attempt_queries.from_number(conn, before.last_number)
        if rows and rows[0].id == before.last_id and before.rows + len(rows) - 1 == now.rows:
            del rows[0]
        else:  # the first look, or something was erased
            self._topics = {}
            rows = attempt_queries.from_number(conn, 0) if before.rows else rows
        for row in rows:
            steps = self._topics.setdefault(row.topic, {})
            if row.step in steps:
                steps[row.step].add(row)
            else:
                steps[row.step] = Standing(row)
        self._extent = now
        return self._topics
