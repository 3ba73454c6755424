"""Texts have other terms, so every entry of the index is due to be analysed again."""

import sqlalchemy as sa
from alembic.operations import Operations

revision = "0012"
down_revision = "0011"


def upgrade(op: Operations) -> None:
    op.create_table(
        "search_outdated",
        sa.Column("collection", sa.String, primary_key=True),
        sa.Column("up_to", sa.Integer, nullable=False),
    )
    op.execute(
        "INSERT INTO search_outdated SELECT collection, max(number) FROM search_entry GROUP BY 1"
    )
