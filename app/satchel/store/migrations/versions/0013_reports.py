"""Who has private streams with this account, and the tally of each learner's report."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0013"
down_revision = "0012"


def upgrade(op: Operations) -> None:
    op.create_table(
        "sync_pairings",
        sa.Column("stream", sa.String, primary_key=True),
        sa.Column("reader", sa.String, primary_key=True),
        sa.Column("bucket", sa.Integer, nullable=False),
        sa.Column("up", sa.Integer, nullable=False),
        sa.Column("up_chain", sa.String, nullable=False),
        sa.Column("down", sa.Integer, nullable=False),
        sa.Column("down_chain", sa.String, nullable=False),
    )
    op.create_table(
        "report_tally",
        sa.Column("course", sa.String, primary_key=True),
        sa.Column("learner", sa.String, primary_key=True),
        sa.Column("tally", sa.String, nullable=False),
    )
