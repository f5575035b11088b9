"""What is known of the collections that are stored under each contract's name."""

from collections.abc import Iterable
from functools import cache

from troth.contract.documents.paths import Field
from troth.contract.documents.schema import schema_at
from troth.contract.documents.values import Json, path_text
from troth.contract.format.manifest import Contract
from troth.server.failures import SetupError
from troth.server.handlers.app import App
from troth.server.handlers.queries import Definition, Index
from troth.server.storage.collections import Record

SERVER_STATE = "workspace"
"""The name under which the server stores its own state: approvals, withheld scopes and cancellations."""

WAITERS = "waiters"
"""The name under which a contract's waits keep their leases."""
SEEN = "/seen/"
"""Before a log's name, the name under which its waits keep their places. The slashes keep it from anyone's own."""

_PLAIN_ID = Field("$.id")


def key_of(item_id: Json) -> str | None:
    """The text under which an id is stored, if it is one. Whole numbers are padded, so that they sort by value."""
    return item_id if isinstance(item_id, str) else f"{item_id:020}" if type(item_id) is int else None


class Shape:
    """One collection, in whichever parent. One that its contract does not declare has its ids at `$.id`."""

    def __init__(self, name: str, contract: Contract | None = None, own: Index | None = None) -> None:
        self.name, self.declared = name, contract.collections.get(name) if contract else None
        self.id = self.declared.id if self.declared else _PLAIN_ID
        self.spans_parents = bool(self.declared and self.declared.parent and self.declared.marker)
        """Ids that the server makes are unique among all parents, so such items are stored together."""
        self.parent_field: Field | None = None
        """Where the items that a tool creates hold their parent's id, if they do."""
        self._parent_name: Field | None = None
        tools = contract.tools.values() if contract else ()
        for tool in tools:
            if (writes := tool.writes) and writes.collection is self.declared and writes.creates and writes.parent:
                item, parent = writes.items.field.location + writes.value.location, writes.parent.location
                if not writes.items.many and parent[: len(item)] == item:
                    self.parent_field = self._parent_name = Field(path_text(parent[len(item) :]))
                elif parent != self.id.location and schema_at(tool.item_schema, writes.value.location + parent) is None:
                    # No caller can give an item this field, so one that has it got it from its handler.
                    self._parent_name = writes.parent
        reads = [each for tool in tools for each in tool.reads if each.collection is self.declared]
        filters = [path_text(each.field.location) for read in reads for each in read.filters]
        searches = [[each.text for each in read.search.fields] for read in reads if read.search]
        has_parents = self.spans_parents and not (self.declared and self.declared.is_log)
        self.definition = Definition(name, filters, searches, self.parent_of if has_parents else None, own or Index())

    def why_not_stored(self, parent: str | None) -> str | None:
        """Why no read would find an item that is put here."""
        if self.declared and self.declared.is_log:
            return f"{self.name} is a log, so use log() and append()"
        if self.declared and self.declared.parent and not self.spans_parents and parent is None:
            return f"the items of {self.name} live inside a parent, so give collection() its id"
        return None

    def parent_of(self, record: Record) -> str | None:
        """A store of layout 0003 has an item's parent only where its handler kept it, by the argument's name."""
        if record.parent is not None or not self._parent_name:
            return record.parent
        places = map(self._parent_name.get, (record.value, record.extra))
        return next((key for key in map(key_of, places) if key is not None), None)


class Space:
    """The collections of one contract: those that it declares, and its apps' own."""

    def __init__(self, contract: Contract, apps: Iterable[App] = ()) -> None:
        self.contract, self.apps = contract, list(apps)
        names = [*contract.collections, *(name for app in self.apps for name in (*app.collections, *app.places))]
        if WAITERS in names and any(tool.waits for tool in contract.tools.values()):
            raise SetupError(f"The waits of {contract.name} are kept under the name {WAITERS}. Give yours another.")
        indexes = {name: index for app in self.apps for name, index in app.indexes.items()}
        if unknown := indexes.keys() - {*names}:
            raise SetupError(f"{contract.name} has an Index of {min(unknown)}, which is none of its collections.")
        try:
            self.shapes = {name: Shape(name, contract, indexes.get(name)) for name in names}
        except ValueError as error:
            raise SetupError(f"In an Index of {contract.name}, {error}.") from None

    def holds_places(self, name: str) -> bool:
        """Whether the collection says how far each waiter has got."""
        return name.startswith(SEEN) or any(name in app.places for app in self.apps)


@cache
def plain_shape(name: str) -> Shape:
    return Shape(name)
