"""Which tools create, update, delete and read one collection, and where their arguments hold what."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from troth.conformance.findings import Undecided
from troth.contract.documents.paths import Field
from troth.contract.documents.schema import fields, schema_at
from troth.contract.documents.values import Json, JsonObject, Location, removed
from troth.contract.format.manifest import Collection, Contract, Reads, Tool, Writes
from troth.contract.format.scenarios import variables_in


def reason_not_to_call(tool: Tool) -> str | None:
    if tool.effect is None:
        return "the tool declares no effect, so the suite does not call it"
    if tool.effect == "external":
        return "the tool acts on the outside world, so the suite does not call it"
    if "effect" in tool.guessed:
        return "the tool's effect is a guess, so the suite does not call it"
    return "each call of the tool needs the owner's confirmation" if tool.requires_confirmation else None


def id_places(tool: Tool, arguments: Json) -> list[Location]:
    """Where the arguments refer to items that must exist already, or might."""
    places: list[Location] = []
    if (writes := tool.writes) and not writes.creates:
        items = enumerate(writes.items.get(arguments))
        places += [writes.items.location(index) + at for index, item in items for at, _ in writes.id.find(item)]
    for reads in tool.reads:
        places += [at for at, _ in reads.by_id.find(arguments)] if reads.by_id else []
        if reads.by_ids and isinstance(ids := reads.by_ids.get(arguments), list):
            places += [(*reads.by_ids.location, index) for index in range(len(ids))]
    return places


def needs_stored_items(tool: Tool) -> bool:
    """Whether a valid call has to name an item that was made before."""
    by_id = any(reads.by_id or (reads.by_ids and reads.collection.marker) for reads in tool.reads)
    return by_id or bool(tool.writes and not tool.writes.creates)


def request_fields(tool: Tool) -> list[Field]:
    """What may stand among an item's fields, but is the suite's to fill in for each request."""
    key, revision = (
        [tool.idempotency.key] if tool.idempotency else [],
        [tool.revision.expected] if tool.revision else [],
    )
    return [*key, *revision, *tool.parents.values(), *(field for field, _ in tool.pinned)]


def derivable(tool: Tool, arguments: JsonObject) -> JsonObject:
    """Without the arguments that only scenarios send."""
    for field in tool.scenario_only:
        arguments = field.without(arguments)
    return arguments


def written_values(tool: Tool, arguments: Json) -> list[Json]:
    assert tool.writes
    for field in request_fields(tool):
        arguments = field.without(arguments)
    return [tool.writes.value.get(item) for item in tool.writes.items.get(arguments)]


def with_revision(tool: Tool, arguments: JsonObject, revision: Json) -> JsonObject:
    """With None it is left out: an item that is new has no revision of its own yet."""
    if not tool.revision:
        return arguments
    filled = tool.revision.expected.put(arguments, revision)
    without: JsonObject = removed(filled, tool.revision.expected.location)
    return without if revision is None else filled


def value_schema(tool: Tool) -> JsonObject:
    assert tool.writes
    schema = schema_at(tool.item_schema, tool.writes.value.location) or {}
    place = tool.writes.items.location(0) + tool.writes.value.location
    apart = (*tool.parents.values(), *(field for field, _ in tool.pinned), *tool.scenario_only)
    if names := {field.location[-1] for field in apart if field.location[:-1] == place}:
        return schema | {"properties": {name: part for name, part in fields(schema).items() if name not in names}}
    return schema


@dataclass(frozen=True, eq=False)
class Roles:
    """The tool under check takes each role that it can. One tool may have several."""

    contract: Contract
    tool: Tool

    @cached_property
    def collection(self) -> Collection | None:
        return next((use.collection for use in (self.tool.writes, self.tool.clears, *self.tool.reads) if use), None)

    def pins(self, tool: Tool) -> list[tuple[Field, Json]]:
        """The arguments that every derived call of a tool has: its pinned ones, and the parents from the set-up."""
        # A read of one item may show that item's children too. Then the item is the parent.
        wanted = [r.by_id.location for r in tool.reads if r.by_id and r.collection is self.collection]
        parents = ((field, self.contract.collections[name].parent) for name, field in tool.parents.items())
        inside = [(field, f"${{{each.variable}}}") for field, each in parents if each and field.location not in wanted]
        return [*tool.pinned, *inside]

    @cached_property
    def variables(self) -> set[str]:
        """Those of the set-up that calls about this collection use."""
        tools = filter(None, (self.tool, self.writer_or_none, self.updater, self.finder))
        return variables_in([value for tool in tools for _, value in self.pins(tool)])

    @cached_property
    def writer_or_none(self) -> Tool | None:
        """The one that creates. Its items are the form in which checks hold an item."""
        return self._writing(lambda writes: writes.creates)

    @cached_property
    def updater(self) -> Tool | None:
        return self._writing(lambda writes: writes.updates)

    @cached_property
    def deleter(self) -> Tool | None:
        return self._writing(lambda writes: writes.mode == "delete")

    @cached_property
    def lister(self) -> Tool | None:
        """One that reads without being given ids."""

        def lists(tool: Tool, reads: Reads) -> bool:
            wanted = reads.by_id or reads.by_ids
            return reads.items.many and not (wanted and wanted.location[0] in tool.input.document.get("required", ()))

        return self._reading(lists)

    @cached_property
    def finder(self) -> Tool | None:
        """The best one for reading known items back."""
        per_item = self.collection and self.collection.revision_per == "item"
        return (
            self._reading(lambda _, reads: (reads.by_ids or reads.by_id) and (reads.item_revision or not per_item))
            or (self._reading(lambda tool, reads: reads.item_revision and tool is self.lister) if per_item else None)
            or self._reading(lambda _, reads: reads.by_ids or reads.by_id)
            or self.lister
        )

    @cached_property
    def reader_or_none(self) -> Tool | None:
        if self.tool.reads:
            return self.tool
        return self._reading(lambda tool, reads: reads.revision and tool is self.lister) or self.finder

    @property
    def writer(self) -> Tool:
        if not self.writer_or_none:
            raise Undecided("no tool that the suite may call creates items in this collection")
        return self.writer_or_none

    @property
    def reader(self) -> Tool:
        if not self.reader_or_none:
            raise Undecided("no tool that the suite may call reads this collection back")
        return self.reader_or_none

    @property
    def writes(self) -> Writes:
        assert self.writer.writes
        return self.writer.writes

    @property
    def reads(self) -> Reads:
        return self.reads_of(self.reader)

    def reads_of(self, tool: Tool) -> Reads:
        return next(each for each in tool.reads if each.collection is self.collection)

    @property
    def name_field(self) -> Field:
        """Where a new item holds the name by which the run knows it: its id, or its marker if the server makes ids."""
        return self.writes.collection.marker or self.writes.id

    @cached_property
    def item_schema(self) -> JsonObject:
        return value_schema(self.writer)

    @property
    def upserts(self) -> bool:
        """Whether the tool under check both creates and replaces, with at most one revision for all items."""
        writes = self.tool.writes
        return bool(writes and writes.creates and writes.updates and writes.collection.revision_per != "item")

    @property
    def is_counted(self) -> bool:
        """Whether it is also guarded by that revision, and both it and a read give it."""
        revision = self.tool.revision
        return bool(self.upserts and revision and revision.result and self.reader_or_none and self.reads.revision)

    def _candidates(self, effect: str) -> list[Tool]:
        others = (each for each in self.contract.tools.values() if not each.scope.owner_only)
        return [each for each in (self.tool, *others) if each.effect == effect and not reason_not_to_call(each)]

    def _writing(self, fits: Callable[[Writes], object]) -> Tool | None:
        own = (each for each in self._candidates("write") if each.writes and each.writes.collection is self.collection)
        return next((each for each in own if each.writes and fits(each.writes)), None)

    def _reading(self, fits: Callable[[Tool, Reads], object]) -> Tool | None:
        pairs = ((tool, reads) for tool in self._candidates("read") for reads in tool.reads)
        return next((tool for tool, reads in pairs if reads.collection is self.collection and fits(tool, reads)), None)
