"""Values to narrow a read by, and the writes that give them to an item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from troth.conformance.cases.case import Case
from troth.conformance.cases.items import ItemTemplates
from troth.conformance.model.events import ADDED, Kind
from troth.conformance.operations.narrowing import Criterion, spellings
from troth.conformance.operations.roles import Roles
from troth.conformance.operations.tools import ToolAdapter
from troth.contract.documents.samples import other_value, sample
from troth.contract.documents.schema import Schema, branches, schema_at
from troth.contract.documents.values import Json, JsonObject, same


@dataclass(frozen=True)
class Way:
    """One way to read a collection: a tool, by itself or narrowed by one criterion."""

    tool: ToolAdapter
    criteria: tuple[str, ...] = ()


def ways_to_read(roles: Roles) -> Iterator[Case[Way]]:
    for tool in roles.readers:
        reader = roles.reader(tool)
        if reader.gets or reader.lists:
            yield Case(tool.name, Way(tool))
        for each in (each for each in reader.narrowing.criteria if each.can_vary):
            yield Case(f"{tool.name} by {each.name}", Way(tool, (each.name,)))


def members(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def candidates(criterion: Criterion, items: ItemTemplates, texts: Sequence[str]) -> Iterator[Json]:
    """Single values that the filter might take, the most telling first."""
    yield from members(criterion.default)
    yield from texts
    for schema in (*_leaves(criterion.schema), *_leaves(schema_at(items.schema, (criterion.field,)))):
        yield from schema.get("enum", ())
        yield (first := sample(schema))
        yield other_value(schema, first)
    for item in items.all:
        yield from members(item.get(criterion.field))


def _leaves(schema: Json) -> Iterator[JsonObject]:
    for branch in branches(schema or {}):
        yield from branches(branch["items"]) if "items" in branch else [branch]


def created_with(items: ItemTemplates, item: JsonObject, field: str, values: Sequence[Json]) -> JsonObject | None:
    """The new item with just these values in the field, if the tool that creates can write that."""
    if schema_at(items.schema, (field,)) is None:
        return None
    return next(filter(items.accepts, (item | {field: each} for each in spellings(values))), None)


def later_write(roles: Roles, field: str, values: Sequence[Json]) -> tuple[ToolAdapter, JsonObject] | None:
    """A tool that puts these values in the field of a stored item, and what it is given for that."""
    for tool in roles.writers:
        if not (writer := tool.writer):
            continue
        if tool.updates and field in writer.fields:
            accepts = Schema(schema_at(writer.item_schema, (field,)) or {}).accepts
            for value in filter(accepts, spellings(values)):
                return tool, {field: value}
        elif tool.kind is Kind.SET and field in writer.constants:
            if same(members(writer.constants[field]), list(values)):
                return tool, {}
        elif writer.rules.field == field and writer.rules.adds_to in ("set", "list"):
            is_one_text = len(values) == 1 and isinstance(values[0], str)
            if is_one_text and Schema(writer.added_schema).accepts(values[0]):
                return tool, {ADDED: list(values)}
    return None
