"""Reading attempts, on the driver: a store may hold many, and models would be most of the time."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from satchel.store.queries import EACH, listed, run
from satchel.store.tables import as_text, storable
from satchel.tutor.mastery import Verdict


class Graded(NamedTuple):
    """An attempt or an override, as it is stored. These sort oldest first."""

    counter: int
    id: str
    scope: str
    topic: str
    step: str
    verdict: Verdict
    grader: str
    created_at: int
    message_id: str | None
    overrides: str | None
    local_only: bool
    answer_id: str | None
    had_topic: bool


class Extent(NamedTuple):
    """How far the table goes. Rows never change, so this differs whenever its content does."""

    rows: int = 0
    last_number: int = 0
    last_id: str | None = None


def of_topic(conn: Connection, topic: str) -> list[Graded]:
    return _where(conn, "topic = ?", [storable(topic)])


def topics(conn: Connection) -> list[str]:
    return sorted(as_text(topic) for (topic,) in run(conn, "SELECT DISTINCT topic FROM attempt"))


def find(conn: Connection, id: str) -> Graded | None:
    return next(iter(_where(conn, "id = ?", [id])), None)


def of_answers(conn: Connection, ids: Iterable[str]) -> list[Graded]:
    """With their overrides."""
    made = _where(conn, f"answer_id IN {EACH}", [listed(ids)])
    return made + _where(conn, f"overrides IN {EACH}", [listed(each.id for each in made)])


def overrides_of(conn: Connection, id: str) -> list[Graded]:
    return _where(conn, "overrides = ?", [id])


def from_number(conn: Connection, number: int) -> list[Graded]:
    """In order of arrival."""
    return _where(conn, "rowid >= ? ORDER BY rowid", [number])


def extent(conn: Connection) -> Extent:
    query = "SELECT (SELECT count(*) FROM attempt), rowid, id FROM attempt ORDER BY 2 DESC LIMIT 1"
    return Extent(*run(conn, query).fetchone() or ())


def count_local_only(conn: Connection) -> int:
    query = "SELECT count(*) FROM attempt WHERE local_only AND overrides IS NULL"
    return int(run(conn, query).fetchone()[0])


def _where(conn: Connection, condition: str, values: Sequence[object]) -> list[Graded]:
    rows = run(conn, f"SELECT {', '.join(Graded._fields)} FROM attempt WHERE {condition}", values)
    return [
        Graded._make(as_text(each) if type(each) is bytes else each for each in row) for row in rows
    ]
