"""Messages leave FTS5 and keep only a tally of their terms. Topics are settled after the commit."""

import hashlib
from collections import Counter

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0010"
down_revision = "0009"

_MESSAGES = hashlib.blake2b(b"messages", digest_size=6).hexdigest()
_PAGE = "SELECT number, terms, context FROM search_entry WHERE collection = ? AND number > ?"
_TALLY = "UPDATE search_entry SET terms = ?, context = ?, gist = '' WHERE number = ?"
_POST_AGAIN = """
INSERT INTO search_fts (rowid, terms, context)
SELECT number,
       iif(terms = '', '', collection || replace(terms, ' ', ' ' || collection)),
       iif(context = '', '', collection || replace(context, ' ', ' ' || collection))
FROM search_entry WHERE collection != 'm' ORDER BY number
"""


def upgrade(op: Operations) -> None:
    op.create_table(
        "topic_unsettled",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("topic", sa.String, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False),
    )
    op.create_table(
        "topic_draft",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("stream", sa.String, nullable=False),
    )
    if _tally_messages(op.get_bind()):
        for table in ("search_entry", "search_totals", "search_vector"):
            op.execute(f"UPDATE {table} SET collection = 'm' WHERE collection = '{_MESSAGES}'")
        op.execute("INSERT INTO search_fts (search_fts) VALUES ('delete-all')")
        op.execute(_POST_AGAIN)
        op.execute("PRAGMA user_version = 1")  # a rebuild frees the room and clears stale copies


def _tally_messages(conn: sa.Connection) -> bool:
    """In place, so that each keeps its number and with it its vector."""
    last = 0
    while rows := conn.exec_driver_sql(f"{_PAGE} ORDER BY 1 LIMIT 1000", (_MESSAGES, last)).all():
        tallies = [(_tally(terms), _tally(context), number) for number, terms, context in rows]
        conn.exec_driver_sql(_TALLY, tallies)
        last = rows[-1][0]
    return last > 0


def _tally(terms: str) -> str:
    by_count: dict[int, list[str]] = {}
    for stem, count in Counter(terms.split()).items():
        by_count.setdefault(count, []).append(stem)
    groups = (f" +{n}" * (n > 1) + " " + " ".join(by_count[n]) for n in sorted(by_count))
    return terms and "".join(groups) + " "
