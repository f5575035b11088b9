"""The effect `wait`: try the handler after each commit, and hold no transaction in between."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from troth.contract.manifest import Tool
from troth.contract.values import JsonObject
from troth.server.call import Call, Wait
from troth.server.changes import Changes
from troth.server.collection import Collection
from troth.server.failures import NotYet
from troth.server.storage.store import Busy, Store
from troth.server.waiters import RENEW_SECONDS, WAITERS, Lease, waiting

T = TypeVar("T")

_USUAL_SECONDS = 30

Hangup = Callable[[], Awaitable[None]]
"""Returns when the caller has gone."""


class CallerGone(Exception):
    """The caller hung up while it waited."""


class Waiting:
    """One call. `attempt` runs the handler, and `commit` saves what it did."""

    def __init__(
        self,
        tool: Tool,
        arguments: JsonObject,
        call_on: Callable[[Connection], Call],
        attempt: Callable[[Call], JsonObject],
        commit: Callable[[Call], None],
    ) -> None:
        assert tool.waits
        seconds = tool.waits.seconds.get(arguments)
        if seconds is None:
            seconds = tool.argument_schema(tool.waits.seconds).get("default", _USUAL_SECONDS)
        self._deadline, self._name = time.monotonic() + seconds, str(tool.waits.waiter.get(arguments))
        self._call_on, self._attempt, self._commit = call_on, attempt, commit
        self._lease, self._renew_at = Lease(self._name), 0.0
        self._others: list[str] | None = None
        self._committed: Call | None = None
        self._waiters: Collection | None = None
        self.is_abandoned = False

    def expire(self) -> None:
        self._deadline = 0

    async def run(self, store: Store, changes: Changes) -> JsonObject | None:
        """None if it was abandoned first."""
        with changes.watching() as committed:
            while not self.is_abandoned:
                committed.clear()
                is_due = time.monotonic() >= min(self._deadline, self._renew_at)
                # Most commits are about something else, and looking takes no lock.
                if is_due or await store.read(self._has_result):
                    result = await store.write(self._take_or_stay)
                    changes.notify()
                    if result is not None:
                        return result
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(self._deadline, self._renew_at) - time.monotonic()):
                        await committed.wait()
        return None

    def withdraw(self, connection: Connection) -> None:
        """Leave the waiters, and put back whatever was taken for a reply that nobody will get."""
        if self._waiters:
            self._lease.end(self._waiters.on(connection))
        if self._committed:
            self._committed.undo(connection)

    def _prepared(self, connection: Connection) -> Call:
        call = self._call_on(connection)
        self._waiters = call.collection(WAITERS, call.parent_id()).on(connection)
        if self._others is None:
            self._others = [each for each in waiting(self._waiters) if each != self._name]
        call.wait = Wait(time.monotonic() >= self._deadline, self._others)
        return call

    def _has_result(self, connection: Connection) -> bool:
        try:
            self._attempt(self._prepared(connection))
        except NotYet:
            return False
        return True

    def _take_or_stay(self, connection: Connection) -> JsonObject | None:
        if self.is_abandoned:
            return None
        call = self._prepared(connection)
        assert self._waiters
        try:
            result = self._attempt(call)
        except NotYet:
            if call.wait.is_over:
                raise
            self._lease.renew(self._waiters)
            self._renew_at = time.monotonic() + RENEW_SECONDS
            return None
        self._lease.end(self._waiters)
        self._commit(call)
        self._committed = call
        return result


class Waits:
    """The waits of one process. Each runs in a task of its own, which a cancellation cannot cut in mid-commit."""

    def __init__(self, store: Store, changes: Changes) -> None:
        self._store, self._changes = store, changes
        self._current: set[Waiting] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._is_stopping = False

    async def result(self, wait: Waiting, hangup: Hangup | None) -> JsonObject:
        if self._is_stopping:
            wait.expire()
        self._current.add(wait)
        running = self._spawn(wait.run(self._store, self._changes))
        gone = asyncio.ensure_future(hangup()) if hangup else asyncio.Future[None]()
        try:
            await asyncio.wait((running, gone), return_when=asyncio.FIRST_COMPLETED)
            if gone.done() or (result := running.result()) is None:
                raise CallerGone
            return result
        except BaseException:
            wait.is_abandoned = True
            self._changes.notify()
            self._spawn(self._withdraw(wait, running))
            raise
        finally:
            gone.cancel()
            self._current.remove(wait)

    def stop(self) -> None:
        """End every wait now, as its time-out would."""
        self._is_stopping = True
        for each in self._current:
            each.expire()
        self._changes.notify()

    async def close(self) -> None:
        self.stop()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _withdraw(self, wait: Waiting, running: asyncio.Task[Any]) -> None:
        await asyncio.gather(running, return_exceptions=True)
        with suppress(DBAPIError, Busy):
            await self._store.write(wait.withdraw)
        self._changes.notify()

    def _spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task
