"""Graded attempts."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0004"
down_revision = "0003"


def upgrade(op: Operations) -> None:
    op.create_table(
        "attempt",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("counter", sa.Integer, nullable=False),
        sa.Column("topic", sa.Text, nullable=False, index=True),
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("verdict", sa.String, nullable=False),
        sa.Column("grader", sa.Text, nullable=False),
        sa.Column("created_at", sa.Integer, nullable=False),
        sa.Column("message_id", sa.String),
        sa.Column("overrides", sa.String),
        sa.Column("local_only", sa.Boolean, nullable=False),
    )
