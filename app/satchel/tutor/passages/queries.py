"""Where a topic's passages stand, and which words they hold, without reading their texts."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlmodel import col, select

from satchel.search import count_holders
from satchel.tutor.library import Library, look_up
from satchel.tutor.settling import collection
from satchel.tutor.tables import PassageRow, SourceRow


class ChunkSpot(NamedTuple):
    """Where one chunk stands."""

    id: str
    source: str
    page: int | None
    heading: str  # the path, as in "Forces > Friction"

    @property
    def headings(self) -> list[str]:
        return self.heading.split(" > ") if self.heading else []


def outline_of(library: Library, topic: str) -> list[ChunkSpot]:
    """In reading order, source by source."""
    query = (
        select(PassageRow.id, SourceRow.name, PassageRow.page, PassageRow.heading)
        .join(SourceRow, col(SourceRow.scope) == PassageRow.scope)
        .order_by(SourceRow.name, col(PassageRow.part), col(PassageRow.position))
    )
    with library.store.read() as conn:
        rows = conn.execute(query.where(SourceRow.topic == look_up(conn, topic).key))
        return list(map(ChunkSpot._make, rows))


def holders_in(library: Library, topic: str, words: Sequence[str]) -> tuple[dict[str, int], int]:
    """How many passages hold each word, and how many the topic has."""
    with library.store.read() as conn:
        return count_holders(conn, collection(look_up(conn, topic).key), words)
