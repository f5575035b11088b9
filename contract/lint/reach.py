"""Follow a JSONPath through schemas instead of values."""

from collections.abc import Iterator
from difflib import get_close_matches

import jsonpath_rfc9535
from jsonpath_rfc9535 import filter_expressions as f
from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment
from jsonpath_rfc9535.selectors import FilterSelector, JSONPathSelector, NameSelector, WildcardSelector

from troth.contract.documents.schema import Schema, branches, distinct, fields
from troth.contract.documents.values import Json, JsonObject, compact

Shapes = list[JsonObject]
"""The schemas that a value may fit."""


class Dead(Exception):
    def __init__(self, cause: str, fix: str) -> None:
        self.cause, self.fix = cause, fix


def reach(path: str, root: Shapes) -> Shapes:
    """The schemas of what the path selects. Raises Dead where some part of it can select nothing."""
    return _follow(jsonpath_rfc9535.compile(path), root, root)


def _spread(schemas: list[Json]) -> Shapes:
    shapes = []
    for branch in (branch for schema in distinct(schemas) if schema is not False for branch in branches(schema)):
        parts = _spread(branch.get("allOf", []))
        conditional = [branch[word] for word in ("then", "else") if word in branch]
        shapes += parts + [each for each in _spread(conditional) if fields(each)]
        shapes += [branch] if not parts or fields(branch) or "items" in branch else []
    return distinct(shapes)


def _may_be(shape: JsonObject, wanted: str) -> bool:
    declared = shape.get("type")
    if declared is None:
        other = "items" if wanted == "object" else "properties"
        return not shape.keys() & {"const", "enum", other}
    return wanted in ([declared] if isinstance(declared, str) else declared)


def _undeclared(shape: JsonObject) -> list[Json]:
    """An object that lists its fields is taken at its word, even if it is open: else no typo would show."""
    if not _may_be(shape, "object"):
        return []
    rest = shape.get("additionalProperties", not fields(shape))
    return [*shape.get("patternProperties", {}).values(), False if rest is True and fields(shape) else rest]


def _items(shape: JsonObject) -> list[Json]:
    return [*shape.get("prefixItems", ()), shape.get("items", {})] if _may_be(shape, "array") else []


def _children(shapes: Shapes) -> Shapes:
    return _spread([part for s in shapes for part in (*fields(s).values(), *_undeclared(s), *_items(s))])


def _descendants(shapes: Shapes) -> Iterator[JsonObject]:
    yield from shapes
    if children := _children([shape for shape in shapes if shape]):
        yield from _descendants(children)


def _follow(query: jsonpath_rfc9535.JSONPathQuery, start: Shapes, root: Shapes) -> Shapes:
    shapes = _spread(start)
    for segment in query.segments:
        if isinstance(segment, JSONPathRecursiveDescentSegment):
            shapes = list(_descendants(shapes))
        shapes = [found for selector in segment.selectors for found in _select(selector, shapes, root)]
    return shapes


def _select(selector: JSONPathSelector, shapes: Shapes, root: Shapes) -> Shapes:
    if isinstance(selector, NameSelector):
        name = selector.name
        if found := _spread([p for s in shapes for p in ([fields(s)[name]] if name in fields(s) else _undeclared(s))]):
            return found
        known = list(dict.fromkeys(each for shape in shapes for each in fields(shape)))
        if near := get_close_matches(name, known, 1):
            raise Dead(f"there is no field {name!r}", f"write {near[0]!r}, or add the field to the schema")
        if not known and any(map(_items, shapes)):
            raise Dead(f"an array has no field {name!r}", "put [*] before it")
        raise Dead(f"there is no field {name!r}", f"add it to the schema, or use one of: {', '.join(known) or 'none'}")
    any_child = isinstance(selector, WildcardSelector | FilterSelector)
    if not (found := _children(shapes) if any_child else _spread([part for s in shapes for part in _items(s)])):
        raise Dead(f"[{selector}] is applied to something without items", "remove it, or make that field an array")
    return _filtered(selector.expression, found, root) if isinstance(selector, FilterSelector) else found


def _filtered(test: f.Expression, shapes: Shapes, root: Shapes) -> Shapes:
    """The shapes that may pass a filter."""
    if isinstance(test, f.FilterExpression):
        return _filtered(test.expression, shapes, root)
    if isinstance(test, f.LogicalExpression):
        left = _filtered(test.left, shapes, root)
        return (
            _filtered(test.right, left, root) if test.operator == "&&" else left + _filtered(test.right, shapes, root)
        )
    if isinstance(test, f.FilterQuery):
        _follow(test.query, shapes if isinstance(test, f.RelativeFilterQuery) else root, root)
    elif isinstance(test, f.PrefixExpression):
        _filtered(test.right, shapes, root)
    elif isinstance(test, f.FunctionExtension):
        for argument in test.args:
            _filtered(argument, shapes, root)
    elif isinstance(test, f.ComparisonExpression):
        for side, other in ((test.left, test.right), (test.right, test.left)):
            _filtered(side, shapes, root)
            literal = isinstance(other, f.FilterExpressionLiteral) and test.operator == "=="
            if literal and isinstance(side, f.RelativeFilterQuery):
                value = getattr(other, "value", None)
                if not (shapes := [shape for shape in shapes if _may_equal(side, value, shape, root)]):
                    raise Dead(f"{side} is never {compact(value)}", "compare it with a value that the schema allows")
    return shapes


def _may_equal(side: f.RelativeFilterQuery, value: Json, shape: JsonObject, root: Shapes) -> bool:
    try:
        return any(Schema(each).accepts(value) for each in _follow(side.query, [shape], root))
    except Dead:
        return False
