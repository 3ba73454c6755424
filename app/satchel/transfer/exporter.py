"""One export: which sessions, and in which format."""

from collections.abc import Iterable, Iterator

from sqlalchemy import Connection

from satchel.base.errors import InvalidInput
from satchel.chat import queries
from satchel.transfer import markdown, native
from satchel.transfer.reports import ExportReport


def pieces(
    conn: Connection, format: str, ids: Iterable[str] | None, report: ExportReport
) -> Iterator[str]:
    """The text, which `report` counts as it is read. A refusal comes before any of it."""
    if format not in ("jsonl", "markdown"):
        raise InvalidInput(f"There is no format {format!r}. Use jsonl or markdown.")
    if ids is None:
        chosen = sorted(queries.headers(conn), key=lambda info: (info.started_at, info.id))
    elif isinstance(ids, Iterable) and not isinstance(ids, str):
        chosen = list({info.id: info for info in (queries.header(conn, id) for id in ids)}.values())
    else:
        raise InvalidInput("sessions must be a list of session ids, or None for all.")
    if format == "markdown":
        return markdown.pieces(conn, chosen, report)
    return native.lines(conn, chosen, report, everything=ids is None)
