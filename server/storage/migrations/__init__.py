"""Bring a store to the current version."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect

from troth.server.storage.tables import metadata

FOLDER = Path(__file__).parent
# A migration's file name starts with its revision, so that only an upgrade has to import Alembic.
VERSIONS = sorted(path.name.partition("_")[0] for path in FOLDER.glob("versions/[0-9]*.py"))
VERSION = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def version_of(connection: Connection) -> str | None:
    return connection.scalar(VERSION.select()) if inspect(connection).has_table(VERSION.name) else None


def bring_up_to_date(connection: Connection) -> None:
    """Within the connection's transaction. A new store is built directly, as a test shows the migrations would."""
    if version_of(connection) is not None:
        upgrade(connection)
        return
    metadata.create_all(connection)
    VERSION.create(connection)
    connection.execute(VERSION.insert().values(version_num=VERSIONS[-1]))


def upgrade(connection: Connection, to: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    command.upgrade(config, to)
