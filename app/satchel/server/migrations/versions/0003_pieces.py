"""Keep the ops that devices have partly pushed."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0003"
down_revision = "0002"


def upgrade(op: Operations) -> None:
    op.create_table(
        "sync_log_pieces",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("reach", sa.Integer, primary_key=True),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("turn", sa.BigInteger, nullable=False),
        sa.Column("filler", sa.LargeBinary, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
