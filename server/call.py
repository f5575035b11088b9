"""What a handler is given."""

from collections.abc import Callable

from sqlalchemy import Connection

from troth.contract.manifest import Contract, Tool
from troth.contract.values import JsonObject
from troth.server.callers import Caller
from troth.server.clock import timestamp
from troth.server.collection import Collection
from troth.server.paging import read_page
from troth.server.storage.collections import Record


class Call:
    """One validated call, inside its transaction."""

    def __init__(
        self,
        contract: Contract,
        tool: Tool,
        arguments: JsonObject,
        caller: Caller,
        connection: Connection,
        page_bytes: int = 0,
    ) -> None:
        self.contract, self.tool, self.caller, self.connection = contract, tool, caller, connection
        self.arguments = arguments
        """As the caller spelled them. Store these, not a model's version of them."""
        self.now = timestamp()
        self._page_bytes = page_bytes
        self._collections: dict[str, Collection] = {}

    def collection(self, name: str | None = None) -> Collection:
        """By default, the one that the tool declares that it writes or reads."""
        name = name or (self.tool.writes or self.tool.reads[0]).collection.name
        if name not in self._collections:
            self._collections[name] = Collection(self.connection, self.contract, name)
        return self._collections[name]

    @property
    def items(self) -> list[JsonObject]:
        """The written items among the arguments."""
        return self.tool.writes.items.get(self.arguments) if self.tool.writes else []

    @property
    def revision(self) -> int:
        """The revision that this write produces."""
        return self.collection().revision + 1

    def page(self, view: Callable[[Record], JsonObject] = lambda record: record.value) -> JsonObject:
        """The declared fields of a read's result, with each record of the page shown through `view`."""
        return read_page(self.contract, self.tool, self.arguments, self.collection().stored, view, self._page_bytes)

    def save(self) -> None:
        for collection in self._collections.values():
            collection.save()
