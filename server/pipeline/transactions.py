"""Run an app's work in a transaction, and set off what follows from it."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from troth.server.handlers.effects import Effects
from troth.server.handlers.saving import save
from troth.server.handlers.transaction import Setting, Transaction
from troth.server.pipeline.changes import Changes
from troth.server.pipeline.upkeep import Upkeep
from troth.server.storage.collections import Address, revisions_of
from troth.server.storage.store import Store

T = TypeVar("T")


class Transactions:
    def __init__(self, store: Store, setting: Setting) -> None:
        self.store, self.setting = store, setting
        self.changes, self.upkeep = Changes(store), Upkeep(store)

    async def read(self, work: Callable[[Transaction], T], action: str = "") -> T:
        effects = Effects()
        result = await self.store.read(lambda each: work(Transaction(each, self.setting, False, effects)), action)
        if effects.unindexed:
            self.upkeep.note(effects)
        return result

    async def write(self, work: Callable[[Transaction], T], action: str = "") -> T:
        """What `work` leaves unsaved is saved after it."""
        effects = Effects()

        def saving(connection: Connection) -> T:
            result = work(transaction := Transaction(connection, self.setting, True, effects))
            save(transaction)
            return result

        result = await self.store.write(saving, action)
        self.changes.written(effects.written)
        self.upkeep.note(effects)
        return result

    async def until(self, condition: Callable[[Transaction], object]) -> None:
        def look(transaction: Transaction) -> dict[Address, int] | None:
            return None if condition(transaction) else revisions_read(transaction)

        with self.changes.watching() as watch:
            while (seen := await self.read(look)) is not None:
                self.changes.expect(watch, seen)
                await watch.woken.wait()
                watch.woken.clear()


def revisions_read(transaction: Transaction) -> dict[Address, int]:
    return revisions_of(transaction.connection, transaction.effects.read)
