"""A queue of transactions, the threads that run them, and a watch on those that do not end."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

from sqlalchemy import Connection

from troth.server import logs
from troth.server.failures import StoreError, as_exception
from troth.server.storage import database
from troth.server.threads import Threads

T = TypeVar("T")

STUCK_SECONDS = 5.0
"""Work that takes longer is logged, and the calls behind it fail."""
GIVE_UP_SECONDS = 30.0
"""Then its own caller is told that it failed, and it is rolled back if it ever ends."""

_WATCH_SECONDS = 0.25
# The SDK hands on a request that is ready within this many turns of the event loop.
_QUIET_TURNS = 4

_Outcome: TypeAlias = tuple[Any, Exception | None]


class _Job(NamedTuple):
    work: Callable[[Connection], Any]
    action: str
    future: asyncio.Future[Any]
    queued_at: float


@dataclass(eq=False, slots=True)
class _Group:
    """The jobs of one transaction."""

    jobs: list[_Job]
    thread: int
    current: _Job | None = None
    """None while it waits for the lock or commits, which have limits of their own."""
    since: float = 0
    is_stuck: bool = False
    is_given_up: bool = False


class Lane:
    def __init__(
        self,
        name: str,
        threads: int,
        largest_group: int,
        engine: database.Database,
        transaction: Callable[[Callable[[Connection], list[_Outcome]]], list[_Outcome]],
    ) -> None:
        self._threads, self._width, self._largest_group = Threads(name, threads), threads, largest_group
        self._engine, self._transaction = engine, transaction
        self._lock = threading.Lock()
        self._queue: deque[_Job] = deque()
        self._running: set[_Group] = set()
        self._is_busy = self.is_hurried = False
        self._gathering_on: asyncio.AbstractEventLoop | None = None
        self._watching_on: asyncio.AbstractEventLoop | None = None

    @property
    def is_stuck(self) -> bool:
        return sum(each.is_stuck for each in self._running.copy()) >= self._width

    def submit(self, work: Callable[[Connection], T], action: str) -> asyncio.Future[T]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[T] = loop.create_future()
        self._queue.append(_Job(work, action, future, time.monotonic()))
        if self._watching_on is not loop:
            self._watching_on = loop
            loop.call_later(_WATCH_SECONDS, self._watch, loop)
        if not self._is_busy:
            self._threads.submit(self._serve)
        elif self._gathering_on is not loop:
            self._gathering_on = loop
            self._gather(loop, 0, 0)
        return future

    def close(self) -> None:
        """Wait for the work in hand, unless it is stuck."""
        is_stuck = any(each.is_stuck for each in self._running.copy())
        self._threads.close(0 if is_stuck else STUCK_SECONDS + database.LOCK_WAIT_SECONDS)

    def _gather(self, loop: asyncio.AbstractEventLoop, seen: int, quiet_turns: int) -> None:
        """Wake the thread once jobs stop arriving: two threads that take turns at the interpreter both run slowly."""
        waiting = len(self._queue)
        if quiet_turns < _QUIET_TURNS and waiting < self._largest_group:
            loop.call_soon(self._gather, loop, waiting, quiet_turns + 1 if waiting == seen else 0)
            return
        self._gathering_on = None
        for _ in range(0, waiting, self._largest_group):
            self._threads.submit(self._serve)

    def _serve(self) -> None:
        with self._lock:
            taken = [self._queue.popleft() for _ in range(min(len(self._queue), self._largest_group))]
            if not (jobs := [each for each in taken if not each.future.cancelled()]):
                return
            self._is_busy = len(jobs) > 1
            self._running.add(group := _Group(jobs, threading.get_ident()))
        try:
            outcomes = self._transaction(lambda connection: self._run_each(connection, group))
        except BaseException as error:
            outcomes = [(None, as_exception(error))] * len(jobs)
        with self._lock:
            self._running.remove(group)
        if group.is_stuck:
            logs.info("call-unstuck", saved=not group.is_given_up and outcomes[0][1] is None)
        # The loop has closed if the process stopped meanwhile.
        with suppress(RuntimeError):
            jobs[0].future.get_loop().call_soon_threadsafe(_settle, jobs, outcomes)

    def _run_each(self, connection: Connection, group: _Group) -> list[_Outcome]:
        if len(group.jobs) == 1:
            return [(self._run(connection, group, group.jobs[0]), None)]
        outcomes: list[_Outcome] = []
        cursor = connection.connection.cursor()
        for job in group.jobs:
            cursor.execute("SAVEPOINT job")
            try:
                outcomes.append((self._run(connection, group, job), None))
            except BaseException as error:
                if group.is_given_up:
                    raise
                # Where the engine has given up the whole transaction, this fails too, and the group with it.
                cursor.execute("ROLLBACK TO SAVEPOINT job")
                is_engines = isinstance(error, self._engine.errors)
                outcomes.append((None, self._engine.failure(error) if is_engines else as_exception(error)))
            cursor.execute("RELEASE SAVEPOINT job")
        return outcomes

    def _run(self, connection: Connection, group: _Group, job: _Job) -> Any:
        group.since, group.current = time.monotonic(), job
        try:
            result = job.work(connection)
        finally:
            with self._lock:
                group.current = None
        if group.is_given_up:
            raise self._stuck()
        return result

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        now = time.monotonic()
        with self._lock:
            for group in self._running:
                if group.current and now - group.since > STUCK_SECONDS:
                    self._note_stuck(group, group.current, is_late=now - group.since > GIVE_UP_SECONDS)
            # Without this limit, a queue behind a store that is slow to fail would take as long as all its failures.
            is_stuck, too_old = self.is_stuck, now - database.LOCK_WAIT_SECONDS
            while self._queue and (is_stuck or self._queue[0].queued_at < too_old):
                _settle([self._queue.popleft()], [(None, self._stuck() if is_stuck else self._engine.too_slow())])
            if self._queue or self._running:
                loop.call_later(_WATCH_SECONDS, self._watch, loop)
            else:
                self._watching_on = None

    def _note_stuck(self, group: _Group, job: _Job, *, is_late: bool) -> None:
        if not group.is_stuck:
            group.is_stuck = True
            logs.error("call-stuck", action=job.action, at=logs.place_of_thread(group.thread))
        # The others of its group cannot commit without it, and must not commit after they were told that they failed.
        if is_late or self.is_hurried or len(group.jobs) > 1:
            group.is_given_up = True
            _settle(group.jobs, [(None, self._stuck())] * len(group.jobs))

    def _stuck(self) -> StoreError:
        return StoreError(self._engine.name, "call-stuck", "a call has not ended in time")


def _settle(jobs: Sequence[_Job], outcomes: Sequence[_Outcome]) -> None:
    for job, (result, failure) in zip(jobs, outcomes, strict=True):
        if job.future.done():
            continue
        if failure is None:
            job.future.set_result(result)
        else:
            job.future.set_exception(failure)
