"""What a handler is given."""

from collections.abc import Callable
from functools import cached_property

from sqlalchemy import Connection

from troth.contract.manifest import Contract, Tool
from troth.contract.values import Json, JsonObject
from troth.server.callers import Caller
from troth.server.clock import timestamp
from troth.server.collection import Collection
from troth.server.paging import read_page
from troth.server.storage.collections import Record
from troth.server.writing import Write, planned_writes


class Call:
    """One validated call, inside its transaction. docs/handlers.md lists the attributes that are public."""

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
        """By default, the one that the tool declares that it writes or reads, or else the contract's only one."""
        if not (name or self.tool.writes or self.tool.reads):
            (name,) = self.contract.collections
        name = name or (self.tool.writes or self.tool.reads[0]).collection.name
        if name not in self._collections:
            self._collections[name] = Collection(self.connection, self.contract, name)
        return self._collections[name]

    @cached_property
    def writes(self) -> list[Write]:
        """Planned once, when the pipeline checks them, and so against the store as the handler finds it."""
        return list(planned_writes(self.tool, self.arguments, self.collection())) if self.tool.writes else []

    @property
    def items(self) -> list[JsonObject]:
        """Each written item, whole, as it is to be stored; for a delete, as it was. Skipped ones are left out."""
        return [(each.before or {}) if each.after is None else each.after for each in self.writes if each.fits]

    @property
    def revision(self) -> Json:
        """The revision that this write produces: an integer, or text where it is opaque."""
        return self.collection().shown(self.collection().revision + 1)

    def page(self, view: Callable[[Record], JsonObject] | None = None) -> JsonObject:
        """The declared fields of a read's result, with each record of the page shown through `view`."""
        reads = self.tool.reads[0]
        collection = self.collection(reads.collection.name)

        def shown(record: Record) -> JsonObject:
            item = view(record) if view else reads.value.put({}, record.value)
            return reads.item_revision.put(item, collection.shown(record.revision)) if reads.item_revision else item

        return read_page(self.contract, self.tool, self.arguments, collection, shown, self._page_bytes)

    def save(self) -> None:
        for collection in self._collections.values():
            collection.save()
