"""The places in a tool's arguments, at every depth and in every union branch, and edits at them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from troth.conformance.cases.tool_under_test import ToolUnderTest
from troth.conformance.names import ANY_STEM
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.schema import branch_for, branches, described, discriminator, fields
from troth.contract.documents.values import Json, JsonObject, Location, replaced, value_at, walk

Role = Literal["name", "lookup", "revision", "cursor", "data"]


@dataclass(frozen=True, eq=False)
class Site:
    label: str
    payload: JsonObject
    location: Location
    schema: JsonObject
    required: bool
    role: Role

    @property
    def value(self) -> Json:
        return value_at(self.payload, self.location)


@cache
def sites(subject: ToolUnderTest) -> list[Site]:
    """Each place once, in the smallest payload that has it."""
    found: dict[str, Site] = {}
    tool, pager, payloads = subject.tool, subject.tool.pager, subject.payloads
    with_cursor = [replaced(payloads[0], pager.position_place, "a cursor" if pager.by_cursor else 0)] if pager else []
    for payload in (*payloads, *with_cursor):
        names = tool.name_places(payload)
        for label, location, schema, required in _places(tool.input.document, payload, "$", (), True):
            # An id of a stored item is never varied, nor is what holds one: the result might be someone else's id.
            if label not in found and not subject.is_fixed(location, payload):
                found[label] = Site(label, payload, location, schema, required, _role(tool, location, names))
    return list(found.values())


def _places(
    schema: Json, value: Json, label: str, location: Location, required: bool
) -> Iterator[tuple[str, Location, JsonObject, bool]]:
    branch = branch_for(schema, value)
    if len(alternatives := branches(schema)) > 1:
        tag = discriminator(alternatives)
        label += f"({value[tag[0]] if tag else alternatives.index(branch) + 1})"
    yield label, location, branch, required
    if isinstance(value, dict):
        for name, part in fields(branch).items():
            if name in value:
                needed = name in branch.get("required", ())
                yield from _places(part, value[name], f"{label}.{name}", (*location, name), needed)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _places(branch.get("items"), each, f"{label}[*]", (*location, index), False)


def _role(tool: ToolAdapter, location: Location, names: list[Location]) -> Role:
    if location == tool.revision_place:
        return "revision"
    if tool.pager and tool.pager.by_cursor and location == tool.pager.position_place:
        return "cursor"
    if any(reader.is_among_ids(location) for reader in tool.readers.values()):
        return "lookup"
    return "name" if location in names else "data"


def edited(tool: ToolAdapter, payload: JsonObject, location: Location, new: Json) -> JsonObject:
    """The payload with a new value. Text that is tied to it by a reference follows, so that it is the only change."""
    places = [location]
    if tool.writer and isinstance(new, str):
        old = value_at(payload, location)
        for base, item in tool.writer.placed_items(payload):
            for sources, targets in tool.writer.collection.references(item):
                tied = [base + at for at, value in (sources | targets).items() if value == old]
                places += tied if location in tied else []
    for place in places:
        payload = replaced(payload, place, new)
    return payload


def grown(subject: ToolUnderTest, payload: JsonObject, location: Location, length: int) -> JsonObject | None:
    """The payload with the array there at this length, by copies that differ wherever they must."""
    elements = value_at(payload, location)
    if length <= len(elements):
        return replaced(payload, location, elements[:length])  # type: ignore[no-any-return]
    if not elements:
        return None
    first = (*location, 0)
    distinct = [at[len(first) :] for at in _must_differ(subject.tool, payload, location) if at[: len(first)] == first]
    copies = []
    for number in range(len(elements), length):
        copy = elements[0]
        for at, value in walk(elements[0]):
            if isinstance(value, str) and (at in distinct or not at or ANY_STEM.search(value)):
                numbered, stems = ANY_STEM.subn(rf"\g<0>c{number}", value)
                numbered = numbered if stems else f"{value}c{number}"
                copy = replaced(copy, at, numbered)
        copies.append(copy)
    return replaced(payload, location, elements + copies)  # type: ignore[no-any-return]


def _must_differ(tool: ToolAdapter, payload: JsonObject, array: Location) -> list[Location]:
    places = tool.unique_places(payload)
    if tool.writer and not tool.writer.is_batch(array):
        for base, item in tool.writer.placed_items(payload):
            places += [base + at for at in tool.writer.collection.unique_places(item)]
    return places


def optional_places(schema: Json, value: Json) -> Iterator[Location]:
    for location, node, branch in described(schema, value):
        if isinstance(node, dict):
            yield from ((*location, n) for n in fields(branch) if n in node and n not in branch.get("required", ()))
