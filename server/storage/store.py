"""Run work in transactions, off the event loop."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, TypeVar

from sqlalchemy import Connection

from troth.server.failures import SetupError, StoreError
from troth.server.storage import database

T = TypeVar("T")

Location: TypeAlias = Path | str
"""A SQLite file, or a PostgreSQL URL."""

_LARGEST_GROUP = 128
# The SDK hands on a request that is ready within this many turns of the event loop.
_QUIET_TURNS = 4

_Outcome: TypeAlias = tuple[Any, BaseException | None]


class _Job(NamedTuple):
    work: Callable[[Connection], Any]
    future: asyncio.Future[Any]
    queued_at: float


def database_at(location: Location) -> database.Database:
    """Not yet opened."""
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
        self._writer = ThreadPoolExecutor(1, "troth-write")
        self._readers = ThreadPoolExecutor(4, "troth-read")
        self._writes: deque[_Job] = deque()
        self._gathering_on: asyncio.AbstractEventLoop | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self.database.close()

    async def read(self, work: Callable[[Connection], T]) -> T:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._readers.submit(self._serve, [_Job(work, future, time.monotonic())], write=False)
        return await future

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Writes that arrive together share a commit, and so one sync of the disk. None is answered before it."""
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._writes.append(_Job(work, future, time.monotonic()))
        if self._gathering_on is not loop:
            self._gathering_on = loop
            self._gather(loop, 0, 0)
        return await future

    def too_slow(self) -> StoreError:
        return StoreError(self.name, "queue-timeout", "the calls ahead of this one took too long")

    def _gather(self, loop: asyncio.AbstractEventLoop, seen: int, quiet_turns: int) -> None:
        """Wake the writer once writes stop arriving: two threads that take turns at the interpreter both run slowly."""
        waiting = len(self._writes)
        if quiet_turns < _QUIET_TURNS and waiting < _LARGEST_GROUP:
            loop.call_soon(self._gather, loop, waiting, quiet_turns + 1 if waiting == seen else 0)
            return
        self._gathering_on = None
        for _ in range(0, waiting, _LARGEST_GROUP):
            self._writer.submit(self._commit_group)

    def _commit_group(self) -> None:
        self._serve([self._writes.popleft() for _ in range(min(len(self._writes), _LARGEST_GROUP))], write=True)

    def _serve(self, jobs: Sequence[_Job], *, write: bool) -> None:
        # Without this limit, a queue behind a store that is slow to fail would take as long as all its failures.
        too_old = time.monotonic() - database.LOCK_WAIT_SECONDS
        if late := [each for each in jobs if each.queued_at < too_old]:
            _answer(late, [(None, self.too_slow())] * len(late))
        if group := [each for each in jobs if each.queued_at >= too_old and not each.future.cancelled()]:
            try:
                outcomes = self.run(lambda connection: self._run_each(connection, group), write=write)
            except BaseException as error:
                outcomes = [(None, error)] * len(group)
            _answer(group, outcomes)

    def _run_each(self, connection: Connection, group: Sequence[_Job]) -> list[_Outcome]:
        if len(group) == 1:
            return [(group[0].work(connection), None)]
        outcomes: list[_Outcome] = []
        cursor = connection.connection.cursor()
        for job in group:
            cursor.execute("SAVEPOINT job")
            try:
                outcomes.append((job.work(connection), None))
            except Exception as error:
                # Where the engine has given up the whole transaction, this fails too, and the group with it.
                cursor.execute("ROLLBACK TO SAVEPOINT job")
                is_engines = isinstance(error, self.database.errors)
                outcomes.append((None, self.database.failure(error) if is_engines else error))
            cursor.execute("RELEASE SAVEPOINT job")
        return outcomes


def _answer(jobs: Sequence[_Job], outcomes: Sequence[_Outcome]) -> None:
    """From a store's thread, with one wake of the event loop."""

    def settle() -> None:
        for job, (result, failure) in zip(jobs, outcomes, strict=True):
            if job.future.cancelled():
                continue
            if failure is None:
                job.future.set_result(result)
            else:
                job.future.set_exception(failure)

    jobs[0].future.get_loop().call_soon_threadsafe(settle)
