"""Create the sync log."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0002"
down_revision = "0001"


def upgrade(op: Operations) -> None:
    op.create_table(
        "sync_server",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("server_id", sa.String, nullable=False),
    )
    op.create_table(
        "sync_streams",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("sequence", sa.BigInteger, nullable=False),
        sa.Column("chain", sa.String, nullable=False),
    )
    op.create_table(
        "sync_log",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        sa.Column("chain", sa.String, nullable=False),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("scope", sa.String, nullable=False),
        sa.Column("counter", sa.BigInteger, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("payload", sa.Text),
    )
    op.create_index("sync_log_id", "sync_log", ["stream", "id"], unique=True)
    op.create_index("sync_log_scope", "sync_log", ["stream", "scope"])
    op.create_table(
        "sync_erased_scopes",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("scope", sa.String, primary_key=True),
    )
    op.create_table("sync_sharers", sa.Column("account", sa.String, primary_key=True))
    op.create_table(
        "sync_grants",
        sa.Column("account", sa.String, primary_key=True),
        sa.Column("stream", sa.String, primary_key=True, index=True),
        sa.Column("access", sa.String, nullable=False),
        sa.Column("since", sa.BigInteger, nullable=False),
    )
