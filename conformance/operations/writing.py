"""A write as a tool's arguments, and back."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from troth.conformance.model.events import Kind, Outcome, Write, WriteRules
from troth.conformance.names import VERSION_SIGN, fitted
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.replies import Reply, scalar
from troth.contract.documents.paths import Field
from troth.contract.documents.samples import sample
from troth.contract.documents.schema import branches, declared_part, fields, schema_at
from troth.contract.documents.values import Json, JsonObject, Location, compact, path_text, replaced
from troth.contract.format.manifest import Clears, Contract, Tool, Writes
from troth.contract.validation.verdict import judge

HANDLE = "(item)"
"""Among the fields of a write, it names the item without writing its marker."""
_LARGEST_BATCH = 100


def _rules(contract: Contract, tool: Tool, kind: Kind, **more: Json) -> WriteRules:
    return WriteRules(
        kind,
        key_error=tool.idempotency.error if tool.idempotency else None,
        revision_error=tool.revision.error if tool.revision else None,
        other_errors=frozenset(tool.errors),
        input_error=lambda arguments: judge(contract, tool, arguments, most=1).verdict.code,
        **more,
    )


def without_nulls(item: JsonObject) -> JsonObject:
    return {name: each for name, each in item.items() if each is not None}


class Clearer:
    """A tool that empties one parent."""

    def __init__(self, contract: Contract, tool: Tool, clears: Clears) -> None:
        self._clears, self.rules = clears, _rules(contract, tool, Kind.CLEAR)

    def decode(self, arguments: Json, _owned: OwnedItems) -> Write:
        return Write(self.rules, parent=self._clears.parent.get(arguments), arguments=arguments)

    def outcome(self, reply: Reply) -> Outcome:
        return Outcome(reply.status)


class Writer:
    """A tool that writes items. Checks hold an item as its written fields, among which is its name."""

    def __init__(self, contract: Contract, tool: Tool, writes: Writes, collection: CollectionAdapter) -> None:
        self._tool, self._writes, self.collection = tool, writes, collection
        guards = [tool.idempotency.key if tool.idempotency else None, tool.revision.expected if tool.revision else None]
        # These may stand among an item's fields, but belong to the request.
        self._request_fields = [*filter(None, guards), *tool.parents.values(), *(field for field, _ in tool.pinned)]
        inside = writes.id.location[: len(writes.value.location)] == writes.value.location
        self._is_id_apart = not inside and not collection.has_server_ids
        own_id = Field(path_text(writes.id.location[len(writes.value.location) :])) if inside else writes.collection.id
        self._name = writes.collection.marker or (writes.id if collection.has_composite_ids else own_id)
        self._ignores_nulls = "nulls" in contract.lenient
        self.is_batched, self.gives_ids = writes.items.many, writes.ids is not None
        limit = tool.argument_schema(writes.items.field).get("maxItems", _LARGEST_BATCH)
        self.batch_size: int = min(limit, _LARGEST_BATCH) if self.is_batched else 1
        self.fields = [name for branch in branches(self.item_schema) for name in fields(branch)]
        self.added_schema: JsonObject = {}
        """Of one text that it adds, if it is a tool that does."""
        self.constants: JsonObject = {}
        """By field, those that it sets."""
        self.overwrites = False
        """It renames, and may replace the item that has the new id."""
        kind = Kind(writes.mode)
        if writes.creates:
            kind = Kind.UPSERT if writes.updates else Kind.APPEND if writes.collection.is_log else Kind.CREATE
        words = {
            word: getattr(writes, word) for word in ("atomic", "skips", "if_exists", "if_missing", "keeps_revision")
        }
        self.rules = _rules(contract, tool, kind, fields=frozenset(self.fields), **words)

    @cached_property
    def item_schema(self) -> JsonObject:
        schema = schema_at(self._tool.item_schema, self._writes.value.location) or {}
        apart = (*self._request_fields, *self._tool.scenario_only)
        if names := {field.location[-1] for field in apart if field.location[:-1] == self.item_place(0)}:
            return schema | {"properties": {name: part for name, part in fields(schema).items() if name not in names}}
        return schema

    @cached_property
    def name_schema(self) -> JsonObject:
        return schema_at(self._tool.input.document, self._name_place(0)) or {}

    def name_in(self, item: Json) -> Json:
        if isinstance(item, dict) and HANDLE in item:
            return item[HANDLE]
        name = self._name.get(item)
        return name.partition(VERSION_SIGN)[0] if self.collection.has_server_ids and isinstance(name, str) else name

    def named(self, item: JsonObject, name: str) -> JsonObject:
        """The item under another name. The rest of its marker's text stays."""
        mark = self._name.get(item) if self.collection.has_server_ids else None
        version = "".join(mark.partition(VERSION_SIGN)[1:]) if isinstance(mark, str) else ""
        return self._name.put(item, fitted(name, self.name_schema) + version)

    def versioned(self, item: JsonObject, text: str) -> JsonObject:
        """The item with this text behind the name in its marker."""
        return self._name.put(item, f"{self.name_in(item)}{VERSION_SIGN}{text}")

    def declared(self, name: str, item: JsonObject) -> JsonObject:
        """As much of an item as this tool can write."""
        named = item if self.collection.has_server_ids else self._name.put(item, name)
        part: JsonObject = declared_part(self.item_schema, named)
        return part

    def envelope(self, arguments: JsonObject) -> str:
        """All that the arguments of a batch hold beside its items."""
        return compact(self._writes.items.put(arguments, []))

    def joined(self, calls: Sequence[JsonObject], set_apart: Callable[[Json, int], Json]) -> JsonObject | None:
        """The arguments of one batch with the items of all these, if they differ in nothing else.

        `set_apart` gets each item with the number of its call, and gives it a name of its own.
        """
        items = self._writes.items
        if not self.is_batched or len(set(map(self.envelope, calls))) != 1:
            return None
        entries = [set_apart(item, number) for number, each in enumerate(calls) for item in items.get(each)]
        batch: JsonObject = items.put(calls[0], entries)
        return batch

    def encode(self, write: Write, example: JsonObject) -> JsonObject:
        """The arguments of the write. An example supplies the rest, and ids are still the run's names."""
        writes, entries = self._writes, []
        for name, item in write.items:
            entry: Json = (
                next(iter(writes.items.get(example)), {}) if writes.value.location or not writes.creates else {}
            )
            if writes.creates:
                entry = writes.value.put(entry, self._name.without(item) if self._is_id_apart else item)
            elif writes.updates:
                given = writes.value.get(entry) or {}
                needed = {each: given[each] for each in self.item_schema.get("required", ()) if each in given}
                entry = writes.value.put(entry, needed | {each: item[each] for each in self.fields if each in item})
            entries.append(writes.id.put(entry, name) if self._is_id_apart or not writes.creates else entry)
        arguments = writes.items.put(example, entries)
        for field in self._request_fields:
            arguments = field.put(arguments, field.get(example)) if field.nodes(example) else arguments
        return arguments

    def decode(self, arguments: Json, owned: OwnedItems) -> Write:
        writes, items = self._writes, self.items_in(arguments)
        if writes.creates:
            names = list(map(self.name_in, items))
        else:
            names = [owned.name_of(each) or each for each in map(writes.id.get, writes.items.get(arguments))]
        named: Iterator[tuple[str, JsonObject]] = (
            (name if isinstance(name, str) else compact(name), item if isinstance(item, dict) else {})
            for name, item in zip(names, items, strict=True)
        )
        parent = writes.parent.get(arguments) if writes.parent else None
        return Write(self.rules, tuple(named), parent=parent, arguments=arguments)

    def outcome(self, reply: Reply) -> Outcome:
        if not reply.ok:
            return Outcome(reply.status)
        result = self._tool.revision and self._tool.revision.result
        ids = self._writes.ids.values(reply.body) if self._writes.ids else ()
        return Outcome("ok", revision=scalar(result.get(reply.body)) if result else None, ids=tuple(ids))

    def items_in(self, arguments: Json) -> list[Json]:
        for field in self._request_fields:
            arguments = field.without(arguments)
        entries = self._writes.items.get(arguments)
        items = list(map(self._writes.value.get, entries))
        if self._ignores_nulls:
            items = [without_nulls(each) if isinstance(each, dict) else each for each in items]
        if self._is_id_apart and self._writes.creates:
            pairs = zip(items, map(self._writes.id.get, entries), strict=True)
            return [self._name.put(item, name) if isinstance(item, dict) else item for item, name in pairs]
        return items

    def item_place(self, index: int) -> Location:
        return self._writes.items.location(index) + self._writes.value.location

    def placed_items(self, arguments: Json) -> Iterator[tuple[Location, Json]]:
        return ((self.item_place(index), item) for index, item in enumerate(self.items_in(arguments)))

    def is_batch(self, place: Location) -> bool:
        return place == self._writes.items.field.location

    def id_places(self, arguments: Json) -> list[Location]:
        """Where the arguments refer to items that must exist already."""
        entries = enumerate(() if self._writes.creates else self._writes.items.get(arguments))
        # Of an id in several parts, the first has the run's name.
        found = ((n, at) for n, entry in entries for at, _ in self._writes.id.nodes(entry)[:1])
        return [self._writes.items.location(n) + at for n, at in found]

    def name_places(self, arguments: Json) -> list[Location]:
        """Where the arguments give an item its name."""
        if not (self._writes.creates or (self._writes.updates and self.collection.has_server_ids)):
            return []
        return [self._name_place(n) for n, item in enumerate(self.items_in(arguments)) if self._name.nodes(item)]

    def with_an_item(self, arguments: JsonObject) -> JsonObject:
        """Example arguments that hold an item at all, and a name for each new one."""
        writes = self._writes
        if not writes.items.get(arguments) and (writes.items.many or writes.creates):
            arguments = writes.items.put(arguments, [sample(self._tool.item_schema)])
        for index, item in enumerate(self.items_in(arguments) if writes.creates else ()):
            if isinstance(item, dict) and self.name_in(item) is None:
                arguments = replaced(arguments, self._name_place(index), f"unnamed{index}")
        return arguments

    def _name_place(self, index: int) -> Location:
        if self._is_id_apart:
            return self._writes.items.location(index) + self._writes.id.location
        return self.item_place(index) + self._name.location
