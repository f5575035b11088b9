"""Collections that are appended to."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _of_log() -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in ("contract", "collection")]


def upgrade() -> None:
    op.create_table(
        "entries",
        *_of_log(),
        sa.Column("position", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.LargeBinary, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
    )
    op.create_index("entries_by_id", "entries", ["contract", "collection", "id"], unique=True)
    op.create_table(
        "entry_tags",
        *_of_log(),
        sa.Column("tag", sa.LargeBinary, primary_key=True),
        sa.Column("position", sa.BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "log_totals",
        *_of_log(),
        sa.Column("tag", sa.LargeBinary, primary_key=True),
        sa.Column("entries", sa.BigInteger, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
