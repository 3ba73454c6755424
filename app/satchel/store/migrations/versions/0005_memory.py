"""Long-term memory."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0005"
down_revision = "0004"


def upgrade(op: Operations) -> None:
    _create_facts(op)
    _create_links(op)
    op.create_table(
        "memory_listing",
        sa.Column("db", sa.String, primary_key=True),
        sa.Column("rank", sa.String, nullable=False),
        sa.Column("description", sa.String, nullable=False),
        sa.Column("tags", sa.String, nullable=False),
        sa.Column("owner", sa.String),
    )
    op.create_table("memory_identity", sa.Column("id", sa.String, primary_key=True))
    op.execute("INSERT INTO memory_identity VALUES (lower(hex(randomblob(16))))")


def _create_facts(op: Operations) -> None:
    op.create_table(
        "memory_fact",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("uid", sa.String, nullable=False, unique=True),
        sa.Column("db", sa.String, nullable=False),
        sa.Column("rank", sa.String, nullable=False),
        sa.Column("local_only", sa.Boolean, nullable=False),
        sa.Column("revises", sa.String),
        sa.Column("root", sa.String),
        sa.Column("recorded_at", sa.Integer, nullable=False),
        sa.Column("valid_from", sa.Integer, nullable=False),
        sa.Column("valid_to", sa.Integer),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("entity_key", sa.String),
        sa.Column("entity", sa.String),
        sa.Column("tags", sa.String, nullable=False),
        sa.Column("details", sa.String, nullable=False),
        sa.Column("checksum", sa.Integer, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_memory_fact_recorded", "memory_fact", ["db", "recorded_at"])
    op.create_index(
        "ix_memory_fact_entity",
        "memory_fact",
        ["db", "entity_key"],
        sqlite_where=sa.text("entity_key NOTNULL"),
    )
    op.create_index(
        "ix_memory_fact_root", "memory_fact", ["root"], sqlite_where=sa.text("root NOTNULL")
    )
    op.create_table(
        "memory_mark",
        sa.Column("uid", sa.String, primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("at", sa.Integer, primary_key=True),
    )


def _create_links(op: Operations) -> None:
    op.create_table(
        "memory_link",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("db", sa.String, nullable=False),
        sa.Column("rank", sa.String, nullable=False),
        sa.Column("local_only", sa.Boolean, nullable=False),
        sa.Column("src_key", sa.String, nullable=False),
        sa.Column("dst_key", sa.String, nullable=False),
        sa.Column("src", sa.String, nullable=False),
        sa.Column("rel", sa.String, nullable=False),
        sa.Column("dst", sa.String, nullable=False),
        sa.Column("opens", sa.Boolean, nullable=False),
        sa.Column("at", sa.Integer, nullable=False),
        sa.Column("fact", sa.String),
    )
    op.create_index("ix_memory_link_src", "memory_link", ["db", "src_key"])
    op.create_index("ix_memory_link_dst", "memory_link", ["db", "dst_key"])
