"""What a handler is given."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection

from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Contract, Reads, Tool
from troth.server.callers import Caller
from troth.server.clock import timestamp
from troth.server.collection import Collection, key_of
from troth.server.paging import read_log_page, read_page
from troth.server.settings import Settings
from troth.server.storage.collections import Record, inside
from troth.server.storage.logs import Log
from troth.server.writing import Write, planned_writes


class Wait(NamedTuple):
    is_over: bool
    """The time is up, so the handler has to answer."""
    others: list[str]
    """Who else was waiting in the same parent when the call began."""


def _as_read(reads: Reads, value: JsonObject) -> JsonObject:
    moved = [(read, found) for written, read in reads.fields for _, found in written.find(value)]
    for written, _ in reads.fields:
        value = written.without(value)
    for read, found in moved:
        value = read.put(value, found)
    return value


class Call:
    """One validated call, inside its transaction. docs/handlers.md lists the attributes that are public."""

    def __init__(
        self,
        contract: Contract,
        tool: Tool,
        arguments: JsonObject,
        caller: Caller,
        connection: Connection,
        settings: Settings,
        page_bytes: int = 0,
    ) -> None:
        self.contract, self.tool, self.caller, self.connection = contract, tool, caller, connection
        self.arguments = arguments
        """As the caller spelled them. Store these, not a model's version of them."""
        self.canonical_arguments: str | None = None
        self.now = timestamp()
        self.settings, self._page_bytes = settings, page_bytes
        self.wait = Wait(True, [])
        self._collections: dict[tuple[str, Json], Collection] = {}

    def collection(self, name: str | None = None, parent: Json = None) -> Collection:
        """By default, the one that the tool declares that it writes or reads, or else the contract's only one.

        Ids that callers choose are unique within their parent, so each parent has a collection of its own.
        """
        name = name or self._own_collection()
        if parent is None and name in self.tool.parents and not self.contract.collections[name].marker:
            parent = self.parent_id(name)
        if (found := self._collections.get((name, parent))) is None:
            found = self._collections[name, parent] = Collection(self.connection, self.contract, name, parent)
        return found

    def log(self, name: str | None = None, parent: Json = None) -> Log:
        name = name or self._own_collection()
        parent = self.parent_id(name) if parent is None else parent
        return Log(self.connection, self.contract.name, inside(name, key_of(parent)))

    def parent_id(self, name: str | None = None) -> Json:
        """The parent that the arguments name for a collection, or None."""
        field = self.tool.parents.get(name or self._own_collection())
        return field.get(self.arguments) if field else None

    def _own_collection(self) -> str:
        if use := self.tool.writes or self.tool.clears or next(iter(self.tool.reads), None):
            return use.collection.name
        (name,) = self.contract.collections
        return name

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

    def page(self, view: Callable[[Record], JsonObject] | None = None, *, tag: str | None = None) -> JsonObject:
        """The declared fields of a read's result, with each record of the page shown through `view`."""
        reads = self.tool.reads[0]
        collection = self.collection(reads.collection.name)

        def shown(record: Record) -> JsonObject:
            item = view(record) if view else reads.value.put({}, _as_read(reads, record.value))
            return reads.item_revision.put(item, collection.shown(record.revision)) if reads.item_revision else item

        if reads.collection.is_log:
            return read_log_page(self.contract, self.tool, self.arguments, self.log(reads.collection.name), shown, tag)
        return read_page(self.contract, self.tool, self.arguments, collection, shown, self._page_bytes)

    def save(self) -> None:
        for collection in self._collections.values():
            collection.save()

    def undo(self, connection: Connection) -> None:
        for collection in self._collections.values():
            collection.undo(connection)
