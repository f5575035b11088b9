"""An app's part of the store, inside one transaction."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from troth.contract.documents.values import Json
from troth.contract.format.manifest import Contract
from troth.server.clock import timestamp
from troth.server.failures import Mistake
from troth.server.handlers import waiters
from troth.server.handlers.catalog import WAITERS, key_of
from troth.server.handlers.collection import Collection
from troth.server.handlers.controls import Controls
from troth.server.handlers.log import Log
from troth.server.handlers.transaction import Transaction
from troth.server.storage.collections import was_written


class Data:
    """docs/apps.md lists the attributes that are public."""

    def __init__(self, transaction: Transaction, contract: str) -> None:
        self.transaction, self._space = transaction, transaction.setting.spaces[contract]
        self.contract: Contract = self._space.contract

    @cached_property
    def now(self) -> str:
        return timestamp()

    @property
    def allow_read(self) -> Sequence[Path]:
        """The folders whose files may be read on a caller's word."""
        return self.transaction.setting.allow_read

    @property
    def page_paths(self) -> list[str]:
        """Of the pages of every app that this process serves."""
        spaces = self.transaction.setting.spaces.values()
        return [page.path for space in spaces for app in space.apps for page in app.pages]

    @property
    def controls(self) -> Controls:
        return Controls(self.transaction)

    def collection(self, name: str, parent: Json = None) -> Collection:
        return self.transaction.collection(self.contract.name, self._known(name), _parent_key(parent))

    def log(self, name: str, parent: Json = None) -> Log:
        return self.transaction.log(self.contract.name, self._known(name), _parent_key(parent))

    def waiters(self, parent: Json = None) -> list[str]:
        """Who is waiting just now, in any process."""
        return waiters.waiting(self.transaction.collection(self.contract.name, WAITERS, _parent_key(parent)))

    def of(self, contract: str) -> "Data":
        """The data of another contract that is served, in the same transaction."""
        if contract not in self.transaction.setting.spaces:
            raise Mistake("of() takes the name of a contract that is served")
        return Data(self.transaction, contract)

    def _known(self, name: str) -> str:
        if name in self._space.shapes:
            return name
        # What handlers stored under a name of their own stays within their reach.
        if isinstance(name, str) and was_written(self.transaction.connection, self.contract.name, name):
            return name
        raise Mistake(
            f"{self.contract.name} has no such collection. It has {', '.join(self._space.shapes) or 'none'}; "
            "declare another in the contract, or in App(collections=...)"
        )


def _parent_key(parent: Json) -> str | None:
    if (key := key_of(parent)) is None and parent is not None:
        raise Mistake(f"a parent's id must be text or an integer, and this is of the type {type(parent).__name__}")
    return key
