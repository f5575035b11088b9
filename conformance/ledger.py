"""What a run knows of one collection, and above all which items are its own."""

from dataclasses import dataclass, field
from itertools import islice

from troth.conformance.calls import Call
from troth.conformance.cases.roles import written_values
from troth.contract.documents.values import Json, JsonObject, compact
from troth.contract.format.manifest import Collection


@dataclass
class Ledger:
    collection: Collection
    prefix: str
    revision: int | None = None
    stored: dict[str, Json] = field(default_factory=dict)
    """The items that the run made and has not deleted: for each name, its id."""
    parents: dict[str, Json] = field(default_factory=dict)
    item_revisions: dict[str, Json] = field(default_factory=dict)
    acknowledged: int = 0
    first_write: Call | None = None
    population: list[JsonObject] = field(default_factory=list)
    _ids: dict[str, Json] = field(default_factory=dict)
    _names: dict[str, str] = field(default_factory=dict)
    _seen_marked: set[str] = field(default_factory=set)

    def id_of(self, name: str) -> Json:
        """None where the server makes ids, and has given none for this name."""
        return self._ids.get(name) if self.collection.marker else name

    def name_of(self, item_id: Json) -> str | None:
        """None for an id that is not this run's."""
        if self.collection.marker:
            return self._names.get(compact(item_id))
        return item_id if isinstance(item_id, str) and item_id.startswith(self.prefix) else None

    def recognise(self, value: Json) -> str | None:
        """The name of an item that was read, if it is this run's.

        A server's word that it gave an id to the run's item is not enough, since a faulty one may name someone
        else's. The item must once have been seen to carry the run's mark.
        """
        item_id, marker = self.collection.id.get(value), self.collection.marker
        name = self.name_of(item_id)
        if not marker or name in self._seen_marked:
            return name
        mark = marker.get(value)
        if not (isinstance(mark, str) and (self.prefix in mark or mark == name)):
            return None
        name = name or self._adopt(mark, item_id)
        self._seen_marked.add(name)
        return name

    def copies_of(self, name: str) -> int:
        """How many items have been seen that the server made of this one."""
        return sum(each == name or each.startswith(f"{name} (") for each in self.stored)

    def is_confirmed(self, name: str) -> bool:
        return not self.collection.marker or name in self._seen_marked

    def record(self, call: Call) -> None:
        """Take note of a write that succeeded."""
        writes = call.tool.writes
        assert writes
        self.acknowledged += 1
        known = len(self.stored)
        if writes.mode == "delete":
            for item in writes.items.get(call.arguments):
                self.stored.pop(self.name_of(writes.id.get(item)) or "", None)
        elif writes.creates and (marker := self.collection.marker):
            made = writes.ids.values(call.body) if writes.ids else []
            for value, item_id in zip(written_values(call.tool, call.arguments), made, strict=False):
                if self.name_of(item_id) is None:
                    self._adopt(str(marker.get(value)), item_id)
        elif writes.creates:
            ids = (writes.id.get(item) for item in writes.items.get(call.arguments))
            self.stored |= {each if isinstance(each, str) else compact(each): each for each in ids}
        if writes.parent:
            self.parents |= dict.fromkeys(islice(self.stored, known, None), writes.parent.get(call.arguments))
        revision = call.tool.revision and call.tool.revision.result and call.tool.revision.result.get(call.body)
        if type(revision) is int and self.collection.revision_per == "collection":
            # A replay gives an old revision.
            self.revision = max(revision, self.revision or 0)

    def record_clear(self, parent: Json) -> None:
        for name in [name for name, each in self.parents.items() if each == parent]:
            self.stored.pop(name, None)

    def _adopt(self, name: str, item_id: Json) -> str:
        # A faulty server may make two items of one request.
        name = f"{name} ({len(self._ids)})" if name in self._ids else name
        self._ids[name] = self.stored[name] = item_id
        self._names[compact(item_id)] = name
        return name
