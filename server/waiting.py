"""The effect `wait`: try the handler after each commit, and hold no transaction in between."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Tool
from troth.server.call import Call, Wait
from troth.server.changes import Changes
from troth.server.collection import Collection
from troth.server.failures import NotYet, StoreError
from troth.server.storage import database
from troth.server.storage.store import Store
from troth.server.waiters import RENEW_SECONDS, WAITERS, Lease, waiting

_USUAL_SECONDS = 30
_RETRY_SECONDS = 0.5

Hangup = Callable[[], Awaitable[None]]
"""Returns when the caller has gone."""


class Line(NamedTuple):
    """What a surface can tell of a caller that waits."""

    hangup: Hangup | None = None
    on_reply: Callable[[Callable[[bool], None]], None] | None = None
    """Takes a function, and later tells it whether the reply went out."""
    is_cancelled: Callable[[Connection], bool] | None = None
    """Whether another process has been told to cancel it."""


class CallerGone(Exception):
    """The caller hung up or cancelled while it waited."""


@asynccontextmanager
async def _taking(turn: asyncio.Lock, store: Store) -> AsyncIterator[None]:
    """A turn is long only while its wait cannot reach the store."""
    try:
        async with asyncio.timeout(2 * database.LOCK_WAIT_SECONDS):
            await turn.acquire()
    except TimeoutError:
        raise store.too_slow() from None
    try:
        yield
    finally:
        turn.release()


class Waiting:
    """One call. `attempt` runs the handler, and `commit` saves what it did."""

    def __init__(
        self,
        tool: Tool,
        arguments: JsonObject,
        line: Line,
        call_on: Callable[[Connection], Call],
        attempt: Callable[[Call], JsonObject],
        commit: Callable[[Call], None],
    ) -> None:
        assert tool.waits
        seconds = tool.waits.seconds.get(arguments)
        if seconds is None:
            seconds = tool.argument_schema(tool.waits.seconds).get("default", _USUAL_SECONDS)
        self._deadline, self.name = time.monotonic() + seconds, str(tool.waits.waiter.get(arguments))
        self.line, self._call_on, self._attempt, self._commit = line, call_on, attempt, commit
        self._lease, self._renew_at = Lease(self.name), 0.0
        self._others: list[str] | None = None
        self._taken: Call | None = None
        self._waiters: Collection | None = None
        self._delivered: asyncio.Future[bool] = asyncio.Future()
        self.answer: asyncio.Future[JsonObject] = asyncio.Future()
        self.is_abandoned = self._is_stopping = False

    def expire(self) -> None:
        self._deadline, self._is_stopping = 0, True

    def settle(self, is_delivered: bool) -> None:
        """Say whether the caller got its answer. Only the first word counts."""
        if not self._delivered.done():
            self.is_abandoned = not is_delivered
            self._delivered.set_result(is_delivered)

    async def run(self, store: Store, changes: Changes, turn: asyncio.Lock) -> None:
        """Give the answer, and see it delivered or put back. Until then, its waiter's other waits take nothing."""
        try:
            with changes.watching() as committed:
                while not self.is_abandoned:
                    committed.clear()
                    is_due = time.monotonic() >= min(self._deadline, self._renew_at)
                    # Most commits are about something else, and looking takes no lock.
                    if is_due or await store.read(self._has_result):
                        async with _taking(turn, store):
                            if await self._answered(store, changes):
                                return
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(self._deadline, self._renew_at) - time.monotonic()):
                            await committed.wait()
        except Exception as error:
            self._fail(error)
        with suppress(StoreError):
            await store.write(self._leave)
        changes.notify()

    def _fail(self, error: Exception) -> None:
        if not (self.is_abandoned or self.answer.done()):
            self.answer.set_exception(error)

    async def _answered(self, store: Store, changes: Changes) -> bool:
        try:
            result = await store.write(self._take_or_stay)
        except StoreError as error:
            if not self._taken:
                raise
            # The commit may have gone through all the same, and a wait has no receipt to give its result again.
            self._fail(error)
        else:
            changes.notify()
            if result is None:
                return False
            self.answer.set_result(result)
            if await self._delivered:
                return True
        await self._put_back(store)
        changes.notify()
        return True

    async def _put_back(self, store: Store) -> None:
        while self._taken:
            try:
                await store.write(self._taken.undo)
                self._taken = None
            except StoreError:
                if self._is_stopping:
                    return
                await asyncio.sleep(_RETRY_SECONDS)

    def _leave(self, connection: Connection) -> None:
        if self._waiters:
            self._lease.end(self._waiters.on(connection))

    def _prepared(self, connection: Connection) -> Call:
        if self.line.is_cancelled and self.line.is_cancelled(connection):
            raise CallerGone
        call = self._call_on(connection)
        self._waiters = call.collection(WAITERS, call.parent_id()).on(connection)
        if self._others is None:
            self._others = [each for each in waiting(self._waiters) if each != self.name]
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
        self._taken = call
        return result


class Waits:
    """The waits of one process. Each runs in a task of its own, which a cancellation cannot cut in mid-commit."""

    def __init__(self, store: Store, changes: Changes) -> None:
        self._store, self._changes = store, changes
        self._current: dict[asyncio.Task[None], Waiting] = {}
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._is_stopping = False

    async def result(self, wait: Waiting) -> JsonObject:
        line = wait.line
        if self._is_stopping:
            wait.expire()
        turn = self._turns.setdefault(wait.name, asyncio.Lock())
        self._current[task := asyncio.create_task(wait.run(self._store, self._changes, turn))] = wait
        task.add_done_callback(self._current.pop)
        gone = asyncio.ensure_future(line.hangup()) if line.hangup else asyncio.Future[None]()
        try:
            await asyncio.wait((wait.answer, gone), return_when=asyncio.FIRST_COMPLETED)
            if gone.done():
                raise CallerGone
            result = wait.answer.result()
        except BaseException:
            wait.settle(False)
            self._changes.notify()
            raise
        finally:
            gone.cancel()
        if line.on_reply:
            line.on_reply(wait.settle)
        else:
            wait.settle(True)
        return result

    def stop(self) -> None:
        """End every wait now, as its time-out would."""
        self._is_stopping = True
        for each in self._current.values():
            each.expire()
        self._changes.notify()

    async def close(self) -> None:
        self.stop()
        await asyncio.gather(*self._current, return_exceptions=True)
