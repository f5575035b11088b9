"""Which items are the run's own. Nothing else decides that."""

from troth.conformance.model.events import Kind, Outcome, Write
from troth.conformance.names import FreshNames
from troth.conformance.operations.collections import CollectionAdapter
from troth.contract.documents.values import Json, compact


class OwnedItems:
    """The run's items in one collection, by name. A name is the id, or the mark where the server makes ids."""

    def __init__(self, collection: CollectionAdapter, fresh: FreshNames) -> None:
        self.collection, self._fresh = collection, fresh
        self.stored: dict[str, Json] = {}
        """The items that the run made and has not deleted, each with the id of its parent."""
        self.originals: dict[str, str] = {}
        """For each further item that the server made under a mark which it had before, that mark."""
        self._ids: dict[str, Json] = {}
        self._names: dict[str, str] = {}
        self._confirmed: set[str] = set()

    def id_of(self, name: str) -> Json:
        """None where the server makes ids, and has none for this name."""
        return self._ids.get(name) if self.collection.has_server_ids else name

    def name_of(self, item_id: Json) -> str | None:
        """None for an id that is not the run's."""
        if self.collection.has_server_ids:
            return self._names.get(compact(item_id))
        return item_id if self._fresh.is_own(item_id) else None

    def is_confirmed(self, name: str) -> bool:
        """Whether its id is safe to write to.

        A server's word that it gave an id to the run's item is not enough, since a faulty one may name someone
        else's. A read must have shown the run's mark on it.
        """
        return not self.collection.has_server_ids or name in self._confirmed

    def recognise(self, item: Json, parent: Json = None) -> str | None:
        """The name of an item that was read, if it is the run's."""
        item_id, mark = self.collection.id_in(item), self.collection.mark_in(item)
        name = self.name_of(item_id)
        if not self.collection.has_server_ids or (name in self._confirmed and name in self.stored):
            return name
        if not isinstance(mark, str) or not (self._fresh.is_own(mark) or mark == name):
            return None
        if name is None or (name not in self.stored and mark != self.originals.get(name, name)):
            name = self._adopt(mark, item_id, parent)
        self._confirmed.add(name)
        return name

    def record(self, write: Write, outcome: Outcome) -> None:
        kind = write.rules.kind
        if outcome.status != "ok":
            return
        if kind is Kind.CLEAR:
            self.stored = {name: parent for name, parent in self.stored.items() if parent != write.parent}
        elif kind is Kind.DELETE:
            for name in write.names:
                self.stored.pop(name, None)
        elif kind.creates and not self.collection.has_server_ids:
            self.stored |= dict.fromkeys(write.names, write.parent)
        elif kind.creates:
            for (name, _), item_id in zip(write.items, outcome.ids, strict=False):
                holder = self.name_of(item_id)
                if holder is None or (holder not in self.stored and self.originals.get(holder, holder) != name):
                    self._adopt(name, item_id, write.parent)

    def _adopt(self, mark: str, item_id: Json, parent: Json) -> str:
        if earlier := self.name_of(item_id):
            # The server has given a deleted item's id to this one, so a call about that item would reach this.
            del self._ids[earlier]
        name = f"{mark} ({len(self.originals) + 2})" if mark in self._ids else mark
        if name != mark:
            self.originals[name] = mark
        self._ids[name], self.stored[name], self._names[compact(item_id)] = item_id, parent, name
        return name
