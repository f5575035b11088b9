"""The store as an app's commands see it. Servers may be using it meanwhile."""

import time
from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from troth.contract import Contract, load
from troth.server.handlers.app import App
from troth.server.handlers.catalog import Space
from troth.server.handlers.data import Data
from troth.server.handlers.effects import Effects
from troth.server.handlers.saving import save
from troth.server.handlers.transaction import Setting, Transaction
from troth.server.storage.database import PAUSE_SECONDS
from troth.server.storage.logs import delete_cleared_entries, has_cleared_entries
from troth.server.storage.store import Store

T = TypeVar("T")


def contract_of(app: App) -> Contract:
    return load(app.folder if (app.folder / "contract.json").is_file() else app.contract_name)


class AppStore:
    def __init__(self, store: Store, contract: Contract, app: App) -> None:
        self._store, self.contract = store, contract
        self._setting = Setting({contract.name: Space(contract, [app])})

    def read(self, work: Callable[[Data], T]) -> T:
        return self._store.run(lambda connection: work(self._data(connection, False, Effects())), write=False)

    def write(self, work: Callable[[Data], T]) -> T:
        """One transaction. The contract's schemas and rules are not applied, and no audit row is saved."""

        effects = Effects()

        def saving(connection: Connection) -> T:
            result = work(data := self._data(connection, True, effects))
            save(data.transaction)
            return result

        result = self._store.run(saving, write=True)
        while effects.has_cleared and self._store.run(has_cleared_entries, write=False):
            self._store.run(delete_cleared_entries, write=True)
            time.sleep(PAUSE_SECONDS)
        return result

    def _data(self, connection: Connection, may_write: bool, effects: Effects) -> Data:
        return Data(Transaction(connection, self._setting, may_write, effects), self.contract.name)
