"""The SQL of reports."""

import json

from sqlalchemy import Connection

from satchel.store.queries import run
from satchel.tutor.reports.tables import TallyRow
from satchel.tutor.reports.tallies import Tally
from satchel_sync import Private, split_private

_TALLIES = TallyRow.__tablename__
_STAMP = """
SELECT (SELECT count(*) FROM attempt), (SELECT max(rowid) FROM attempt),
       (SELECT max(position) FROM answer), (SELECT max(position) FROM mark),
       (SELECT total(position) FROM field WHERE family IN ('gap', 'lesson')),
       (SELECT total(iif(stream = 'own', sequence < head, sequence)) FROM sync_cursors)
"""


def own_reports(conn: Connection) -> list[Private]:
    """The streams in which this account has ever reported. On the driver: each write asks."""
    rows = run(conn, "SELECT stream FROM sync_cursors WHERE stream GLOB '/up/*' AND writable")
    return [private for (stream,) in rows if (private := split_private(stream))]


def stamp(conn: Connection) -> tuple[object, ...]:
    """Differs whenever a report may have fallen behind."""
    return tuple(run(conn, _STAMP).fetchone())


def tallies(conn: Connection, course: str) -> dict[str, Tally]:
    rows = run(conn, f"SELECT learner, tally FROM {_TALLIES} WHERE course = ?", [course])
    return {learner: json.loads(tally) for learner, tally in rows}


def put_tally(conn: Connection, report: Private, tally: Tally | None) -> None:
    key = [report.shared, report.reader]
    run(conn, f"DELETE FROM {_TALLIES} WHERE course = ? AND learner = ?", key)
    if tally:
        text = json.dumps(tally, separators=(",", ":"))
        run(conn, f"INSERT INTO {_TALLIES} (course, learner, tally) VALUES (?, ?, ?)", [*key, text])


def ruled_learners(conn: Connection, course: str) -> set[str]:
    """Those to whom the teacher has written."""
    rows = run(conn, "SELECT stream FROM sync_cursors WHERE stream GLOB '/down/*' AND writable")
    streams = (split_private(stream) for (stream,) in rows)
    return {each.reader for each in streams if each and each.shared == course}
