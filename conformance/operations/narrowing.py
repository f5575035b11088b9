"""The arguments that narrow a read: its filters, and the query of its search."""

from collections.abc import Iterable, Sequence

from troth.contract.documents.paths import Field
from troth.contract.documents.samples import sample
from troth.contract.documents.schema import Schema, schema_at
from troth.contract.documents.segments import named
from troth.contract.documents.values import Json, JsonObject
from troth.contract.format.manifest import Reads, Tool

QUERY = "(query)"
"""Stands for the field of a criterion that is a search, which may look in several."""


def spellings(values: Sequence[Json]) -> list[Json]:
    """The ways to give these values in one field: a single one by itself, and any number as an array."""
    return [values[0], list(values)] if len(values) == 1 else [list(values)]


class Criterion:
    """One argument that narrows a read."""

    def __init__(self, tool: Tool, argument: Field, field: str) -> None:
        self.argument, self.name, self.field, self.is_query = argument, argument.text, field, field == QUERY
        document, place = tool.input.document, argument.location
        self.schema = tool.argument_schema(argument)
        around = [schema_at(document, place[:depth]) or {} for depth in range(len(place) + 1)]
        defaults = (named(schema.get("default"), place[depth:]) for depth, schema in enumerate(around))
        self.default: Json = next((each for each in defaults if each is not None), None)
        self.is_required = all(step in schema.get("required", ()) for step, schema in zip(place, around, strict=False))
        pins: JsonObject = {}
        for pinned, value in tool.pinned:
            pins = pinned.put(pins, value)
        self.always_narrows = self.is_required or self.narrows(pins)
        is_kept_out = any(place[: len(each.location)] == each.location for each in tool.scenario_only)
        self.can_vary = schema_at(document, place) is not None and not argument.nodes(pins) and not is_kept_out
        """Whether derived calls may give it values of their own."""
        self.accepts = Schema(self.schema).accepts

    def narrows(self, arguments: Json) -> bool:
        return self.argument.get(arguments) is not None or self.default is not None

    def spelled(self, members: Sequence[Json]) -> Json:
        """The argument that asks for any of these values, or None if its schema has none."""
        return next(filter(self.accepts, spellings(members)), None)


class Narrowing:
    """All the criteria of one read."""

    def __init__(self, tool: Tool, reads: Reads) -> None:
        self._input = tool.input
        self.filters = [Criterion(tool, each.argument, str(each.field.location[0])) for each in reads.filters]
        self.query = Criterion(tool, reads.search.query, QUERY) if reads.search else None
        self.criteria = [*self.filters, *filter(None, [self.query])]
        # Only beside paging or filters does a contract say what a search gives without its query.
        if self.query and not (self.filters or tool.paging):
            self.query.always_narrows = True
        self.is_always = self._needs_one_of(self.criteria)
        """No call of the read gives the whole list."""
        self.needs_a_filter = self._needs_one_of(self.filters)

    def __getitem__(self, name: str) -> Criterion:
        return next(each for each in self.criteria if each.name == name)

    def narrows(self, arguments: Json) -> bool:
        return self.is_always or any(each.narrows(arguments) for each in self.criteria)

    def can_do_without(self, criterion: Criterion) -> bool:
        """Whether the contract says what the read gives when this one is left out. Of a default query, it does not."""
        if criterion.is_required or (criterion.is_query and criterion.always_narrows):
            return False
        return not self.is_always or any(each.always_narrows for each in self.criteria)

    def encode(self, arguments: JsonObject, given: Iterable[tuple[str, Json]]) -> JsonObject:
        """With these criteria, and of the others only those that are required."""
        for each in self.criteria:
            arguments = arguments if each.is_required else each.argument.without(arguments)
        for name, value in given:
            arguments = self[name].argument.put(arguments, value)
        return arguments

    def _needs_one_of(self, criteria: list[Criterion]) -> bool:
        if not criteria or any(each.always_narrows for each in criteria):
            return bool(criteria)
        # A schema may demand one of several, with none of them required by itself.
        fullest = bare = sample(self._input.document, full=True)
        for each in criteria:
            bare = each.argument.without(bare)
        return self._input.accepts(fullest) and not self._input.accepts(bare)
