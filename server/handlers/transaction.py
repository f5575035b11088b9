"""One transaction, as the collections and logs that are open in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection

from troth.server.handlers.catalog import Shape, Space, plain_shape
from troth.server.handlers.collection import Collection
from troth.server.handlers.effects import Effects
from troth.server.handlers.log import Log
from troth.server.storage.collections import Address, inside


@dataclass(frozen=True)
class Setting:
    """What a process serves, and what its operator allows."""

    spaces: Mapping[str, Space]
    allow_read: Sequence[Path] = ()


@dataclass(eq=False)
class Transaction:
    connection: Connection
    setting: Setting
    may_write: bool
    effects: Effects = field(default_factory=Effects)
    collections: dict[Address, Collection] = field(default_factory=dict)

    def collection(self, contract: str, name: str, parent: str | None = None) -> Collection:
        address = contract, inside(name, parent)
        if (found := self.collections.get(address)) is None:
            self.effects.read.add(address)
            shape = self._shape(contract, name)
            found = self.collections[address] = Collection(self.connection, contract, shape, parent, self.effects)
        return found

    def log(self, contract: str, name: str, parent: str | None = None) -> Log:
        self.effects.read.add(address := (contract, inside(name, parent)))
        return Log(self.connection, address, self.effects, may_write=self.may_write)

    def _shape(self, contract: str, name: str) -> Shape:
        space = self.setting.spaces.get(contract)
        return (space and space.shapes.get(name)) or plain_shape(name)
