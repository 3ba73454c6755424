"""A random key for what a front end keeps outside the store, which a lock of the store protects."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0014"
down_revision = "0013"


def upgrade(op: Operations) -> None:
    op.create_table("draft_key", sa.Column("hex", sa.String, primary_key=True))
    op.execute("INSERT INTO draft_key VALUES (lower(hex(randomblob(32))))")
