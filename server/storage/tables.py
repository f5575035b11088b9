"""The tables as they are after the last migration.

Ids and keys are UTF-8 bytes, so that every engine compares and sorts them alike and NUL is no special case.
JSON is stored as text, in which NUL is an escape.
"""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, LargeBinary, MetaData, Table, Text, text

metadata = MetaData()

RETIRED = ""
"""The definition of an index that is no longer used, and whose rows are still being deleted."""

revisions = Table(
    "revisions",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("collection", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
)

items = Table(
    "items",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("collection", Text, primary_key=True),
    Column("id", LargeBinary, primary_key=True),
    Column("value", Text, nullable=False),
    Column("extra", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("created", BigInteger, nullable=False),
    # Only for an item whose id the server made. The other children are stored in a collection for each parent.
    Column("parent", LargeBinary),
)
Index("items_by_creation", items.c.contract, items.c.collection, items.c.created, items.c.id.desc())

# These four can be made again from the items. storage/index.py explains them.
indexes = Table(
    "indexes",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("contract", Text, nullable=False),
    Column("collection", Text, nullable=False),
    Column("definition", Text, nullable=False),
    Column("created_through", BigInteger, nullable=False),
    Column("id_through", LargeBinary, nullable=False),
    Column("size", BigInteger, nullable=False),
    Index("indexes_by_collection", "contract", "collection"),
)

index_entries = Table(
    "index_entries",
    metadata,
    Column("index_id", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("id", LargeBinary, nullable=False),
    Column("terms", LargeBinary, nullable=False),
    Index("index_entries_by_id", "index_id", "id", "number"),
    # Otherwise SQLite would rather read all of that index than look numbers up.
    sqlite_with_rowid=False,
)

index_postings = Table(
    "index_postings",
    metadata,
    Column("index_id", BigInteger, primary_key=True),
    Column("block", BigInteger, primary_key=True),
    Column("term", LargeBinary, primary_key=True),
    Column("numbers", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

index_changes = Table(
    "index_changes",
    metadata,
    Column("index_id", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("ids", Text, nullable=False),
    sqlite_with_rowid=False,
)

entries = Table(
    "entries",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("collection", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("id", LargeBinary, nullable=False),
    Column("value", Text, nullable=False),
    Index("entries_by_id", "contract", "collection", "id", unique=True),
)

entry_tags = Table(
    "entry_tags",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("collection", Text, primary_key=True),
    Column("tag", LargeBinary, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

log_totals = Table(
    "log_totals",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("collection", Text, primary_key=True),
    Column("tag", LargeBinary, primary_key=True),
    Column("entries", BigInteger, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The entries of a log up to this position have been cleared, and are still being deleted.
cleared_logs = Table(
    "cleared_logs",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("collection", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

receipts = Table(
    "receipts",
    metadata,
    Column("contract", Text, primary_key=True),
    Column("key", LargeBinary, primary_key=True),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("result", Text, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("caller", Text, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("created_at", Text, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("expires_at", Text, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    # SQLite numbers rows by itself only for a column of exactly this type.
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("at", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("token", Text),
    Column("surface", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("duration_ms", Float, nullable=False),
    Column("ids", Text, nullable=False),
    Column("permanent", Boolean, nullable=False),
    Index("audit_by_time", "at", "id"),
    # Whole on PostgreSQL, since an option for that engine would have every start import its dialect.
    Index("audit_expiring", "permanent", "at", sqlite_where=text("permanent = 0")),
)
