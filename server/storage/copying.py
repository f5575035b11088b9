"""Copy a whole store, from one snapshot, while servers go on using it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection, Table, func, insert, select

from troth.server.failures import SetupError, StoreError
from troth.server.storage.database import Database
from troth.server.storage.rows import Tally, batches, each_row
from troth.server.storage.sqlite import SqliteFile
from troth.server.storage.tables import audit, metadata, receipts, revisions, sign_ins, tokens


def copy(source: Database, target: Database) -> dict[str, int]:
    """Into an empty store, in one transaction that commits only if it reads back the same. Gives each table's rows."""

    def read(reading: Connection, table: Table) -> Iterator[Sequence[Any]]:
        try:
            yield from batches(reading, select(table))
        except source.errors as error:
            # It would otherwise pass for the target's, in whose transaction it happens.
            raise source.failure(error) from None

    def fill(reading: Connection, writing: Connection) -> dict[str, int]:
        if any(writing.execute(select(table).limit(1)).first() for table in metadata.tables.values()):
            raise SetupError(f"{target.name} is not empty, and was left as it is. Copy before any server starts on it.")
        counts = {}
        for table in metadata.tables.values():
            sent = Tally()
            for rows in read(reading, table):
                writing.execute(insert(table), [each._asdict() for each in rows])
                sent.add(rows)
            if Tally().add(each_row(writing, select(table))) != sent:
                raise SetupError(f"The table {table.name} read back differently, so nothing was copied.")
            counts[table.name] = sent.count
        if writing.dialect.name == "postgresql":
            # It numbers rows from a sequence, which knows nothing of those that came with their numbers.
            sequence = func.pg_get_serial_sequence(audit.name, audit.c.id.name)
            writing.execute(select(func.setval(sequence, func.max(audit.c.id))))
        return counts

    return source.run_upkeep(lambda reading: target.run_upkeep(lambda writing: fill(reading, writing), write=True))


def is_behind(target: Database, source: Database) -> bool:
    """Whether the source was written to after its copy. Whatever changes an item or an entry moves a revision."""

    def tallies(connection: Connection) -> list[Tally]:
        return [Tally().add(each_row(connection, select(each))) for each in (revisions, receipts, tokens, sign_ins)]

    return source.run_upkeep(tallies) != target.run_upkeep(tallies)


@contextmanager
def in_current_layout(store: Database) -> Iterator[Database]:
    """For reading. An older store is migrated in a temporary copy, so that its own release can still open it."""
    if store.is_up_to_date():
        yield store
        return
    if not isinstance(store, SqliteFile):
        raise SetupError(f"{store.name} is from an older Troth. Use that one, or start a server on it to migrate it.")
    with TemporaryDirectory() as folder, closing(SqliteFile(file := Path(folder, "troth.db"))) as migrated:
        store.copy_file(file)
        migrated.open()
        yield migrated


def refuse_damage(name: str, damage: list[str]) -> None:
    if damage:
        raise SetupError(f"{name} is damaged, so nothing was written. `troth db check` says how.")


def back_up(source: Database, file: Path) -> None:
    """The file is a SQLite store, whichever the engine. It appears whole and synced, or not at all."""
    if os.path.lexists(file):
        raise SetupError(f"{file} exists, and was left as it is. Give the path of a new file.")
    if os.path.lexists(f"{file}-wal"):
        raise SetupError(f"{file}-wal is left from another store, and would damage the backup. Choose another name.")
    try:
        with TemporaryDirectory(prefix=".troth-backup-", dir=file.parent) as folder:
            (partial := Path(folder, "troth.db")).touch(0o600)
            if isinstance(source, SqliteFile):
                source.copy_file(partial)
            else:
                with in_current_layout(source) as current, closing(SqliteFile(partial)) as target:
                    target.open()
                    copy(current, target)
            with closing(SqliteFile(partial)) as saved:
                refuse_damage(source.name, saved.damage())
                saved.leave_wal_mode()
            _sync(partial)
            partial.rename(file)
        if os.name == "posix":
            _sync(file.parent)
    except OSError as error:
        raise SetupError(f"Cannot write {file}: {error.strerror}.") from None
    except StoreError as error:
        raise SetupError(f"Cannot back up {source.name} to {file}: {error.cause}.") from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
