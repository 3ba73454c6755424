"""Messages leave FTS5 and keep only a tally of their terms. Topics are settled after the commit."""

import hashlib
from collections import Counter

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0010"
down_revision = "0009"

_MESSAGES = hashlib.blake2b(b"messages", digest_size=6).hexdigest()
_PAGE = "SELECT number, terms, context FROM search_entry WHERE collection = ? AND number > ?"
_TALLY = "UPDATE search_entry SET terms = ?, context = ?, gist = '', posted = 0 WHERE number = ?"
_POST_AGAIN = """
INSERT INTO search_fts (rowid, terms, context)
SELECT number,
       iif(terms = '', '', collection || replace(terms, ' ', ' ' || collection)),
       iif(context = '', '', collection || replace(context, ' ', ' ' || collection))
FROM search_entry WHERE posted ORDER BY number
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
    op.add_column(
        "search_entry", sa.Column("posted", sa.Boolean, nullable=False, server_default=sa.true())
    )
    if _tally_messages(op.get_bind()):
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
    counted = (stem if n == 1 else f"{stem} +{n}" for stem, n in Counter(terms.split()).items())
    return terms and f" {' '.join(counted)} "
