"""The waits of one process: their tasks, their turns, and one renewal for all their leases."""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

from troth.server.failures import StoreError
from troth.server.handlers.leases import RENEW_SECONDS
from troth.server.handlers.server import Outcome
from troth.server.handlers.transaction import Transaction
from troth.server.pipeline.transactions import Transactions
from troth.server.pipeline.waiting import CallerGone, Waiting


class Waits:
    """Each runs in a task of its own, which a cancellation cannot cut in mid-commit."""

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self._current: dict[asyncio.Task[None], Waiting] = {}
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._renewing: asyncio.Task[None] | None = None
        self._is_stopping = False

    async def result(self, wait: Waiting) -> Outcome:
        channel = wait.channel
        if self._is_stopping:
            wait.expire()
        turn = self._turns.setdefault(wait.identity, asyncio.Lock())
        self._current[task := asyncio.create_task(wait.run(self._transactions, turn))] = wait
        task.add_done_callback(self._current.pop)
        if self._renewing is None or self._renewing.done():
            self._renewing = asyncio.create_task(self._renew_leases())
        gone = asyncio.ensure_future(channel.hangup()) if channel.hangup else asyncio.Future[None]()
        try:
            await asyncio.wait((wait.answer, gone), return_when=asyncio.FIRST_COMPLETED)
            if gone.done():
                raise CallerGone
            result = wait.answer.result()
        except BaseException:
            wait.settle(False)
            raise
        finally:
            gone.cancel()
        if channel.on_reply:
            channel.on_reply(wait.settle)
        else:
            wait.settle(True)
        return result

    def stop(self) -> None:
        """End every wait now, as its time-out would."""
        self._is_stopping = True
        for each in self._current.values():
            each.expire()

    async def close(self) -> None:
        self.stop()
        await asyncio.gather(*self._current, return_exceptions=True)
        if self._renewing:
            self._renewing.cancel()

    async def _renew_leases(self) -> None:
        await asyncio.sleep(RENEW_SECONDS)
        while self._current:
            # A lease only tells others who is waiting, so a wait goes on without it.
            with suppress(StoreError):
                await self._renew(list(self._current.values()))
            await asyncio.sleep(RENEW_SECONDS)

    async def _renew(self, waits: list[Waiting]) -> None:
        def renew(transaction: Transaction) -> None:
            for each in waits:
                each.renew_lease(transaction)

        await self._transactions.write(renew, "(leases)")
