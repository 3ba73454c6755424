"""Erasures that are still to be carried out, and one clock for local-only changes too."""

from pathlib import Path

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0007"
down_revision = "0006"

# Local-only sessions and attempts counted by themselves, and may be ahead of the ops.
_SET_CLOCK = """
INSERT INTO sync_ops (position, stream, id, kind, scope, counter, outbox, deferred)
SELECT latest, '', latest, '', '', 0, 0, 0
FROM (SELECT max(counter) AS latest FROM
    (SELECT counter FROM session WHERE local_only
     UNION SELECT counter FROM attempt WHERE local_only))
WHERE latest > (SELECT coalesce(max(position), 0) FROM sync_ops)
"""


def upgrade(op: Operations) -> None:
    op.create_table(
        "erasure",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_erasure_key", "erasure", ["kind", "key"], unique=True)
    op.execute(_SET_CLOCK)
    # Format 0006 marked an unfinished purge of the memory with a file.
    store = Path(str(op.get_bind().engine.url.database))
    if (store.with_name("memory-generations") / "purge-due").exists():
        op.execute("INSERT INTO erasure (kind, key, done) VALUES ('memory', '', 0)")
