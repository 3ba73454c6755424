"""Idempotency keys."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0006"
down_revision = "0005"


def upgrade(op: Operations) -> None:
    op.create_table(
        "receipt",
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("message_id", sa.String, nullable=False),
    )
