"""The verbs that only read, on the live store and on a snapshot alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.base.limits import check_text
from satchel.base.times import to_millis
from satchel.memory import exports, inputs, integrity, queries, wording
from satchel.memory.inputs import Time
from satchel.memory.recall import recall
from satchel.memory.records import Fact, Recalled, Stats
from satchel.search import Searcher


class Reader(ABC):
    name: str

    @abstractmethod
    def _reading(self) -> AbstractContextManager[tuple[Connection, Searcher]]: ...

    def recall(
        self,
        query: str | None = None,
        *,
        tags: Sequence[str] | None = None,
        entities: Sequence[str] | None = None,
        as_of: Time | None = None,
        range: Sequence[Time] | None = None,
        k: int | None = None,
        closed: bool = False,
        token_budget: int | None = None,
    ) -> Recalled:
        """The best facts for a query and for graph anchors; with neither, the newest.

        `as_of` asks what was valid then, and `range` is `[from, to)` on the time of recording.
        `closed` adds revised facts and the losing sides of conflicts.
        """
        text = "" if query is None else check_text("query", query)
        anchors = inputs.check_labels("entities", entities, inputs.MAX_ANCHORS)
        count = inputs.check_count("k", k, inputs.DEFAULT_K, inputs.MAX_K)
        budget = inputs.check_count(
            "token_budget", token_budget, inputs.DEFAULT_TOKEN_BUDGET, inputs.MAX_TOKEN_BUDGET
        )
        which = queries.FactFilter(
            self.name,
            to_millis() if as_of is None else inputs.check_time("as_of", as_of),
            inputs.check_flag("closed", closed),
            inputs.check_labels("tags", tags, inputs.MAX_TAGS),
            None if range is None else _span(range),
        )
        with self._reading() as (conn, searcher):
            found, edges = recall(conn, searcher, which, text.strip(), anchors, count)
        return Recalled(found, edges, *wording.block(found, edges, budget))

    def show(self, id: int | str) -> Fact:
        """Raises `NotFound` for a fact that is missing or forgotten."""
        with self._reading() as (conn, _):
            return queries.get(conn, self.name, id)

    def export(self, *, history: bool = False) -> list[dict[str, Any]]:
        """The open facts and edges as JSON values, or with `history` every version."""
        inputs.check_flag("history", history)
        with self._reading() as (conn, _):
            return exports.export(conn, self.name, history)

    def stats(self) -> Stats:
        with self._reading() as (conn, searcher):
            return integrity.stats(conn, searcher, self.name)

    def verify(self) -> Stats:
        """Check text, metadata, indexes, vectors and graph. Raises `StoreError` on damage."""
        with self._reading() as (conn, searcher):
            integrity.verify(conn, self.name)
            return integrity.stats(conn, searcher, self.name)


def _span(span: object) -> tuple[int, int]:
    if not isinstance(span, list | tuple) or len(span) != 2:
        raise InvalidInput("range must be two times, [from, to].")
    start, end = (inputs.check_time("Each end of range", each) for each in span)
    if start > end:
        raise InvalidInput("range ends before it starts. Give it as [from, to].")
    return start, end
