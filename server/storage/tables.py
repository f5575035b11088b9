"""The tables as they are after the last migration.

Ids and keys are UTF-8 bytes, so that every engine compares and sorts them alike and NUL is no special case.
JSON is stored as text, in which NUL is an escape.
"""

from sqlalchemy import BigInteger, Column, LargeBinary, MetaData, Table, Text

metadata = MetaData()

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
