"""A tool under check, with the tools that write and read its collection and valid payloads for them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from troth.conformance.cases.samples import is_free_text, sample
from troth.conformance.findings import Undecided
from troth.conformance.run import PREFIX, STEM
from troth.contract.manifest import Collection, Contract, Reads, Tool, Writes
from troth.contract.schema import branch_for, described
from troth.contract.values import Json, JsonObject, Location, byte_size, canonical, compact, removed, replaced, value_at
from troth.contract.verdict import judge

_SAMPLED_ALTERNATIVES = 8
_LARGEST_BATCH = 100
_FRESH_NAME = re.compile(f"(Text [0-9]+ of )?{PREFIX}[0-9a-f]+")


@dataclass(frozen=True, eq=False)
class Subject:
    contract: Contract
    tool: Tool
    _plain_texts_by_shape: dict[str, list[tuple[Location, JsonObject]]] = field(default_factory=dict, init=False)

    @cached_property
    def collection(self) -> Collection | None:
        return self.tool.writes.collection if self.tool.writes else next((r.collection for r in self.tool.reads), None)

    @cached_property
    def writer_or_none(self) -> Tool | None:
        tools = (each for each in (self.tool, *self.contract.tools.values()) if each.effect == "write")
        tools = (each for each in tools if each is self.tool or not each.scope.owner_only)
        return next((each for each in tools if each.writes and each.writes.collection is self.collection), None)

    @cached_property
    def reader_or_none(self) -> Tool | None:
        tools = (each for each in (self.tool, *self.contract.tools.values()) if each.effect == "read")
        return next((each for each in tools if each.reads and each.reads[0].collection is self.collection), None)

    @property
    def writer(self) -> Tool:
        if not self.writer_or_none:
            raise Undecided("no tool writes this collection")
        return self.writer_or_none

    @property
    def reader(self) -> Tool:
        if not self.reader_or_none:
            raise Undecided("no tool reads this collection back")
        return self.reader_or_none

    @property
    def writes(self) -> Writes:
        assert self.writer.writes
        return self.writer.writes

    @property
    def reads(self) -> Reads:
        return self.reader.reads[0]

    @cached_property
    def batch_size(self) -> int:
        items = self.writes.items
        limit: int = self.writer.argument_schema(items.field).get("maxItems", _LARGEST_BATCH)
        return min(limit, _LARGEST_BATCH) if items.many else 1

    @cached_property
    def payloads(self) -> list[JsonObject]:
        """Valid arguments for the tool itself, smallest first."""
        return self._payloads(self.tool)

    @cached_property
    def envelope(self) -> JsonObject:
        """The smallest valid write, into which other items can be put."""
        if not (payloads := self._payloads(self.writer)):
            raise Undecided(f"no valid arguments could be made for {self.writer.name}; add an example")
        return payloads[0]

    @cached_property
    def plain_query(self) -> JsonObject:
        """The smallest valid read."""
        if not (payloads := self._payloads(self.reader)):
            raise Undecided(f"no valid arguments could be made for {self.reader.name}; add an example")
        return {
            name: each for name, each in payloads[0].items() if name in self.reader.input.document.get("required", ())
        }

    @property
    def can_read_back(self) -> bool:
        return bool(self.reader_or_none and self.reads.by_ids)

    def can_look_up(self, item_id: Json) -> bool:
        return bool(self.reads.by_ids and self.reader.input.accepts(self.reads.by_ids.put(self.plain_query, [item_id])))

    @cached_property
    def templates(self) -> list[JsonObject]:
        """Valid items, smallest first."""
        items = (item for payload in self._payloads(self.writer) for item in self.writes.items.get(payload))
        unique = {canonical(self.with_id(item, STEM)): self.with_id(item, STEM) for item in items}
        return sorted(unique.values(), key=byte_size)

    @cached_property
    def kinds(self) -> list[JsonObject]:
        """The fullest item of each alternative of the item's schema."""
        return list({canonical(branch_for(self.writer.item_schema, each)): each for each in self.templates}.values())

    def id_of(self, item: Json) -> Json:
        assert self.collection
        return self.collection.id.get(item)

    def with_id(self, item: JsonObject, item_id: str) -> JsonObject:
        return self.writes.collection.id.put(item, item_id)

    def accepts(self, arguments: Json) -> bool:
        return judge(self.contract, self.tool, arguments, most=1)[0].valid

    def accepts_item(self, item: JsonObject) -> bool:
        return judge(self.contract, self.writer, self.writes.items.put(self.envelope, [item]), most=1)[0].valid

    def plain_texts(self, item: JsonObject) -> Iterator[tuple[Location, JsonObject]]:
        """The item's free text that no declaration bears on, so that any server must let it change."""
        collection = self.writes.collection
        queries = [collection.id, *collection.unique, *(q for r in collection.references for q in (r.source, r.target))]
        if collection.immutable:
            queries += [*collection.immutable.paths, *collection.immutable.free]
        bound = [location for query in queries for location, _ in query.find(item)]
        for location, value, schema in described(self.writer.item_schema, item):
            if is_free_text(schema, value) and not any(location[: len(each)] == each for each in bound):
                yield location, schema

    def stamped(self, item: JsonObject, stamp: str) -> JsonObject:
        """The item with the stamp as its first plain text, if it has any that is long enough."""
        # Most items differ from an earlier one only in their fresh names, and finding the place is slow.
        if (shape := _FRESH_NAME.sub("", compact(item))) not in self._plain_texts_by_shape:
            self._plain_texts_by_shape[shape] = list(self.plain_texts(item))
        for location, schema in self._plain_texts_by_shape[shape]:
            if schema.get("minLength", 0) <= len(stamp) <= schema.get("maxLength", len(stamp)):
                return replaced(item, location, stamp)  # type: ignore[no-any-return]
        return item

    def as_guest(self, tool: Tool, arguments: JsonObject) -> JsonObject:
        """The arguments with each id and key made one of this run's own. Equal ids stay equal."""
        places: list[Location] = []
        if tool.writes:
            for index, item in enumerate(tool.writes.items.get(arguments)):
                places += [tool.writes.items.location(index) + at for at, _ in tool.writes.collection.id.find(item)]
        for reads in tool.reads:
            if reads.by_ids and isinstance(ids := reads.by_ids.get(arguments), list):
                places += [(*reads.by_ids.location, index) for index in range(len(ids))]
        if tool.idempotency:
            places += [location for location, _ in tool.idempotency.key.find(arguments)]
        names: dict[str, str] = {}
        for place in places:
            if isinstance(name := value_at(arguments, place), str) and name:
                # An example that is about an id's length keeps it.
                own = names.setdefault(name, f"{STEM}n{len(names)}".ljust(len(name), "x"))
                arguments = replaced(arguments, place, own)
        return arguments

    def _payloads(self, tool: Tool) -> list[JsonObject]:
        given = [
            each.payload
            for each in self.contract.examples
            if (each.tool, each.part, each.valid, each.level) == (tool.name, "arguments", True, "must")
        ]
        # Sampled ones come after the examples, to reach the fields that those leave out.
        made = [
            sample(tool.input.document, full=full, turn=n)
            for full in (False, True)
            for n in range(_SAMPLED_ALTERNATIVES)
        ]
        found: dict[str, JsonObject] = {}
        for payload in (*sorted(given, key=byte_size), *made):
            payload = self.as_guest(tool, payload)
            if tool.paging and any(tool.paging.cursor.find(payload)):
                # Only the server can make a valid one.
                payload = removed(payload, tool.paging.cursor.location)
            if tool.writes:
                items = tool.writes.items.get(payload)
                stamped = [self.stamped(item, f"{STEM} text {index}") for index, item in enumerate(items)]
                payload = tool.writes.items.put(payload, stamped) if items else payload
            if judge(self.contract, tool, payload, most=1)[0].valid:
                found.setdefault(canonical(payload), payload)
        return list(found.values())
