"""The places in a tool's arguments, at every depth and in every union branch, and edits at them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from troth.conformance.cases.roles import id_places, needs_stored_items
from troth.conformance.cases.subject import Subject
from troth.conformance.names import STEM
from troth.contract.documents.schema import branch_for, branches, described, discriminator, fields
from troth.contract.documents.values import Json, JsonObject, Location, replaced, value_at, walk
from troth.contract.format.manifest import Tool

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
def sites(subject: Subject) -> list[Site]:
    """Each place once, in the smallest payload that has it."""
    found: dict[str, Site] = {}
    tool, paging = subject.tool, subject.tool.paging
    position = "a cursor" if paging and paging.next else 0
    with_cursor = [paging.cursor.put(each, position) for each in subject.payloads[:1]] if paging else []
    for payload in (*subject.payloads, *with_cursor):
        names = subject.name_places(tool, payload)
        # An id of a stored item is never varied, nor is what holds one: the result might be someone else's id.
        fixed = id_places(tool, payload) if needs_stored_items(tool) else []
        fixed += [field.location for field, _ in subject.pins(tool)]
        for label, location, schema, required in _places(tool.input.document, payload, "$", (), True):
            if label not in found and not any(location and each[: len(location)] == location for each in fixed):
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


def _role(tool: Tool, location: Location, names: list[Location]) -> Role:
    if tool.revision and location == tool.revision.expected.location:
        return "revision"
    if tool.paging and tool.paging.next and location == tool.paging.cursor.location:
        return "cursor"
    if any(reads.by_ids and location[:-1] == reads.by_ids.location for reads in tool.reads):
        return "lookup"
    return "name" if location in names else "data"


def edited(tool: Tool, payload: JsonObject, location: Location, new: Json) -> JsonObject:
    """The payload with a new value. Text that is tied to it by a reference follows, so that it is the only change."""
    places = [location]
    if tool.writes and isinstance(new, str):
        old = value_at(payload, location)
        for index, item in enumerate(tool.writes.items.get(payload)):
            base = tool.writes.items.location(index)
            for reference in tool.writes.collection.references:
                ends = (*reference.source.find(item), *reference.target.find(item))
                tied = [base + at for at, value in ends if value == old]
                places += tied if location in tied else []
    for place in places:
        payload = replaced(payload, place, new)
    return payload


def grown(subject: Subject, payload: JsonObject, location: Location, length: int) -> JsonObject | None:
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
            if isinstance(value, str) and (at in distinct or not at or value.startswith(STEM)):
                copy = replaced(copy, at, f"{value}c{number}")
        copies.append(copy)
    return replaced(payload, location, elements + copies)  # type: ignore[no-any-return]


def _must_differ(tool: Tool, payload: JsonObject, array: Location) -> list[Location]:
    places = [location for query in tool.unique for location, _ in query.find(payload)]
    if tool.writes and array != tool.writes.items.field.location:
        for index, item in enumerate(tool.writes.items.get(payload)):
            base = tool.writes.items.location(index)
            places += [base + at for query in tool.writes.collection.unique for at, _ in query.find(item)]
    return places


def optional_places(schema: Json, value: Json) -> Iterator[Location]:
    for location, node, branch in described(schema, value):
        if isinstance(node, dict):
            yield from ((*location, n) for n in fields(branch) if n in node and n not in branch.get("required", ()))
