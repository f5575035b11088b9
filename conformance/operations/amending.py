"""An add, an edit, a set or a rename as a tool's arguments, and back."""

from dataclasses import replace

from troth.conformance.model.events import ADDED, EDITS, NEW_NAME, Write
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.ownership import OwnedItems
from troth.conformance.operations.writing import Writer
from troth.contract.documents.samples import sample
from troth.contract.documents.schema import schema_at
from troth.contract.documents.values import Json, JsonObject, Location
from troth.contract.format.amendments import Add, Edit, Rename, Set
from troth.contract.format.manifest import Contract, Tool, Writes


class Amender(Writer):
    """Given an item's fields in place of a change, it sends the change that the tool's example has."""

    def __init__(self, contract: Contract, tool: Tool, writes: Writes, collection: CollectionAdapter) -> None:
        super().__init__(contract, tool, writes, collection)
        self._amendment = amendment = writes.amendment
        if isinstance(amendment, Set):
            self.constants = {str(field.location[0]): value for field, value in amendment.constants}
        field = str(amendment.field.location[0]) if isinstance(amendment, Add | Edit) else ""
        self.fields = [field] if field else list(self.constants)
        self.rules = replace(self.rules, field=field, fields=frozenset(self.fields))
        self.overwrites = isinstance(amendment, Rename) and amendment.overwrites
        if isinstance(amendment, Add):
            self.rules = replace(self.rules, adds_to=amendment.to, separator=amendment.separator)
            self.added_schema = schema_at(tool.item_schema, amendment.added.location(0)) or {}

    def encode(self, write: Write, example: JsonObject) -> JsonObject:
        writes = self._writes
        entry: JsonObject = next(iter(writes.items.get(example)), {})
        entries = [writes.id.put(self._with_change(entry, given), name) for name, given in write.items]
        return writes.items.put(example, entries)

    def decode(self, arguments: Json, owned: OwnedItems) -> Write:
        write = super().decode(arguments, owned)
        changes = map(self._change_in, self._writes.items.get(arguments))
        return replace(write, items=tuple((name, each) for (name, _), each in zip(write.items, changes, strict=True)))

    def name_places(self, arguments: Json) -> list[Location]:
        if not isinstance(self._amendment, Rename):
            return []
        entries = self._writes.items.get(arguments)
        return [self._writes.items.location(0) + at for e in entries for at, _ in self._amendment.new_id.find(e)]

    def with_an_item(self, arguments: JsonObject) -> JsonObject:
        """Example arguments that change something."""
        writes, amendment = self._writes, self._amendment
        arguments = super().with_an_item(arguments)
        parts = (
            amendment.added if isinstance(amendment, Add) else amendment.edits if isinstance(amendment, Edit) else None
        )
        entries = writes.items.get(arguments)
        if not parts or all(map(parts.get, entries)):
            return arguments
        part = sample(schema_at(self._tool.item_schema, parts.location(0)))
        return writes.items.put(arguments, [each if parts.get(each) else parts.put(each, [part]) for each in entries])

    def _with_change(self, entry: JsonObject, given: JsonObject) -> JsonObject:
        match self._amendment:
            case Add(added=added) if ADDED in given:
                return added.put(entry, given[ADDED])
            case Edit(edits=edits, old=old, new=new) if EDITS in given:
                like: JsonObject = next(iter(edits.get(entry)), {})
                return edits.put(entry, [new.put(old.put(like, before), after) for before, after in given[EDITS]])
            case Rename(new_id=new_id) if NEW_NAME in given:
                return new_id.put(entry, given[NEW_NAME])
        return entry

    def _change_in(self, entry: Json) -> JsonObject:
        """What is not text is the defect of an invalid call, and changes nothing."""
        match self._amendment:
            case Add(added=added):
                return {ADDED: [each for each in added.get(entry) if isinstance(each, str)]}
            case Edit(edits=edits, old=old, new=new):
                pairs = ([old.get(each), new.get(each)] for each in edits.get(entry))
                return {EDITS: [pair for pair in pairs if all(isinstance(each, str) for each in pair)]}
            case Rename(new_id=new_id):
                return {NEW_NAME: name if isinstance(name := new_id.get(entry), str) else None}
        return self.constants
