"""The store: SQLAlchemy Core over SQLite, migrated by Alembic."""
