"""An index of the audit rows that expire, so that deleting them does not read those that are kept for good."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_index("audit_expiring", "audit", ["permanent", "at"], sqlite_where=sa.text("permanent = 0"))
