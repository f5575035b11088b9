"""A store in a SQLite file, which any number of processes on one machine may share."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import DBAPIError

from troth.server.failures import SetupError, StoreError
from troth.server.storage import database, migrations
from troth.server.storage.sqlite_damage import UNREADABLE_SCHEMA, damage_in

_LOCK_TRY_MS = 2
_POLL_SECONDS = 0.02

# A longer log copies a page that was rewritten many times into the file only once.
_LOG_BYTES = 32 * 2**20

_SETTINGS = f"""
    PRAGMA synchronous = FULL;
    -- On macOS, a plain sync leaves the data in the drive's cache.
    PRAGMA fullfsync = ON;
    -- Otherwise the savepoint of each write in a group spills to a temporary file.
    PRAGMA temp_store = MEMORY;
    -- In KiB. Ids and keys are random, so writes touch their indexes all over.
    PRAGMA cache_size = -16000;
    -- `_checkpoint` does this. The log's file is then cut back, so that its size tells when the next is due.
    PRAGMA wal_autocheckpoint = 0;
    PRAGMA journal_size_limit = {_LOG_BYTES};
"""

_MAGIC = b"SQLite format 3\0"
_APPLICATION_ID = b"Trth"
_APPLICATION_ID_AT = slice(68, 72)


class SqliteFile(database.Database):
    def __init__(self, path: Path) -> None:
        self._path, self._whole_path = path, os.path.realpath(path)
        self._identity: os.stat_result | None = None
        super().__init__(str(path), self._engine_for("rw"))

    def exists(self) -> bool:
        return self._path.exists() and self._path.stat().st_size > 0

    def is_up_to_date(self) -> bool:
        self._claim()
        try:
            self._refuse_newer_with_log()
            return self.run(self._is_current, write=False)
        except UnicodeDecodeError:
            raise StoreError(self.name, "SQLITE_CORRUPT", UNREADABLE_SCHEMA) from None

    def open(self) -> None:
        # Look without the lock first: a store that is up to date opens even while another process writes.
        if not self.is_up_to_date():
            self.run(self._migrate, write=True)
            self.close()
        # After the first migration, so that the application id is in the main file for `_claim` to see.
        # SQLite does not wait for this lock, and another process may be making the same switch.
        with self._on_its_own() as own:
            _until_not_busy(own.cursor(), "PRAGMA journal_mode = WAL")

    async def follow_commits(self, on_commit: Callable[[], None]) -> None:
        """SQLite cannot signal another process. It does keep a number in shared memory, which waits for no lock."""
        last = None
        while True:
            with suppress(sqlite3.Error, StoreError), closing(self._driver("rw", patience=0)) as own:
                while True:
                    if (version := own.execute("PRAGMA data_version").fetchall()) != last:
                        last = version
                        on_commit()
                    await asyncio.sleep(_POLL_SECONDS)
            last = None
            await asyncio.sleep(_POLL_SECONDS)

    def damage(self) -> list[str]:
        with self._on_its_own() as own:
            return damage_in(own)

    def leave_wal_mode(self) -> None:
        """For a file at rest, which can then be read from a folder that nobody may write to. `open` goes back."""
        with self._on_its_own() as own:
            own.execute("PRAGMA journal_mode = DELETE")

    def copy_file(self, target: Path) -> None:
        """One snapshot, page for page and in whatever layout the store has, while writers go on."""
        with self._on_its_own() as own, closing(sqlite3.connect(target)) as copy:
            own.backup(copy)

    @contextmanager
    def _on_its_own(self) -> Iterator[sqlite3.Connection]:
        """A connection outside any transaction, which needs no particular layout."""
        self._claim()
        try:
            with closing(self._driver("rw")) as own:
                yield own
        except sqlite3.Error as error:
            raise self.failure(error) from None

    def _connect(self, *, write: bool) -> Connection:
        connection = self._engine.connect()
        # SQLite's own wait backs off to a try every 100 ms, and a busy process can hold the lock at each of those.
        connection.connection.executescript(_SETTINGS + f"PRAGMA busy_timeout = {_LOCK_TRY_MS}" * write)
        return connection

    def _begin(self, connection: Connection, *, write: bool) -> None:
        _until_not_busy(connection.connection.cursor(), "BEGIN IMMEDIATE" if write else "BEGIN")

    def _commit(self, connection: Connection, *, write: bool) -> None:
        if write:
            self._require_same_file()
        _until_not_busy(connection.connection.cursor(), "COMMIT")
        if write:
            # The write is safe by now, and the next one tries again.
            with suppress(OSError, sqlite3.Error, StoreError):
                if os.stat(f"{self._whole_path}-wal").st_size > _LOG_BYTES:  # noqa: PTH116
                    self._checkpoint(connection)

    def _checkpoint(self, writer: Connection) -> None:
        """Copy the log into the file, while no process can commit.

        Up to 3.51.2, SQLite can lose commits if one connection starts a checkpoint while another writes: its
        "WAL-reset bug". Its own checkpoints take no write lock, so here a second connection holds that meanwhile.
        """
        writer.connection.cursor().execute("BEGIN IMMEDIATE")
        try:
            with closing(self._driver("rw")) as own:
                own.executescript(_SETTINGS + "PRAGMA wal_checkpoint(PASSIVE)")
        finally:
            writer.connection.rollback()

    def _described(self, error: BaseException) -> StoreError:
        return StoreError(self.name, getattr(error, "sqlite_errorname", type(error).__name__), str(error))

    def _driver(self, mode: str, patience: float | None = None) -> sqlite3.Connection:
        self._require_same_file()
        return sqlite3.connect(
            f"{Path(self._whole_path).as_uri()}?mode={mode}",
            uri=True,
            timeout=database.LOCK_WAIT_SECONDS if patience is None else patience,
            # The driver's own transaction handling is off: it would begin too late, and never IMMEDIATE.
            isolation_level=None,
            check_same_thread=False,
        )

    def _engine_for(self, mode: str) -> Engine:
        return create_engine("sqlite://", creator=lambda: self._driver(mode), poolclass=NullPool, hide_parameters=True)

    def _require_same_file(self) -> None:
        """SQLite goes on writing to a file that was deleted, and would acknowledge what nobody can read again."""
        with suppress(OSError):
            if self._identity and os.path.samestat(os.stat(self._whole_path), self._identity):  # noqa: PTH116
                return
        raise StoreError(self.name, "file-moved", "its file was deleted, moved or replaced")

    def _claim(self) -> None:
        """Make the file if it is new. Otherwise look at its header, since SQLite may write to any file it opens."""
        if self._identity:
            # Closing any descriptor of a file would drop the locks of this process's connections to it.
            return
        path = self._path
        try:
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
            if not path.is_file():
                raise SetupError(f"{path} is not a file. Give --db the path of the store itself.")
            with path.open("rb") as file:
                header, identity = file.read(_APPLICATION_ID_AT.stop), os.fstat(file.fileno())
        except OSError as error:
            raise SetupError(f"Cannot open the store {path}: {error.strerror}.") from None
        if header and not (header.startswith(_MAGIC) and header[_APPLICATION_ID_AT] == _APPLICATION_ID):
            raise SetupError(f"{path} is not a Troth store, and was left as it is. Give --db another path.")
        self._identity = identity

    def _refuse_newer_with_log(self) -> None:
        """Only a read-only connection closes without folding a leftover write-ahead log into the file."""
        if Path(f"{self._whole_path}-wal").exists():
            # What cannot be read this way gets its verdict from the ordinary opening.
            with suppress(DBAPIError), self._engine_for("ro").connect() as connection:
                self._is_current(connection)

    def _migrate(self, connection: Connection) -> None:
        if not self._is_current(connection):
            connection.exec_driver_sql(f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}")
            migrations.bring_up_to_date(connection)


def _until_not_busy(cursor: sqlite3.Cursor | DBAPICursor, statement: str) -> None:
    deadline = time.monotonic() + database.LOCK_WAIT_SECONDS
    while True:
        try:
            cursor.execute(statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)
        else:
            cursor.fetchall()
            return
