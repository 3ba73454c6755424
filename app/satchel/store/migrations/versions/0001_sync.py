"""Create replication's tables: ops, parked ops, erased scopes, cursors, member and health."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0001"
down_revision = None


def upgrade(op: Operations) -> None:
    op.create_table(
        "sync_ops",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("stream", sa.String, nullable=False),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("counter", sa.Integer, nullable=False),
        sa.Column("outbox", sa.Boolean, nullable=False),
        sa.Column("deferred", sa.Boolean, nullable=False),
        sa.Column("payload", sa.String),
    )
    op.create_index("sync_ops_id", "sync_ops", ["id", "stream"], unique=True)
    op.create_index("sync_ops_scope", "sync_ops", ["scope"])
    op.create_index(
        "sync_ops_shared",
        "sync_ops",
        ["stream", "counter"],
        sqlite_where=sa.text("stream != 'own'"),
    )
    op.create_index("sync_ops_outbox", "sync_ops", ["position"], sqlite_where=sa.text("outbox = 1"))
    op.create_index("sync_ops_deferred", "sync_ops", ["kind"], sqlite_where=sa.text("deferred = 1"))
    op.create_table(
        "sync_parked",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("reason", sa.String, nullable=False),
    )
    op.create_table(
        "sync_erased",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("scope", sa.String, primary_key=True),
    )
    op.create_table(
        "sync_cursors",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("sequence", sa.Integer, nullable=False),
        sa.Column("chain", sa.String, nullable=False),
        sa.Column("head", sa.Integer, nullable=False),
        sa.Column("writable", sa.Boolean, nullable=False),
        sa.Column("since", sa.Integer, nullable=False),
    )
    op.create_table(
        "sync_member",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("account", sa.String, nullable=False),
        sa.Column("may_share", sa.Boolean, nullable=False),
    )
    op.create_table(
        "sync_health",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("online", sa.Boolean, nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("last_error", sa.String),
    )
