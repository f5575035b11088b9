"""Which tools create, update, delete and read a collection."""

from collections.abc import Callable
from functools import cached_property

from troth.conformance.findings import Undecided
from troth.conformance.model.events import Kind
from troth.conformance.model.items import ItemRules
from troth.conformance.model.step import Model
from troth.conformance.operations.collections import CollectionAdapter
from troth.conformance.operations.reading import Reader
from troth.conformance.operations.tools import ToolAdapter
from troth.conformance.operations.writing import Writer
from troth.contract.documents.values import Json, JsonObject, canonical
from troth.contract.format.manifest import Contract
from troth.contract.format.scenarios import variables_in


class ContractAdapter:
    """The adapters of a contract's collections and tools."""

    def __init__(self, contract: Contract) -> None:
        self.contract = contract
        self.collections = {name: CollectionAdapter(each) for name, each in contract.collections.items()}
        self.tools = {name: ToolAdapter(contract, each, self.collections) for name, each in contract.tools.items()}
        self._roles: dict[str, Roles] = {}
        self.finders: dict[str, ToolAdapter] = {}
        """For each collection, the tool that is best at reading known items back."""
        for name, collection in self.collections.items():
            readers = {t: t.readers[name] for t in self.callable_tools("read") if name in t.readers}
            usable = {tool: reader for tool, reader in readers.items() if reader.gets or reader.lists}
            if ranks := {tool: _rank(reader, collection) for tool, reader in usable.items()}:
                self.finders[name] = max(ranks, key=ranks.__getitem__)
                readers[self.finders[name]].promise_whole_items()

    def roles(self, collection: str) -> "Roles":
        """With no tool preferred, for a collection that can be read back."""
        if collection not in self._roles:
            self._roles[collection] = Roles(self, self.collections[collection], self.finders[collection])
        return self._roles[collection]

    def children(self, collection: CollectionAdapter) -> list[CollectionAdapter]:
        return [self.collections[each.name] for each in self.contract.children(collection.name)]

    def innermost_first(self) -> list[CollectionAdapter]:
        """The collections, each before the one that it lives in."""

        def depth(collection: CollectionAdapter) -> int:
            chain = [collection]
            while (parent := chain[-1].parent) and self.collections[parent.collection] not in chain:
                chain.append(self.collections[parent.collection])
            return len(chain)

        return sorted(self.collections.values(), key=depth, reverse=True)

    def callable_tools(self, effect: str) -> list[ToolAdapter]:
        return [t for t in self.tools.values() if t.effect == effect and not t.is_owners and not t.reason_not_to_call]


def _rank(reader: Reader, collection: CollectionAdapter) -> tuple[bool, ...]:
    # A search that can also list may show only an excerpt of each item.
    gives_revisions = collection.revision_per == "item" and reader.gives_item_revisions
    return gives_revisions, reader.gets, not reader.is_prose, not reader.searched


class Roles:
    """The tools of one collection. The preferred tool takes each role that it can, and one tool may have several."""

    def __init__(self, adapter: ContractAdapter, collection: CollectionAdapter, preferred: ToolAdapter) -> None:
        self.collection, name = collection, collection.name
        own = [] if preferred.reason_not_to_call else [preferred]
        self.writers = [
            t for t in dict.fromkeys(own + adapter.callable_tools("write")) if t.kind and t.collection is collection
        ]
        self.readers = [
            t for t in dict.fromkeys(own + adapter.callable_tools("read")) if name in t.readers and t.effect == "read"
        ]
        self.any_creator = _first(self.writers, lambda tool: tool.creates)
        self.updater = _first(self.writers, lambda tool: tool.updates)
        self.deleter = _first(self.writers, lambda tool: tool.kind is Kind.DELETE)
        self.clearer = _first(self.writers, lambda tool: tool.kind is Kind.CLEAR)
        self.amenders = [tool for tool in self.writers if tool.amends]
        self._amendments = [tool.rules for tool in self.amenders if tool.rules]
        self.any_finder = adapter.finders.get(name)
        self.lister = _first(self.readers, lambda tool: tool.readers[name].lists)
        self.revision_source = _first(self.readers, lambda t: t.readers[name].lists and t.readers[name].gives_revision)
        """The read that gives the collection's revision."""
        if not self.revision_source and self.any_finder and self.any_finder.readers[name].gives_revision:
            self.revision_source = self.any_finder

    @property
    def creator(self) -> ToolAdapter:
        if not self.any_creator:
            message = f"no tool that the suite may call creates items in {self.collection.name}"
            raise Undecided(message, remedy="declare `writes` on a tool that does")
        return self.any_creator

    @property
    def finder(self) -> ToolAdapter:
        if not self.any_finder:
            message = f"no tool that the suite may call reads {self.collection.name} back"
            raise Undecided(message, remedy="declare `reads` on a tool that does")
        return self.any_finder

    @property
    def writer(self) -> Writer:
        """The writer of the creating tool. Checks hold every item in the form that this one takes."""
        assert self.creator.writer
        return self.creator.writer

    def reader(self, tool: ToolAdapter) -> Reader:
        return tool.readers[self.collection.name]

    def names_parent(self, tool: ToolAdapter) -> bool:
        """Whether a call of the tool is about one parent, and not about the items of all."""
        parent = self.collection.parent
        return parent is not None and parent.variable in variables_in(list(tool.pins(self.collection).values()))

    @cached_property
    def model(self) -> Model:
        collection = self.collection
        replaces = (self.updater or self.creator).kind in (Kind.UPSERT, Kind.REPLACE)
        immutable = collection.immutable_error, collection.is_immutable
        items = ItemRules(self.writer.item_schema, self._comparable, replaces, *immutable, self._later_fields)
        return Model(items, collection.revision_per, collection.has_server_ids)

    @cached_property
    def _later_fields(self) -> frozenset[str]:
        return frozenset(name for rules in self._amendments for name in rules.fields) - {*self.writer.fields}

    def _comparable(self, name: str, item: JsonObject) -> JsonObject:
        """The fields that some tool writes, each spelled in one way where the contract leaves that free."""
        part: dict[str, Json] = self.writer.declared(name, item) | {n: item[n] for n in self._later_fields if n in item}
        for rules in self._amendments:
            if rules.adds_to in ("set", "list") and isinstance(part.get(rules.field), list):
                part[rules.field] = sorted(part[rules.field], key=canonical)
        part |= {n: _trimmed(part[n]) for n in self.collection.trimmed if n in part}
        for field in (each for each in self.collection.unordered if isinstance(part.get(each), list)):
            part[field] = sorted({canonical(each): each for each in part[field]}.values(), key=canonical)
        return part


def _trimmed(value: Json) -> Json:
    return list(map(_trimmed, value)) if isinstance(value, list) else value.strip() if isinstance(value, str) else value


def _first(tools: list[ToolAdapter], fits: Callable[[ToolAdapter], bool]) -> ToolAdapter | None:
    return next(filter(fits, tools), None)
