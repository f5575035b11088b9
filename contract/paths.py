"""The JSONPath expressions of a manifest."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import jsonpath_rfc9535
from jsonpath_rfc9535 import JSONPathQuery
from jsonpath_rfc9535.filter_expressions import (
    ComparisonExpression,
    Expression,
    FilterContext,
    FilterQuery,
    RootFilterQuery,
    StringLiteral,
)
from jsonpath_rfc9535.segments import JSONPathChildSegment, JSONPathSegment
from jsonpath_rfc9535.selectors import FilterSelector, NameSelector, WildcardSelector

from troth.contract.values import Json, JsonObject, Location, removed, replaced

_Nodes: TypeAlias = list[tuple[Location, Json]]
_Step: TypeAlias = Callable[[_Nodes, Json], _Nodes]
"""From the nodes so far and the root, to the next nodes."""


class Query:
    """Any RFC 9535 path. Raises ValueError for text that is not one.

    The library parses every path. The common kinds, which run for each item of each write, are then evaluated here,
    several times faster.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._compiled = jsonpath_rfc9535.compile(text)
        except jsonpath_rfc9535.JSONPathError as error:
            raise ValueError(f"{text} is not a JSONPath: {error}") from None
        steps = [step for each in self._compiled.segments if (step := _step(each))]
        self._steps = steps if len(steps) == len(self._compiled.segments) else [self._by_library]

    def __str__(self) -> str:
        return self.text

    def nodes(self, document: Json) -> _Nodes:
        found: _Nodes = [((), document)]
        for step in self._steps:
            if not (found := step(found, document)):
                break
        return found

    def find(self, document: Json) -> Iterator[tuple[Location, Json]]:
        return iter(self.nodes(document))

    def values(self, document: Json) -> list[Json]:
        return [value for _, value in self.nodes(document)]

    def _by_library(self, _: _Nodes, root: Json) -> _Nodes:
        return [(node.location, node.value) for node in self._compiled.finditer(root)]


class Field(Query):
    """A path of names alone, which can therefore be written to as well."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        if (names := _names(self._compiled)) is None:
            raise ValueError(f"{text} must name one field, as $.a.b does")
        self.location: Location = names

    def get(self, document: Json) -> Json:
        """The value, or None where there is none."""
        return _named(document, self.location)

    def put(self, document: JsonObject, value: Json) -> JsonObject:
        copy: JsonObject = replaced(document, self.location, value)
        return copy

    def without(self, document: Json) -> Json:
        """The document, or a copy that lacks the field."""
        return removed(document, self.location) if self.location and self.nodes(document) else document


class Items:
    """Where a payload holds items: an array (`$.notes[*]`), or a single one (`$.note`)."""

    def __init__(self, text: str) -> None:
        self.many = text.endswith("[*]")
        self.field = Field(text.removesuffix("[*]"))

    def get(self, document: Json) -> list[Json]:
        found = self.field.get(document)
        if self.many:
            return found if isinstance(found, list) else []
        return [] if found is None else [found]

    def put(self, document: JsonObject, items: list[Json]) -> JsonObject:
        return self.field.put(document, items if self.many else items[0])

    def location(self, index: int) -> Location:
        return (*self.field.location, index) if self.many else self.field.location


def _names(query: JSONPathQuery) -> Location | None:
    names = []
    for segment in query.segments:
        selector, *others = segment.selectors
        if others or not isinstance(segment, JSONPathChildSegment) or not isinstance(selector, NameSelector):
            return None
        names.append(selector.name)
    return tuple(names)


def _named(value: Json, names: Location) -> Json:
    for name in names:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def _step(segment: JSONPathSegment) -> _Step | None:
    if not isinstance(segment, JSONPathChildSegment):
        return None
    names = [each.name for each in segment.selectors if isinstance(each, NameSelector)]
    match segment.selectors:
        case selectors if len(selectors) == len(names):
            return _members(names)
        case [WildcardSelector()]:
            return _children
        case [FilterSelector() as selector]:
            return _children_equal(selector)
    return None


def _members(names: list[str]) -> _Step:
    def step(nodes: _Nodes, _: Json) -> _Nodes:
        found = []
        for location, value in nodes:
            if isinstance(value, dict):
                for name in names:
                    if name in value:
                        found.append(((*location, name), value[name]))
        return found

    return step


def _children(nodes: _Nodes, _: Json) -> _Nodes:
    found: _Nodes = []
    for location, value in nodes:
        if isinstance(value, (dict, list)):
            for key, child in value.items() if isinstance(value, dict) else enumerate(value):
                found.append(((*location, key), child))
    return found


def _children_equal(selector: FilterSelector) -> _Step | None:
    test = selector.expression.expression
    if not isinstance(test, ComparisonExpression) or test.operator != "==":
        return None
    left, right = _operand(test.left), _operand(test.right)
    if not (left and right):
        return None

    def holds(child: Json, root: Json) -> bool:
        # Text equals only the same text. Numbers, booleans and absent values have rules, which the library knows.
        if isinstance(text := left(child, root), str):
            return bool(text == right(child, root))
        return selector.expression.evaluate(FilterContext(env=selector.env, current=child, root=root))

    return lambda nodes, root: [node for node in _children(nodes, root) if holds(node[1], root)]


def _operand(expression: Expression) -> Callable[[Json, Json], Json] | None:
    if isinstance(expression, StringLiteral):
        return lambda _child, _root: expression.value
    if not isinstance(expression, FilterQuery) or (names := _names(expression.query)) is None:
        return None
    if isinstance(expression, RootFilterQuery):
        return lambda _child, root: _named(root, names)
    return lambda child, _root: _named(child, names)
