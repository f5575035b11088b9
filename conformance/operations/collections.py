"""What a contract declares of a collection, as questions about its items."""

from typing import Literal

from troth.conformance.names import VERSION_SIGN
from troth.contract.documents.paths import CompositeField
from troth.contract.documents.values import Json, JsonObject, Location, same
from troth.contract.format.manifest import Collection
from troth.contract.validation.rules import immutable_changes


class CollectionAdapter:
    def __init__(self, declared: Collection) -> None:
        self._declared, self._immutable = declared, declared.immutable
        self.name, self.parent, self.tidy = declared.name, declared.parent, declared.tidy
        self.on_parents_delete = declared.parent.on_delete if declared.parent else None
        self.parents_delete_error = declared.parent.delete_error if declared.parent else None
        self.may_hold_its_parent = self.on_parents_delete in ("refuse", None)
        """Whether the delete of a parent may be refused while it has any of these."""
        self.has_server_ids = declared.marker is not None
        self.revision_per, self.counts_revisions = declared.revision_per, declared.counts_revisions
        self.immutable_error = declared.immutable.error if declared.immutable else None
        self.trimmed = frozenset(str(each.location[0]) for each in declared.trimmed)
        self.unordered = frozenset(str(each.location[0]) for each in declared.unordered)
        self.keeps_latest = declared.keeps_latest
        self.name_field = str(next(iter((declared.marker or declared.id).location), ""))
        """The top field that holds the marker, or else the id."""
        self.has_composite_ids = isinstance(declared.id, CompositeField)

    def id_in(self, item: Json) -> Json:
        return self._declared.id.get(item)

    def with_id(self, item: JsonObject, item_id: Json) -> JsonObject:
        return self._declared.id.put(item, item_id)

    def as_written(self, read_id: Json) -> Json:
        """An id without what the server has added to it."""
        found = self._declared.read_id.search(read_id) if self._declared.read_id and isinstance(read_id, str) else None
        return found[1] if found else read_id

    def mark_in(self, item: Json) -> Json:
        """Where the server makes the ids, the text by which the run knows its own items."""
        mark = self._declared.marker.get(item) if self._declared.marker else None
        if not isinstance(mark, str):
            return mark
        return (mark.strip() if self.name_field in self.trimmed else mark).partition(VERSION_SIGN)[0]

    def changes_immutable(self, before: JsonObject, after: JsonObject) -> bool:
        return bool(self._immutable and immutable_changes(self._immutable, before, after))

    def changes_free(self, before: JsonObject, after: JsonObject) -> bool:
        """Whether the update changes a value that an implementation may or may not let change."""
        free = self._immutable.free if self._immutable else ()
        touched = (each for each in free if not each.surely_same(before, after))
        return any(not same(each.values(before), each.values(after)) for each in touched)

    def may_change(self, before: JsonObject, after: JsonObject) -> bool:
        return not self.changes_immutable(before, after) and not self.changes_free(before, after)

    def is_immutable(self, before: JsonObject, after: JsonObject) -> Literal["yes", "no", "maybe"]:
        if not self._immutable:
            return "no"
        # An immutable field that was left out may have been filled in with the very value that the update gives.
        changes = immutable_changes(self._immutable, before, after)
        if any(not place or place[0] in before for place in changes):
            return "yes"
        return "maybe" if changes or self.changes_free(before, after) else "no"

    def immutable_values(self, item: JsonObject) -> list[tuple[Location, Json]]:
        queries = (*self._immutable.paths, *self._immutable.write_once) if self._immutable else ()
        return [found for query in queries for found in query.find(item)]

    def write_once_values(self, item: JsonObject) -> dict[str, list[tuple[Location, Json]]]:
        """By the path that declares them."""
        return {query.text: query.nodes(item) for query in self._immutable.write_once} if self._immutable else {}

    def unique_places(self, item: Json) -> list[Location]:
        return [at for query in self._declared.unique for at, _ in query.find(item)]

    def references(self, item: Json) -> list[tuple[dict[Location, Json], dict[Location, Json]]]:
        """For each declared reference, the values that refer and those that may be referred to."""
        return [(dict(each.source.find(item)), dict(each.target.find(item))) for each in self._declared.references]

    def bound_places(self, item: JsonObject) -> list[Location]:
        """Where any declaration bears on the item."""
        named = filter(None, (self._declared.id, self._declared.marker))
        queries = (*named, *(self._immutable.free if self._immutable else ()))
        places = [at for query in queries for at, _ in query.find(item)] + self.unique_places(item)
        places += [at for sources, targets in self.references(item) for at in (*sources, *targets)]
        return places + [at for at, _ in self.immutable_values(item)]
