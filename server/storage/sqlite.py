"""Open a SQLite file as a store, or refuse it without writing to it."""

import asyncio
import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from troth.server.failures import SetupError
from troth.server.storage import migrations

LOCK_WAIT_SECONDS = 5.0

_LOCK_TRY_MS = 2
_POLL_SECONDS = 0.02

_SETTINGS = """
    PRAGMA synchronous = FULL;
    -- Otherwise the savepoint of each write in a group spills to a temporary file.
    PRAGMA temp_store = MEMORY;
    -- In KiB. Ids and keys are random, so writes touch their indexes all over.
    PRAGMA cache_size = -16000;
    -- In pages. A longer log copies a page that was rewritten many times into the file only once.
    PRAGMA wal_autocheckpoint = 8000;
"""

_MAGIC = b"SQLite format 3\0"
_APPLICATION_ID = b"Trth"
_APPLICATION_ID_AT = slice(68, 72)


def open_engine(path: Path) -> Engine:
    _claim(path)
    _refuse_newer_with_log(path)
    engine = create_engine(
        URL.create("sqlite", database=str(path.absolute())),
        # The driver's own transaction handling is off: it would begin too late, and never IMMEDIATE.
        connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
        hide_parameters=True,
    )
    event.listen(engine, "connect", lambda driver, _: driver.executescript(_SETTINGS))
    try:
        with engine.connect() as connection:
            _migrate(connection, path)
            _switch_to_wal(connection)
    except BaseException as error:
        engine.dispose()
        if isinstance(error, DBAPIError | sqlite3.Error):
            raise SetupError(f"Cannot open the store {path}: {getattr(error, 'orig', error)}.") from None
        raise
    return engine


def begin(connection: Connection, *, write: bool) -> None:
    """A writer takes the lock first, so that what it reads still holds when it commits."""
    cursor = connection.connection.cursor()
    if not write:
        cursor.execute("BEGIN")
        return
    # SQLite's own wait backs off to a try every 100 ms, and a busy process can hold the lock at each of those.
    cursor.execute(f"PRAGMA busy_timeout = {_LOCK_TRY_MS}")
    try:
        _until_not_busy(lambda: cursor.execute("BEGIN IMMEDIATE"))
    finally:
        cursor.execute(f"PRAGMA busy_timeout = {int(LOCK_WAIT_SECONDS * 1000)}")


async def follow_commits(path: Path, on_commit: Callable[[], None]) -> None:
    """SQLite cannot signal another process. It does keep a number in shared memory, which never waits for a lock."""
    last = None
    while True:
        with suppress(sqlite3.Error), closing(sqlite3.connect(_uri(path, "rw"), timeout=0, uri=True)) as own:
            while True:
                if (version := own.execute("PRAGMA data_version").fetchall()) != last:
                    last = version
                    on_commit()
                await asyncio.sleep(_POLL_SECONDS)
        last = None
        await asyncio.sleep(_POLL_SECONDS)


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def _uri(path: Path, mode: str) -> str:
    return f"{path.resolve().as_uri()}?mode={mode}"


def _until_not_busy(attempt: Callable[[], object]) -> None:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            attempt()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)
        else:
            return


def _claim(path: Path) -> None:
    """Make the file if it is new. Otherwise look at its header, since SQLite may write to any file it opens."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
        if not path.is_file():
            raise SetupError(f"{path} is not a file. Give --db the path of the store itself.")
        with path.open("rb") as file:
            header = file.read(_APPLICATION_ID_AT.stop)
    except OSError as error:
        raise SetupError(f"Cannot open the store {path}: {error.strerror}.") from None
    if header and not (header.startswith(_MAGIC) and header[_APPLICATION_ID_AT] == _APPLICATION_ID):
        raise SetupError(f"{path} is not a Troth store, and was left as it is. Give --db another path.")


def _refuse_newer_with_log(path: Path) -> None:
    """Only a read-only connection closes without folding a leftover write-ahead log into the file."""
    if not Path(f"{path.resolve()}-wal").exists():
        return
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(_uri(path, "ro"), uri=True), poolclass=NullPool)
    # What cannot be read this way gets its verdict from the ordinary opening.
    with suppress(DBAPIError), engine.connect() as connection:
        _known_version(connection, path)


def _known_version(connection: Connection, path: Path) -> str | None:
    version = migrations.version_of(connection)
    if version is not None and version not in migrations.VERSIONS:
        raise SetupError(f"{path} is from a newer Troth, and was left as it is. Upgrade Troth to open it.")
    return version


def _migrate(connection: Connection, path: Path) -> None:
    # Look without the lock first: a store that is up to date opens even while another process writes.
    for write in (False, True):
        with connection.begin():
            begin(connection, write=write)
            if _known_version(connection, path) == migrations.VERSIONS[-1]:
                return
            if write:
                connection.exec_driver_sql(f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)}")
                migrations.bring_up_to_date(connection)


def _switch_to_wal(connection: Connection) -> None:
    """Done after the first migration, so that the application id is in the main file for `_claim` to see."""
    # SQLite does not wait for this lock, and another process may be making the same switch.
    _until_not_busy(lambda: connection.connection.cursor().execute("PRAGMA journal_mode = WAL").fetchall())
