"""What the engines have in common: connections that are kept, and a transaction that is all or nothing."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from troth.server.failures import SetupError, StoreError
from troth.server.storage import migrations

T = TypeVar("T")

LOCK_WAIT_SECONDS = 5.0
PAUSE_SECONDS = 0.01
"""Between two batches of long work, so that the writers of other processes get the lock."""

# A kept connection that has died says so at once. One that is slow to fail has a worse cause, and gets no second try.
_RETRY_SECONDS = 1.0


class Database(ABC):
    """Transactions begin and end on the driver, since SQLAlchemy's pool costs more than most of them do."""

    def __init__(self, name: str, engine: Engine) -> None:
        self.name = name
        """For people, so without any password."""
        self._engine = engine
        self._driver_error: type[Exception] = engine.dialect.loaded_dbapi.Error
        self.errors = (DBAPIError, self._driver_error)
        """A Statement raises the driver's, and the rest SQLAlchemy's."""
        self._idle: dict[bool, list[Connection]] = {True: [], False: []}

    @abstractmethod
    def exists(self) -> bool:
        """Whether there is anything that `open` would not have to make."""

    @abstractmethod
    def is_up_to_date(self) -> bool:
        """It writes nothing, and refuses what `open` would."""

    @abstractmethod
    def open(self) -> None:
        """Make the store or migrate it, or else refuse it without writing to it."""

    @abstractmethod
    async def follow_commits(self, on_commit: Callable[[], None]) -> None:
        """Until cancelled, call back once it has begun to look, and then soon after the commits of any process."""

    @abstractmethod
    def damage(self) -> list[str]:
        """What the engine itself finds wrong with its pages and indexes, and any value that its column cannot hold."""

    @abstractmethod
    def _connect(self, *, write: bool) -> Connection: ...

    @abstractmethod
    def _begin(self, connection: Connection, *, write: bool) -> None:
        """A writer takes the store's one lock first, so that what it reads still holds when it commits."""

    @abstractmethod
    def _commit(self, connection: Connection, *, write: bool) -> None: ...

    @abstractmethod
    def _described(self, error: BaseException) -> StoreError: ...

    def run(self, work: Callable[[Connection], T], *, write: bool) -> T:
        """One transaction on the calling thread. An exception rolls it back."""
        try:
            connection = self._begun(write)
            try:
                result = work(connection)
                self._commit(connection, write=write)
            except BaseException:
                self._roll_back(connection, write)
                raise
        except self.errors as error:
            raise self.failure(error) from None
        self._idle[write].append(connection)
        return result

    def run_upkeep(self, work: Callable[[Connection], T], *, write: bool = False) -> T:
        """The same without a time limit, for work that takes as long as the store is large."""
        return self.run(work, write=write)

    def failure(self, error: BaseException) -> StoreError:
        return self._described(getattr(error, "orig", error))

    def too_slow(self) -> StoreError:
        return StoreError(self.name, "queue-timeout", "the calls ahead of this one took too long")

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().invalidate()

    def _is_current(self, connection: Connection) -> bool:
        version = migrations.version_of(connection)
        if version is not None and version not in migrations.VERSIONS:
            raise SetupError(f"{self.name} is from a newer Troth, and was left as it is. Upgrade Troth to open it.")
        return version == migrations.VERSIONS[-1]

    def _begun(self, write: bool) -> Connection:
        give_up_at = time.monotonic() + _RETRY_SECONDS
        while True:
            try:
                connection, was_kept = self._idle[write].pop(), True
            except IndexError:
                connection, was_kept = self._connect(write=write), False
                # This sends nothing. It stops SQLAlchemy and Alembic from ending transactions of their own accord.
                connection.begin()
            try:
                self._begin(connection, write=write)
            except (self._driver_error, StoreError):
                if self._roll_back(connection, write) or not was_kept or time.monotonic() > give_up_at:
                    raise
            else:
                return connection

    def _roll_back(self, connection: Connection, write: bool) -> bool:
        """Keep the connection if it still works, and tell whether it does."""
        with suppress(self._driver_error, SQLAlchemyError):
            connection.connection.rollback()
            self._idle[write].append(connection)
            return True
        connection.invalidate()
        return False
