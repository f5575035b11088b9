"""Run work in transactions, off the event loop."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from troth.server.storage import sqlite

T = TypeVar("T")

_LARGEST_GROUP = 128
# The SDK hands on a request that is ready within this many turns of the event loop.
_QUIET_TURNS = 4


class Busy(Exception):
    """The writes ahead of this one took longer than the wait for the lock."""


class _Job(NamedTuple):
    work: Callable[[Connection], Any]
    future: Future[Any]
    deadline: float


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = sqlite.open_engine(path)
        # One writer, since there is one lock. Readers have their own threads and never queue behind it.
        self._writer = ThreadPoolExecutor(1, "troth-write")
        self._readers = ThreadPoolExecutor(4, "troth-read")
        self._jobs: deque[_Job] = deque()
        self._gathering_on: asyncio.AbstractEventLoop | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()
        self._readers.shutdown()
        self._engine.dispose()

    def run(self, work: Callable[[Connection], T], *, write: bool) -> T:
        """One transaction on the calling thread. An exception rolls it back."""
        with self._as_one_kind_of_error(), self._engine.begin() as connection:
            sqlite.begin(connection, write=write)
            return work(connection)

    async def read(self, work: Callable[[Connection], T]) -> T:
        return await asyncio.wrap_future(self._readers.submit(self.run, work, write=False))

    async def write(self, work: Callable[[Connection], T]) -> T:
        """Writes that arrive together share a commit, and so one sync of the disk. None is answered before it."""
        future: Future[T] = Future()
        self._jobs.append(_Job(work, future, time.monotonic() + sqlite.LOCK_WAIT_SECONDS))
        if self._gathering_on is not (loop := asyncio.get_running_loop()):
            self._gathering_on = loop
            self._gather(loop, 0, 0)
        return await asyncio.wrap_future(future)

    async def follow_commits(self, on_commit: Callable[[], None]) -> None:
        """Until cancelled, call back once it has begun to look, and then soon after the commits of any process."""
        await sqlite.follow_commits(self.path, on_commit)

    def _gather(self, loop: asyncio.AbstractEventLoop, seen: int, quiet_turns: int) -> None:
        """Wake the writer once writes stop arriving: two threads that take turns at the interpreter both run slowly."""
        waiting = len(self._jobs)
        if quiet_turns < _QUIET_TURNS and waiting < _LARGEST_GROUP:
            loop.call_soon(self._gather, loop, waiting, quiet_turns + 1 if waiting == seen else 0)
            return
        self._gathering_on = None
        for _ in range(0, waiting, _LARGEST_GROUP):
            self._writer.submit(self._commit_group)

    def _commit_group(self) -> None:
        group: list[_Job] = []
        while self._jobs and len(group) < _LARGEST_GROUP:
            if not (job := self._jobs.popleft()).future.set_running_or_notify_cancel():
                continue
            if time.monotonic() > job.deadline:
                job.future.set_exception(Busy())
            else:
                group.append(job)
        try:
            outcomes = self.run(lambda connection: self._run_each(connection, group), write=True) if group else []
        except BaseException as error:
            outcomes = [(None, error)] * len(group)
        for job, (result, failure) in zip(group, outcomes, strict=True):
            if failure is None:
                job.future.set_result(result)
            else:
                job.future.set_exception(failure)

    def _run_each(self, connection: Connection, group: list[_Job]) -> list[tuple[Any, BaseException | None]]:
        if len(group) == 1:
            return [(group[0].work(connection), None)]
        outcomes: list[tuple[Any, BaseException | None]] = []
        cursor = connection.connection.cursor()
        for job in group:
            cursor.execute("SAVEPOINT job")
            try:
                with self._as_one_kind_of_error():
                    outcomes.append((job.work(connection), None))
            except Exception as error:
                # Where the engine has given up the whole transaction, this fails too, and the group with it.
                cursor.execute("ROLLBACK TO SAVEPOINT job")
                outcomes.append((None, error))
            cursor.execute("RELEASE SAVEPOINT job")
        return outcomes

    @contextmanager
    def _as_one_kind_of_error(self) -> Iterator[None]:
        """A Statement raises the driver's errors, where SQLAlchemy raises its own."""
        base = self._engine.dialect.loaded_dbapi.Error
        try:
            yield
        except base as error:
            raise DBAPIError.instance(None, None, error, base, dialect=self._engine.dialect) from None
