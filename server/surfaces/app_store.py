"""The store as an app's commands see it. Servers may be using it meanwhile."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from troth.contract import Contract, load
from troth.server.handlers.app import App
from troth.server.handlers.catalog import Space
from troth.server.handlers.data import Data
from troth.server.handlers.saving import save
from troth.server.handlers.transaction import Setting, Transaction
from troth.server.storage.store import Store

T = TypeVar("T")


def contract_of(app: App) -> Contract:
    return load(app.folder if (app.folder / "contract.json").is_file() else app.contract_name)


class AppStore:
    def __init__(self, store: Store, contract: Contract, app: App) -> None:
        self._store, self.contract = store, contract
        self._setting = Setting({contract.name: Space(contract, [app])})

    def read(self, work: Callable[[Data], T]) -> T:
        return self._store.run(lambda connection: work(self._data(connection, may_write=False)), write=False)

    def write(self, work: Callable[[Data], T]) -> T:
        """One transaction. The contract's schemas and rules are not applied, and no audit row is saved."""

        def saving(connection: Connection) -> T:
            result = work(data := self._data(connection, may_write=True))
            save(data.transaction)
            return result

        return self._store.run(saving, write=True)

    def _data(self, connection: Connection, *, may_write: bool) -> Data:
        return Data(Transaction(connection, self._setting, may_write), self.contract.name)
