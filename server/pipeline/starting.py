"""Make a store ready for a contract: its apps' first items, and its indexes."""

from sqlalchemy import Connection

from troth.server import logs
from troth.server.failures import SetupError, StoreError
from troth.server.handlers.catalog import Space
from troth.server.handlers.data import Data
from troth.server.handlers.saving import save
from troth.server.handlers.transaction import Transaction
from troth.server.pipeline.transactions import Transactions
from troth.server.storage.collections import was_written


def prepare(transactions: Transactions, space: Space) -> None:
    name, store = space.contract.name, transactions.store
    makers = [each.first_items for each in space.apps if each.first_items]

    def add_first_items(connection: Connection) -> None:
        # Another process may have got here first.
        if not was_written(connection, name):
            transaction = Transaction(connection, transactions.setting, True)
            for make in makers:
                make(Data(transaction, name))
            save(transaction)

    try:
        if makers and not store.run(lambda connection: was_written(connection, name), write=False):
            store.run(add_first_items, write=True)
        for shape in space.shapes.values():
            if shape.definition:
                transactions.upkeep.build_now((name, shape.name), shape.definition)
    except (StoreError, SetupError):
        raise
    except (Exception, SystemExit) as error:
        origin = logs.origin_of(error)
        raise SetupError(f"{origin['at']}: {origin['error']}: {error}.") from None
