"""Questions, answers and their marks. Sources list their headings, from which steps come."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0011"
down_revision = "0010"

_LIST_HEADINGS = """
UPDATE topic_source SET headings = (
    SELECT json_group_array(heading) FROM (
        SELECT heading FROM topic_passage p
        WHERE p.scope = topic_source.scope AND substr(heading, -length(text)) != text
        GROUP BY heading ORDER BY min(part * 1000000 + position)))
"""
_NOTE_TOPICS = """
UPDATE attempt SET had_topic = 1
WHERE topic IN (SELECT topic FROM topic_source UNION SELECT topic FROM topic_field)
"""


def upgrade(op: Operations) -> None:
    op.add_column(
        "topic_source", sa.Column("headings", sa.String, nullable=False, server_default="[]")
    )
    op.execute(_LIST_HEADINGS)
    op.add_column("attempt", sa.Column("answer_id", sa.String))
    op.add_column("attempt", sa.Column("had_topic", sa.Boolean, nullable=False, server_default="0"))
    op.execute(_NOTE_TOPICS)
    for column in ("answer_id", "overrides"):
        only = sa.text(f"{column} IS NOT NULL")
        op.create_index(f"ix_attempt_{column}", "attempt", [column], sqlite_where=only)
    op.create_table(
        "question",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("scope", sa.String, nullable=False, index=True),
        sa.Column("rank", sa.String, nullable=False),
        sa.Column("id", sa.String, nullable=False, index=True),
        sa.Column("topic", sa.String, nullable=False, index=True),
    )
    op.create_table(
        "answer",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("scope", sa.String, nullable=False, index=True),
        sa.Column("id", sa.String, nullable=False, index=True),
        sa.Column("counter", sa.Integer, nullable=False),
        sa.Column("topic", sa.String, nullable=False, index=True),
        sa.Column("question_id", sa.String),
        sa.Column("message_id", sa.String, index=True),
        sa.Column("likeness", sa.String, nullable=False, index=True),
        sa.Column("waits", sa.Boolean, nullable=False, index=True),
        sa.Column("own", sa.Boolean, nullable=False),
        sa.Column("local_only", sa.Boolean, nullable=False),
    )
    op.create_table(
        "mark",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("scope", sa.String, nullable=False, index=True),
        sa.Column("rank", sa.String, nullable=False),
        sa.Column("answer_id", sa.String, nullable=False, index=True),
    )
    op.create_table(
        "stock_spending",
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("tokens", sa.Integer, nullable=False),
    )
