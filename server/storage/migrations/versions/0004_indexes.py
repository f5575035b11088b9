"""Indexes that follow the writes, in place of the lists that each write kept; items' parents; and gradual clears."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.drop_table("tags")
    op.drop_column("items", "tags")
    op.add_column("items", sa.Column("parent", sa.LargeBinary))
    op.create_index("items_by_creation", "items", ["contract", "collection", "created", sa.text("id DESC")])
    op.create_table(
        "indexes",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("contract", sa.Text, nullable=False),
        sa.Column("collection", sa.Text, nullable=False),
        sa.Column("definition", sa.Text, nullable=False),
        sa.Column("created_through", sa.BigInteger, nullable=False),
        sa.Column("id_through", sa.LargeBinary, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
    )
    op.create_index("indexes_by_collection", "indexes", ["contract", "collection"])
    op.create_table(
        "index_entries",
        sa.Column("index_id", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.LargeBinary, nullable=False),
        sa.Column("terms", sa.LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("index_entries_by_id", "index_entries", ["index_id", "id", "number"])
    op.create_table(
        "index_postings",
        sa.Column("index_id", sa.BigInteger, primary_key=True),
        sa.Column("block", sa.BigInteger, primary_key=True),
        sa.Column("term", sa.LargeBinary, primary_key=True),
        sa.Column("numbers", sa.LargeBinary, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "index_changes",
        sa.Column("index_id", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("ids", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "cleared_logs",
        sa.Column("contract", sa.Text, primary_key=True),
        sa.Column("collection", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
