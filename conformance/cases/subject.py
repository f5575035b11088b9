"""A tool under check, with valid payloads and items for it and for the other tools of its collection."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from troth.conformance.cases.roles import Roles, derivable, id_places, request_fields, value_schema, written_values
from troth.conformance.cases.samples import is_free_text, sample
from troth.conformance.findings import Undecided
from troth.conformance.names import PREFIX, STEM
from troth.contract.documents.schema import branch_for, branches, described, fields
from troth.contract.documents.values import (
    Json,
    JsonObject,
    Location,
    byte_size,
    canonical,
    compact,
    removed,
    replaced,
    value_at,
)
from troth.contract.format.manifest import Tool
from troth.contract.validation.verdict import judge

_SAMPLED_ALTERNATIVES = 8
_LARGEST_BATCH = 100
_FRESH_NAME = re.compile(f"(Text [0-9]+ of )?{PREFIX}[0-9a-f]+")


@dataclass(frozen=True, eq=False)
class Subject(Roles):
    _plain_texts_by_shape: dict[str, list[tuple[Location, JsonObject]]] = field(default_factory=dict, init=False)
    _payloads_by_tool: dict[str, list[JsonObject]] = field(default_factory=dict, init=False)

    @cached_property
    def batch_size(self) -> int:
        return self.most_items(self.writer)

    def most_items(self, tool: Tool) -> int:
        assert tool.writes
        limit: int = tool.argument_schema(tool.writes.items.field).get("maxItems", _LARGEST_BATCH)
        return min(limit, _LARGEST_BATCH) if tool.writes.items.many else 1

    @property
    def payloads(self) -> list[JsonObject]:
        """Valid arguments for the tool itself, smallest first."""
        return self._payloads(self.tool)

    def plainest(self, tool: Tool) -> JsonObject:
        if not (payloads := self._payloads(tool)):
            raise Undecided(f"no valid arguments could be made for {tool.name}; add an example")
        return payloads[0]

    def plain_query(self, tool: Tool) -> JsonObject:
        required = tool.input.document.get("required", ())
        return {name: each for name, each in self.plainest(tool).items() if name in required}

    def arguments_for(self, tool: Tool, items: Sequence[JsonObject]) -> JsonObject:
        """A call that creates, updates or deletes these items. Its key and revision are still those of an example."""
        assert tool.writes
        writes, plainest = tool.writes, self.plainest(tool)
        entries = []
        for item in items:
            entry: Json = (
                next(iter(writes.items.get(plainest)), {}) if writes.value.location or not writes.creates else {}
            )
            if writes.creates:
                entry = writes.value.put(entry, item)
            else:
                if writes.updates:
                    schema, example = value_schema(tool), writes.value.get(entry) or {}
                    needed = {name: example[name] for name in schema.get("required", ()) if name in example}
                    entry = writes.value.put(entry, needed | {n: item[n] for n in self.fields_of(tool) if n in item})
                entry = writes.id.put(entry, self.id_of(item))
            entries.append(entry)
        arguments = writes.items.put(plainest, entries)
        for kept in request_fields(tool):
            arguments = kept.put(arguments, kept.get(plainest)) if any(kept.find(plainest)) else arguments
        return arguments

    def fields_of(self, tool: Tool) -> list[str]:
        return [name for branch in branches(value_schema(tool)) for name in fields(branch)]

    @property
    def can_read_back(self) -> bool:
        return self.finder is not None

    @cached_property
    def templates(self) -> list[JsonObject]:
        """Valid items, smallest first."""
        items = (item for payload in self._payloads(self.writer) for item in written_values(self.writer, payload))
        unique = {canonical(self.with_id(item, STEM)): self.with_id(item, STEM) for item in items}
        return sorted(unique.values(), key=byte_size)

    @cached_property
    def kinds(self) -> list[JsonObject]:
        """The fullest item of each alternative of the item's schema."""
        return list({canonical(branch_for(self.item_schema, each)): each for each in self.templates}.values())

    def id_of(self, item: Json) -> Json:
        """The name by which the run knows the item. Where the server makes ids, the store translates it."""
        return self.name_field.get(item)

    def with_id(self, item: JsonObject, item_id: str) -> JsonObject:
        return self.name_field.put(item, item_id)

    def accepts(self, arguments: Json) -> bool:
        return judge(self.contract, self.tool, arguments, most=1).verdict.valid

    def accepts_item(self, item: JsonObject) -> bool:
        return judge(self.contract, self.writer, self.arguments_for(self.writer, [item]), most=1).verdict.valid

    def plain_texts(self, item: JsonObject) -> Iterator[tuple[Location, JsonObject]]:
        return ((at, schema) for at, value, schema in self._plain_values(item) if is_free_text(schema, value))

    @cached_property
    def plain_number(self) -> tuple[str, JsonObject] | None:
        """A field that tells one version of an item from another, where no text can."""
        values = (each for item in self.templates for each in self._plain_values(item) if len(each[0]) == 1)
        numbers = ((str(at[0]), schema) for at, value, schema in values if type(value) in (int, float))
        return next((each for each in numbers if "enum" not in each[1] and each[1].get("maximum", 1e9) >= 1e5), None)

    def _plain_values(self, item: JsonObject) -> Iterator[tuple[Location, Json, JsonObject]]:
        """What no declaration bears on, so that any server must let it change."""
        collection = self.writes.collection
        queries = [self.name_field, collection.id, *collection.unique]
        queries += [query for each in collection.references for query in (each.source, each.target)]
        if collection.immutable:
            queries += [*collection.immutable.paths, *collection.immutable.write_once, *collection.immutable.free]
        bound = [location for query in queries for location, _ in query.find(item)]
        updatable = self.fields_of(self.updater or self.writer)
        for location, value, schema in described(self.item_schema, item):
            is_bound = any(location[: len(each)] == each for each in bound)
            if location and location[0] in updatable and not is_bound:
                yield location, value, schema

    def stamped(self, item: JsonObject, stamp: str) -> JsonObject:
        """The item with the stamp as its first plain text, if it has any that is long enough."""
        # Most items differ from an earlier one only in their fresh names, and finding the place is slow.
        if (shape := _FRESH_NAME.sub("", compact(item))) not in self._plain_texts_by_shape:
            self._plain_texts_by_shape[shape] = list(self.plain_texts(item))
        for location, schema in self._plain_texts_by_shape[shape]:
            if schema.get("minLength", 0) <= len(stamp) <= schema.get("maxLength", len(stamp)):
                return replaced(item, location, stamp)  # type: ignore[no-any-return]
        return item

    @cached_property
    def plain_item(self) -> JsonObject:
        """The smallest item, or the smallest with text to change, so that an update can be told from none."""
        if not self.templates:
            raise Undecided(f"no valid item could be made for {self.writer.name}; add an example")
        return next((each for each in self.templates if any(self.plain_texts(each))), self.templates[0])

    def name_places(self, tool: Tool, arguments: Json) -> list[Location]:
        """Where the arguments hold text that must be this run's own: ids that callers choose, markers and keys."""
        places: list[Location] = []
        if (writes := tool.writes) and writes.mode != "delete":
            name = writes.collection.marker or (writes.id if writes.creates else None)
            for index, item in enumerate(writes.items.get(arguments)) if name else ():
                base = writes.items.location(index) + writes.value.location
                places += [base + at for at, _ in name.find(writes.value.get(item))] if name else []
        if not (self.collection and self.collection.marker):
            places += id_places(tool, arguments)
        return places + ([at for at, _ in tool.idempotency.key.find(arguments)] if tool.idempotency else [])

    def as_guest(self, tool: Tool, arguments: JsonObject) -> JsonObject:
        """The arguments with each id and key made one of this run's own. Equal ids stay equal."""
        names: dict[str, str] = {}
        for place in self.name_places(tool, arguments):
            if isinstance(name := value_at(arguments, place), str) and name:
                # An example that is about an id's length keeps it.
                own = names.setdefault(name, f"{STEM}n{len(names)}".ljust(len(name), "x"))
                arguments = replaced(arguments, place, own)
        return arguments

    def _payloads(self, tool: Tool) -> list[JsonObject]:
        if tool.name not in self._payloads_by_tool:
            found = (self._prepared(tool, each) for each in self._candidate_payloads(tool))
            valid = (each for each in found if judge(self.contract, tool, each, most=1).verdict.valid)
            self._payloads_by_tool[tool.name] = list({canonical(each): each for each in valid}.values())
        return self._payloads_by_tool[tool.name]

    def _candidate_payloads(self, tool: Tool) -> Iterator[JsonObject]:
        wanted = (tool.name, "arguments", True, "must")
        given = [
            each.payload for each in self.contract.examples if (each.tool, each.part, each.valid, each.level) == wanted
        ]
        yield from sorted(given, key=byte_size)
        # Sampled ones come after the examples, to reach the fields that those leave out.
        for full in (False, True):
            made = (sample(tool.input.document, full=full, turn=turn) for turn in range(_SAMPLED_ALTERNATIVES))
            yield from (each for each in made if isinstance(each, dict))

    def _prepared(self, tool: Tool, payload: JsonObject) -> JsonObject:
        if (writes := tool.writes) and writes.items.many and not writes.items.get(payload):
            # A batch of none says nothing about items.
            payload = writes.items.put(payload, [sample(tool.item_schema)])
        if writes and writes.creates and not writes.items.many and not any(writes.items.field.find(payload)):
            payload = writes.items.put(payload, [sample(tool.item_schema)])
        if writes and writes.creates:
            name = writes.collection.marker or writes.id
            for index, value in enumerate(writes.items.get(payload)):
                base = writes.items.location(index) + writes.value.location
                if isinstance(value := writes.value.get(value), dict) and not any(name.find(value)):
                    payload = replaced(payload, base + name.location, f"unnamed{index}")
        payload = self.as_guest(tool, derivable(tool, payload))
        if tool.paging and any(tool.paging.cursor.find(payload)):
            # Only the server can make a valid one.
            payload = removed(payload, tool.paging.cursor.location)
        if writes and tool is self.writer_or_none:
            for index, item in enumerate(written_values(tool, payload)):
                for location, _ in list(self.plain_texts(item))[:1]:
                    stamp = value_at(self.stamped(item, f"{STEM} text {index}"), location)
                    payload = replaced(payload, writes.items.location(index) + writes.value.location + location, stamp)
        return payload
