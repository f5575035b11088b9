"""Find a payload that one schema accepts and another refuses."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from troth.contract.diff.forms import accepts, alternatives
from troth.contract.documents.samples import LONGEST, plain_numbers, plain_texts
from troth.contract.documents.schema import fields
from troth.contract.documents.values import Json, JsonObject, removed, replaced, walk

ABSENT = object()
"""As a probe: leave the field out."""
Route = tuple[tuple[JsonObject, str | int], ...]
"""Each enclosing schema, with the step that leads into it. The step 0 stands for any item."""


def values_of(schema: Json) -> Iterator[Json]:
    """Values that a bare schema accepts, the plainest first."""
    return (value for member in alternatives(schema) for value in _tries(member) if accepts(member, value))


def sized(schema: JsonObject, size: int) -> list[Json]:
    """Text or an array of that size."""
    if not 0 <= size <= LONGEST:
        return []
    items = _first(schema.get("items", {}))
    distinct = [[f"x{n}" for n in range(size)], list(range(size))] if schema.get("uniqueItems") else []
    return ["x" * size, items * size, *distinct]


def witness(route: Route, probes: Sequence[Json], shows: Callable[[Json], bool], examples: Sequence[Json]) -> Json:
    """A whole payload with a probe at the route's end, that shows the difference; or None."""
    built = (_wrapped(route, probe) for probe in probes)
    grafted = (each for example in examples for probe in probes for each in _grafted(example, route, probe))
    return next((each for each in chain(built, grafted) if shows(each)), None)


def _first(schema: Json) -> list[Json]:
    return list(islice(values_of(schema), 1))


def _least(member: JsonObject) -> JsonObject:
    return {name: value for name in member.get("required", ()) for value in _first(fields(member).get(name, {}))}


def _tries(member: JsonObject) -> Iterator[Json]:
    if "enum" in member:
        yield from member["enum"]
        return
    declared = member.get("type")
    if declared in ("string", None):
        yield from plain_texts(member)
    if declared in ("integer", "number", None):
        yield from plain_numbers(member)
    if declared in ("object", None):
        yield (least := _least(member))
        yield from (least | {name: value} for name, part in fields(member).items() for value in _first(part))
    if declared in ("array", None):
        yield from sized(member, member.get("minItems", 0))[1:]
        yield from sized(member, member.get("minItems", 0) + 1)[1:]
    yield from (True, False, None)


def _wrapped(route: Route, value: Json) -> Json:
    for parent, step in reversed(route):
        if isinstance(step, int):
            value = [value] * min(parent.get("minItems", 1), LONGEST)
        else:
            value = {name: each for name, each in (_least(parent) | {step: value}).items() if each is not ABSENT}
    return value


def _grafted(example: Json, route: Route, probe: Json) -> Iterator[Json]:
    """An example helps where a required field has a pattern that no plain value fits."""
    steps = tuple(step for _, step in route)
    if not steps:
        yield example
        return
    for location, parent in walk(example):
        if tuple(0 if isinstance(step, int) else step for step in location) != steps[:-1]:
            continue
        if (isinstance(parent, list) and parent) if steps[-1] == 0 else isinstance(parent, dict):
            filled = replaced(example, (*location, steps[-1]), probe)
            yield removed(filled, (*location, steps[-1])) if probe is ABSENT else filled
