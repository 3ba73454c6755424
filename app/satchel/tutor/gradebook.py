"""Attempts as a topic's steps stand today, under whichever name and wording they were made."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from satchel.store import Store
from satchel.tutor import attempt_queries, attempts, mastery, steps
from satchel.tutor.library import find_topic, look_up, names_of, topic_names
from satchel.tutor.mastery import Attempt
from satchel.tutor.records import Topic
from satchel.tutor.standings import Standing, Standings


@dataclass(frozen=True, slots=True, kw_only=True)
class StepProgress:
    topic: str
    step: str
    mastery: float
    attempts: int
    due_at: datetime | None  # None before the first attempt
    id: str | None = None  # None for a target that is no step of the topic


@dataclass(frozen=True, slots=True)
class Page:
    """One topic's part of the gradebook."""

    name: str
    topic: Topic | None
    steps: dict[str, StepProgress]  # the topic's own, then other targets that were attempted
    removed: bool  # attempts were made on a topic that is no longer here

    @property
    def levels(self) -> dict[str, float]:
        counted = counted_steps(self.topic, list(self.steps))
        return {step: self.steps[step].mastery for step in counted}


class Gradebook:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._standings = Standings()
        self._lock = threading.Lock()

    def page(self, name: str) -> Page:
        with self._reading() as (conn, attempted):
            return _page(conn, name, attempted)

    def pages(self, *, untried_too: bool) -> list[Page]:
        with self._reading() as (conn, attempted):
            names = {look_up(conn, name).name for name in attempted}
            names.update(topic_names(conn) if untried_too else ())
            return [_page(conn, name, attempted) for name in sorted(names)]

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, Mapping[str, Mapping[str, Standing]]]]:
        with self._lock, self.store.read() as conn:
            yield conn, self._standings.by_topic(conn)


def attempts_at(conn: Connection, name: str, topic: Topic | None) -> list[Attempt]:
    """Oldest first."""
    rows = [row for each in names_of(conn, name) for row in attempt_queries.of_topic(conn, each)]
    if topic is None:
        return attempts.settled(rows)
    wording = steps.outline(topic.steps).wording
    return [
        each
        if (each.topic, each.step) == (now := (topic.name, wording(each.step)))
        else replace(each, topic=now[0], step=now[1])
        for each in attempts.settled(rows)
    ]


def counted_steps(topic: Topic | None, attempted: list[str]) -> list[str]:
    """Those that make up a topic's mastery. A rubric leaves out other targets."""
    others = [each for each in attempted if each == steps.GENERAL or not (topic and topic.rubric)]
    return list(dict.fromkeys([*(step.text for step in (topic.steps if topic else ())), *others]))


def _page(conn: Connection, name: str, attempted: Mapping[str, Mapping[str, Standing]]) -> Page:
    topic = find_topic(conn, name)
    outline = steps.outline(topic.steps if topic else ())
    name, now = topic.name if topic else name, datetime.now(UTC)
    grouped = defaultdict(list)
    for alias in names_of(conn, name):
        for step, standing in attempted.get(alias, {}).items():
            grouped[outline.wording(step)].append(standing)
    standings = {step: Standing.merged(parts) for step, parts in grouped.items()}
    listed = {
        step.text: StepProgress(
            topic=name, step=step.text, mastery=0.0, attempts=0, due_at=None, id=step.id
        )
        for step in outline.steps
    }
    for step, standing in sorted(standings.items(), key=lambda pair: pair[1].first):
        if made := standing.made:
            listed[step] = StepProgress(
                topic=name,
                step=step,
                mastery=mastery.mastery([a.verdict for a in made[-mastery.RECENT_ATTEMPTS :]]),
                attempts=len(made),
                due_at=standing.due_at(now),
                id=listed[step].id if step in listed else None,
            )
    removed = topic is None and any(each.had_topic for each in standings.values())
    return Page(name, topic, listed, removed)
