"""What sync remembers of a link and of a transfer."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0009"
down_revision = "0008"

_ERASE_PIECES = """
CREATE TRIGGER sync_erase_pieces AFTER INSERT ON sync_erased BEGIN
    DELETE FROM sync_pieces WHERE stream = new.stream AND scope = new.scope;
END
"""


def upgrade(op: Operations) -> None:
    op.create_table(
        "sync_pieces",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("reach", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("filler", sa.LargeBinary, nullable=False),
        sa.Column("text", sa.String, nullable=False),
    )
    op.execute(_ERASE_PIECES)
    op.add_column("sync_health", sa.Column("synced_at", sa.Float))
    op.add_column("sync_health", sa.Column("start_bytes", sa.Integer))
