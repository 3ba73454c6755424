"""The search engine and topics."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0003"
down_revision = "0002"


def upgrade(op: Operations) -> None:
    _create_search(op)
    _create_topics(op)


def _create_search(op: Operations) -> None:
    op.create_table(
        "search_entry",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("collection", sa.String, nullable=False, index=True),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("thread", sa.String),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("language", sa.String, nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("terms", sa.String, nullable=False),
        sa.Column("context", sa.String, nullable=False),
        sa.Column("gist", sa.String, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_search_entry_key", "search_entry", ["collection", "key"], unique=True)
    op.create_table(
        "search_totals",
        sa.Column("collection", sa.String, primary_key=True),
        sa.Column("language", sa.String, primary_key=True),
        sa.Column("entries", sa.Integer, nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
    )
    op.create_table(
        "search_vector",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("entry", sa.Integer, nullable=False, unique=True),
        sa.Column("collection", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("vector", sa.LargeBinary),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_search_vector_model", "search_vector", ["model", "collection"])
    op.execute(
        "CREATE VIRTUAL TABLE search_fts "
        "USING fts5(terms, context, content='', columnsize=0, tokenize='ascii')"
    )
    op.execute("CREATE VIRTUAL TABLE search_fts_postings USING fts5vocab(search_fts, instance)")


def _create_topics(op: Operations) -> None:
    op.create_table(
        "topic_part",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("parts", sa.Integer, nullable=False),
        sa.Column("topic", sa.String, nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("origin", sa.String),
        sa.Column("rank", sa.String, nullable=False),
    )
    op.create_index("ix_topic_part_source", "topic_part", ["topic", "source"])
    op.create_table(
        "topic_passage",
        sa.Column("scope", sa.String, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, index=True),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("page", sa.Integer),
        sa.Column("heading", sa.String, nullable=False),
    )
    op.create_table(
        "topic_source",
        sa.Column("topic", sa.String, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("scope", sa.String, nullable=False, index=True),
        sa.Column("origin", sa.String),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("chunks", sa.Integer, nullable=False),
    )
    op.create_table(
        "topic_field",
        sa.Column("rank", sa.String, primary_key=True),
        sa.Column("scope", sa.String, nullable=False, index=True),
        sa.Column("topic", sa.String, nullable=False, index=True),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("value", sa.String, nullable=False),
    )
