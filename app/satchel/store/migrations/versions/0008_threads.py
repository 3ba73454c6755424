"""Scopes that await their tombstone."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0008"
down_revision = "0007"


def upgrade(op: Operations) -> None:
    op.create_table(
        "sync_doomed",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("scope", sa.String, primary_key=True),
    )
