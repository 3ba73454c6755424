"""Sessions, messages, fields, staged turns and trim points."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0002"
down_revision = "0001"


def upgrade(op: Operations) -> None:
    op.create_table(
        "session",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("id", sa.String, nullable=False, index=True),
        sa.Column("local_only", sa.Boolean, nullable=False),
        sa.Column("started_at", sa.Integer, nullable=False),
        sa.Column("updated_at", sa.Integer, nullable=False),
        sa.Column("counter", sa.Integer, nullable=False),
        sa.Column("leaf_id", sa.String),
        sa.Column("leaf_rank", sa.String, nullable=False),
    )
    op.create_table(
        "message",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("session_id", sa.String, nullable=False),
        sa.Column("counter", sa.Integer, nullable=False),
        sa.Column("parent_id", sa.String),
        sa.Column("depth", sa.Integer, nullable=False),
        sa.Column("head_id", sa.String),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("content", sa.Text),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("created_at", sa.Integer, nullable=False),
        sa.Column("extra", sa.String),
        sa.Column("reply", sa.String),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_message_session_depth", "message", ["session_id", "depth"])
    op.create_table(
        "field",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("value", sa.String, nullable=False),
        sa.Column("rank", sa.String, nullable=False),
    )
    op.create_table(
        "turn",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("session_id", sa.String, nullable=False),
        sa.Column("question_id", sa.String, nullable=False),
        sa.Column("leaf_id", sa.String),
        sa.Column("options", sa.String, nullable=False),
        sa.Column("owner", sa.String),
        sa.Column("backend", sa.String),
        sa.Column("partial", sa.Text, nullable=False),
    )
    op.create_table(
        "trim",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("backend", sa.String, primary_key=True),
        sa.Column("depth", sa.Integer, nullable=False),
        sa.Column("max_tokens", sa.Integer),
    )
