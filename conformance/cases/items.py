"""Valid items of a collection, and where they have text that is free to change."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from troth.conformance.cases.examples import valid_arguments
from troth.conformance.model.events import Write
from troth.conformance.names import PREFIX, STEM, VERSION_SIGN
from troth.conformance.operations.roles import Roles
from troth.conformance.operations.tools import ToolAdapter
from troth.conformance.operations.writing import HANDLE
from troth.contract.documents.samples import is_free_text
from troth.contract.documents.schema import branch_for, described
from troth.contract.documents.values import Json, JsonObject, Location, byte_size, canonical, compact, replaced

_FRESH_NAME = re.compile(f"(Text [0-9]+ of )?{PREFIX}[0-9a-f]+")


class ItemTemplates:
    """Raises Undecided if no tool creates items, or no valid arguments can be made for it."""

    def __init__(self, roles: Roles) -> None:
        self._roles, self._writer = roles, roles.writer
        self.schema, self.name_of, self.named = self._writer.item_schema, self._writer.name_in, self._writer.named
        self._plain_texts_by_shape: dict[str, list[tuple[Location, JsonObject]]] = {}
        self.payloads = list(map(self._with_texts, valid_arguments(roles.creator)))
        """Valid arguments for the tool that creates."""
        items = (self.named(item, STEM) for each in self.payloads for item in self._writer.items_in(each))
        self.all = sorted({canonical(each): each for each in items}.values(), key=byte_size)
        self.plain = next((each for each in self.all if any(self.plain_texts(each))), self.all[0])
        """The smallest item, or the smallest with text to change, so that an update can be told from none."""

    @cached_property
    def kinds(self) -> list[JsonObject]:
        """The fullest item of each alternative of the item's schema."""
        return list({canonical(branch_for(self.schema, each)): each for each in self.all}.values())

    @cached_property
    def plain_number(self) -> tuple[str, JsonObject] | None:
        """A field that tells one version of an item from another, where no text can."""
        values = (each for item in self.all for each in self._plain_values(item) if len(each[0]) == 1)
        numbers = ((str(at[0]), schema) for at, value, schema in values if type(value) in (int, float))
        return next((each for each in numbers if "enum" not in each[1] and each[1].get("maximum", 1e9) >= 1e5), None)

    def arguments_for(self, tool: ToolAdapter, items: Sequence[JsonObject]) -> JsonObject:
        """A write of these items. Its key and revision are still those of an example."""
        example = valid_arguments(tool)[0]
        if not tool.writer:
            return example
        return tool.writer.encode(Write(tool.writer.rules, tuple((self.name_of(e), e) for e in items)), example)

    def accepts(self, item: JsonObject) -> bool:
        return self._roles.creator.judge(self.arguments_for(self._roles.creator, [item])).valid

    def plain_texts(self, item: JsonObject) -> Iterator[tuple[Location, JsonObject]]:
        return ((at, schema) for at, value, schema in self._plain_values(item) if is_free_text(schema, value))

    def stamped(self, item: JsonObject, stamp: str) -> JsonObject:
        """The item with the stamp as its first plain text, if it has any that is long enough."""
        # Most items differ from an earlier one only in their fresh names, and finding the place is slow.
        if (shape := _FRESH_NAME.sub("", compact(item))) not in self._plain_texts_by_shape:
            self._plain_texts_by_shape[shape] = list(self.plain_texts(item))
        for location, schema in self._plain_texts_by_shape[shape]:
            if schema.get("minLength", 0) <= len(stamp) <= schema.get("maxLength", len(stamp)):
                return replaced(item, location, stamp)  # type: ignore[no-any-return]
        return item

    def remarked(self, item: JsonObject, text: str) -> JsonObject:
        """The item with this text behind the name in its marker, if an update can write that."""
        collection, updater = self._roles.collection, self._roles.updater
        if collection.has_server_ids and updater and updater.writer and collection.name_field in updater.writer.fields:
            newer = self._writer.versioned(item, text)
            return newer if collection.may_change(item, newer) and self.accepts(newer) else item
        return item

    def text_in(self, item: JsonObject, field: str) -> Json:
        """A top field's value. Of a marker, it is what follows the name."""
        value = item.get(field)
        return value.partition(VERSION_SIGN)[2] if self._is_marker(field) and isinstance(value, str) else value

    def with_text(self, item: JsonObject, field: str, text: str) -> JsonObject:
        return self._writer.versioned(item, text) if self._is_marker(field) else item | {field: text}

    def addressed(self, given: JsonObject, name: str) -> JsonObject:
        """Just these fields, as a write to the named item."""
        return given | {HANDLE: name}

    def _is_marker(self, field: str) -> bool:
        return self._roles.collection.has_server_ids and field == self._roles.collection.name_field

    def _plain_values(self, item: JsonObject) -> Iterator[tuple[Location, Json, JsonObject]]:
        """What no declaration bears on, so that any server must let it change."""
        bound, name = self._roles.collection.bound_places(item), self.name_of(item)
        updater = self._roles.updater and self._roles.updater.writer
        for location, value, schema in described(self.schema, item):
            is_bound = value is name or any(location[: len(each)] == each for each in bound)
            if location and location[0] in (updater or self._writer).fields and not is_bound:
                yield location, value, schema

    def _with_texts(self, arguments: JsonObject) -> JsonObject:
        for index, (place, item) in enumerate(self._writer.placed_items(arguments)):
            text = f"{STEM} text {index}"
            for at, schema in list(self.plain_texts(item))[:1]:
                if schema.get("minLength", 0) <= len(text) <= schema.get("maxLength", len(text)):
                    arguments = replaced(arguments, place + at, text)
        return arguments
