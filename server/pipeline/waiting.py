"""One call with the effect `wait`. Its handler is tried when what it read changes, with no transaction in between."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from troth.contract.documents.values import JsonObject, canonical
from troth.contract.format.manifest import Tool
from troth.server.failures import Mistake, NotYet, StoreError
from troth.server.handlers.call import Call, Wait
from troth.server.handlers.catalog import WAITERS, key_of
from troth.server.handlers.collection import Change, Collection
from troth.server.handlers.saving import save
from troth.server.handlers.server import Outcome
from troth.server.handlers.transaction import Transaction
from troth.server.handlers.waiters import Lease, waiting
from troth.server.pipeline.changes import Watch
from troth.server.pipeline.transactions import Transactions, revisions_read
from troth.server.storage import database
from troth.server.storage.collections import Address

_USUAL_SECONDS = 30
_RETRY_SECONDS = 0.5

Hangup = Callable[[], Awaitable[None]]
"""Returns when the caller has gone."""


class WaitChannel(NamedTuple):
    """What a surface can tell of a caller that waits."""

    hangup: Hangup | None = None
    on_reply: Callable[[Callable[[bool], None]], None] | None = None
    """Takes a function, and later tells it whether the reply was written."""
    is_cancelled: Callable[[Transaction], bool] | None = None
    """Whether another process has been told to cancel it."""


class CallerGone(Exception):
    """The caller hung up or cancelled while it waited."""


class Waiting:
    """`attempt` runs the handler, and `record` saves the call's audit row."""

    def __init__(
        self,
        tool: Tool,
        arguments: JsonObject,
        channel: WaitChannel,
        call_in: Callable[[Transaction], Call],
        attempt: Callable[[Call], Outcome],
        record: Callable[[Call], None],
    ) -> None:
        assert tool.waits
        seconds = tool.waits.seconds.get(arguments)
        if seconds is None:
            seconds = tool.argument_schema(tool.waits.seconds).get("default", _USUAL_SECONDS)
        self._deadline, self._name = time.monotonic() + seconds, str(tool.waits.waiter.get(arguments))
        self.identity = canonical([self._name, {name: each.get(arguments) for name, each in tool.parents.items()}])
        """Waits that share it take turns."""
        self.channel, self._call_in, self._attempt, self._record = channel, call_in, attempt, record
        self._action, self._lease = tool.name, Lease(self._name)
        self._place: tuple[str, str | None] = ("", None)
        self._has_lease = self._is_abandoned = self._is_stopping = False
        self._others: Sequence[str] | None = None
        self._seen: dict[Address, int] = {}
        self._taken: list[tuple[Collection, list[Change]]] | None = None
        self._watch = Watch()
        self._delivered: asyncio.Future[bool] = asyncio.Future()
        self.answer: asyncio.Future[Outcome] = asyncio.Future()

    def expire(self) -> None:
        self._deadline, self._is_stopping = 0, True
        self._watch.woken.set()

    def settle(self, is_delivered: bool) -> None:
        """Say whether the caller got its answer. Only the first word counts."""
        if not self._delivered.done():
            self._is_abandoned = not is_delivered
            self._delivered.set_result(is_delivered)
            self._watch.woken.set()

    def renew_lease(self, transaction: Transaction) -> None:
        if self._has_lease:
            self._lease.renew(self._waiters(transaction))

    async def run(self, transactions: Transactions, turn: asyncio.Lock) -> None:
        """Give the answer, and see it delivered or put back. Until then, its waiter's other waits take nothing."""
        try:
            with transactions.changes.watching() as self._watch:
                while not self._is_abandoned:
                    self._watch.woken.clear()
                    is_due = not self._has_lease or time.monotonic() >= self._deadline
                    # What changed may be of no use to it, and looking takes no lock.
                    if is_due or await transactions.read(self._has_result, self._action):
                        async with _taking(turn, transactions):
                            if await self._answered(transactions):
                                return
                    transactions.changes.expect(self._watch, self._seen)
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._deadline - time.monotonic()):
                            await self._watch.woken.wait()
        except Exception as error:
            self._fail(error)
        if self._has_lease:
            with suppress(StoreError):
                await transactions.write(self._leave, self._action)

    def _fail(self, error: Exception) -> None:
        if not (self._is_abandoned or self.answer.done()):
            self.answer.set_exception(error)

    async def _answered(self, transactions: Transactions) -> bool:
        try:
            result = await transactions.write(self._take_or_stay, self._action)
        except StoreError as error:
            if self._taken is None:
                raise
            # The commit may have gone through all the same, and a wait has no receipt to give its result again.
            self._fail(error)
        else:
            if result is None:
                return False
            self.answer.set_result(result)
            if await self._delivered:
                return True
        while self._taken:
            try:
                await transactions.write(self._put_back, self._action)
                break
            except StoreError:
                if self._is_stopping:
                    break
                await asyncio.sleep(_RETRY_SECONDS)
        return True

    def _put_back(self, transaction: Transaction) -> None:
        for earlier, changes in self._taken or ():
            collection = transaction.collection(earlier.contract, earlier.shape.name, earlier.inside)
            space = transaction.setting.spaces.get(earlier.contract)
            is_place = space and space.holds_places(earlier.shape.name)
            for old, new in changes:
                if not (record := old or new):
                    continue
                key = record.id
                # A later write to an item stands. A waiter's own place goes back, though it then gets some twice.
                if not is_place and collection.get(key) != new:
                    continue
                if old:
                    collection.put(old.value, extra=old.extra, parent=old.parent)
                else:
                    collection.delete(key)

    def _waiters(self, transaction: Transaction) -> Collection:
        return transaction.collection(self._place[0], WAITERS, self._place[1])

    def _leave(self, transaction: Transaction) -> None:
        self._has_lease = False
        self._lease.end(self._waiters(transaction))

    def _tried(self, transaction: Transaction) -> tuple[Call, Outcome] | None:
        """Nothing that it changes is saved yet. Without a result, it notes what the handler read."""
        if self.channel.is_cancelled and self.channel.is_cancelled(transaction):
            raise CallerGone
        call = self._call_in(transaction)
        self._place = call.contract.name, key_of(call.parent_id())
        if self._others is None:
            # Apart, so that the leases are not among what the handler read.
            leases = self._waiters(Transaction(transaction.connection, transaction.setting, False))
            self._others = [each for each in waiting(leases) if each != self._name]
        call.wait = Wait(time.monotonic() >= self._deadline, self._others)
        try:
            return call, self._attempt(call)
        except NotYet as error:
            if call.wait.is_over:
                mistake = Mistake("it raised NotYet though call.wait.is_over; then it has to answer")
                raise mistake.with_traceback(error.__traceback__) from None
        self._seen = revisions_read(transaction)
        return None

    def _has_result(self, transaction: Transaction) -> bool:
        return self._tried(transaction) is not None

    def _take_or_stay(self, transaction: Transaction) -> Outcome | None:
        if self._is_abandoned:
            return None
        # A log is written at once, and so could neither be dropped after NotYet nor put back.
        trial = Transaction(transaction.connection, transaction.setting, False, transaction.effects)
        if (tried := self._tried(trial)) is None:
            self._lease.begin(self._waiters(transaction))
            self._has_lease = True
            return None
        call, outcome = tried
        taken = [(trial.collections[address], changes) for address, changes in save(trial).items()]
        for collection, changes in taken:
            if any(old and not new for old, new in changes) and call.contract.children(collection.shape.name):
                raise Mistake("a wait cannot delete a parent, since its children could not be put back")
        self._leave(transaction)
        self._record(call)
        self._taken = taken
        return outcome


@asynccontextmanager
async def _taking(turn: asyncio.Lock, transactions: Transactions) -> AsyncIterator[None]:
    """A turn is long only while its wait cannot reach the store, or its reply is held up."""
    try:
        async with asyncio.timeout(2 * database.LOCK_WAIT_SECONDS):
            await turn.acquire()
    except TimeoutError:
        raise transactions.store.database.too_slow() from None
    try:
        yield
    finally:
        turn.release()
