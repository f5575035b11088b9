"""Run work in transactions, off the event loop."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Self, TypeAlias, TypeVar

from sqlalchemy import Connection

from troth.server.failures import SetupError
from troth.server.storage import database
from troth.server.storage.lanes import Lane

T = TypeVar("T")

Location: TypeAlias = Path | str
"""A SQLite file, or a PostgreSQL URL."""


def database_at(location: Location) -> database.Database:
    """The engine for a location. Nothing is opened or made until it is used."""
    if isinstance(location, Path):
        from troth.server.storage.sqlite import SqliteFile

        return SqliteFile(location)
    if not find_spec("psycopg"):
        raise SetupError("PostgreSQL needs the extra troth[postgres]. In Troth's folder, run pip install '.[postgres]'")
    from troth.server.storage.postgres import Postgres

    return Postgres(location)


class Store:
    def __init__(self, location: Location) -> None:
        self.database = database_at(location)
        self.name, self.run = self.database.name, self.database.run
        try:
            self.database.open()
        except BaseException:
            self.database.close()
            raise
        # One writer, since there is one lock. Readers have their own threads and never queue behind it.
        self._writer = Lane("troth-write", 1, 128, self.database, lambda work: self.run(work, write=True))
        self._readers = Lane("troth-read", 4, 1, self.database, lambda work: self.run(work, write=False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()
        self._readers.close()
        self.database.close()

    @property
    def is_stuck(self) -> bool:
        """Whether calls that do not end hold the writer, or every reader."""
        return self._writer.is_stuck or self._readers.is_stuck

    def hurry(self) -> None:
        """The process is to stop, so a call that is stuck is waited for no longer."""
        self._writer.is_hurried = self._readers.is_hurried = True

    async def read(self, work: Callable[[Connection], T], action: str = "") -> T:
        """`action` names the work in the log, should it get stuck."""
        return await self._readers.submit(work, action)

    async def write(self, work: Callable[[Connection], T], action: str = "") -> T:
        """Writes that arrive together share a commit, and so one sync of the disk. None is answered before it."""
        return await self._writer.submit(work, action)
