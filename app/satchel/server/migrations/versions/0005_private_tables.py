"""Hide every table from a host's own API."""

import sqlalchemy as sa
from alembic.operations import Operations

from satchel.server.access_queries import make_private

revision = "0005"
down_revision = "0004"


def upgrade(op: Operations) -> None:
    # In a new database, Alembic would create its table only after this.
    op.create_table(
        "alembic_version",
        sa.Column("version_num", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
        if_not_exists=True,
    )
    make_private(
        op.get_bind(),
        "alembic_version",
        "invitations",
        "proxy_calls",
        "proxy_spending",
        "sync_erased_scopes",
        "sync_grants",
        "sync_log",
        "sync_log_pieces",
        "sync_server",
        "sync_sharers",
        "sync_streams",
        "tokens",
    )
