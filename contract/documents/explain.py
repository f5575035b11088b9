"""Turn the validator's errors into problems that say what to do."""

import difflib
import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from weakref import WeakKeyDictionary

from jsonschema_rs import ValidationError

from troth.contract.documents.problem import Problem
from troth.contract.documents.schema import Schema, discriminator, fields
from troth.contract.documents.values import Json, JsonObject, Location, same

# A key that is not shaped like a field's name may be text that ended up in the wrong place.
_SHOWABLE_NAME = re.compile(r"[A-Za-z_$][A-Za-z0-9_.$-]{0,63}")

_TYPE_NAMES = {
    "array": "an array",
    "boolean": "true or false",
    "integer": "an integer",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "a string",
}
_FORMATS = {
    "date-time": "an RFC 3339 time with seconds and an offset, such as 2026-01-31T09:30:00Z",
    "date": "a date such as 2026-01-31",
}
_BOUNDS = {
    "minimum": "at least",
    "maximum": "at most",
    "exclusiveMinimum": "more than",
    "exclusiveMaximum": "less than",
    "multipleOf": "a multiple of",
}
_SIZES = {"Length": "characters", "Items": "items", "Properties": "fields"}
_UNIONS = ("oneOf", "anyOf")
# Enough of an alternative's problems to tell whether it is the one that was meant.
_PROBLEMS_COMPARED = 20

_parts: "WeakKeyDictionary[Schema, _Part]" = WeakKeyDictionary()

_Distances = dict[tuple["_Part", int], tuple[bool, int]]
"""How far each alternative is from a value of one payload, by the value's id. Nested unions ask many times."""


def schema_problems(schema: Schema, value: Json, *, first_only: bool = False) -> Iterator[Problem]:
    """Each problem, found only when it is asked for."""
    if not schema.accepts(value):
        if schema not in _parts:
            _parts[schema] = _Part(schema.document, {})
        yield from islice(_parts[schema].problems(value, (), {}), 1 if first_only else None)


def showable(location: Location) -> Location:
    """The location, up to the first key that should not be repeated."""
    for depth, step in enumerate(location):
        if isinstance(step, str) and not _SHOWABLE_NAME.fullmatch(step):
            return location[:depth]
    return location


class _Part:
    """A schema that is checked one level at a time.

    Asked about a union, the validator builds every error of every branch before it gives one: half a minute for
    150 KB of bad values. So it gets only each level's own keywords, and the way down is chosen here.
    """

    def __init__(self, document: Json, made: dict[tuple[int, bool], "_Part"], optional: bool = False) -> None:
        def part(schema: Json, optional: bool = False) -> _Part:
            if (key := (id(schema), optional)) not in made:
                made[key] = _Part(schema, made, optional)
            return made[key]

        self.whole, self._optional = Schema(document), optional
        keywords = document if isinstance(document, dict) else {}
        # These two depend on what the combined schemas matched, so the validator has to see them together.
        together = "unevaluatedProperties" in keywords or "unevaluatedItems" in keywords
        rules = [] if together else [rule for rule in ("allOf", *_UNIONS) if rule in keywords]
        self._combined = {rule: [part(each, optional) for each in keywords[rule]] for rule in rules}
        required = keywords.get("required", ())
        self._fields = {name: part(each, name not in required) for name, each in fields(keywords).items()}
        self._patterns = {text: part(each) for text, each in keywords.get("patternProperties", {}).items()}
        self._matchers = {text: Schema({"pattern": text}) for text in self._patterns}
        others = keywords.get("additionalProperties")
        self._others = part(others) if isinstance(others, dict) else None
        self._items = part(keywords["items"]) if "items" in keywords else None
        self._first_item = len(keywords.get("prefixItems", ()))

    @cached_property
    def _own(self) -> Schema:
        if not isinstance(self.whole.document, dict):
            return self.whole
        own = {rule: each for rule, each in self.whole.document.items() if rule not in self._combined}
        own["properties"] = dict.fromkeys(self._fields, True)
        own["patternProperties"] = dict.fromkeys(self._patterns, True)
        own |= {rule: True for rule, part in (("additionalProperties", self._others), ("items", self._items)) if part}
        return Schema(own)

    def _for_field(self, name: str) -> list["_Part"]:
        parts = [self._fields[name]] if name in self._fields else []
        parts += [part for text, part in self._patterns.items() if self._matchers[text].accepts(name)]
        return parts or ([self._others] if self._others else [])

    def problems(self, value: Json, location: Location, distances: _Distances) -> Iterator[Problem]:
        if self.whole.accepts(value):
            return
        errors = list(self._own.validator.iter_errors(value))
        mistyped = [each for each in errors if each.kind.name == "type" and not each.instance_path]
        for error in mistyped or errors:
            yield from self._explained(error, value, location)
        if mistyped:
            return
        for rule, parts in self._combined.items():
            if rule == "allOf":
                yield from chain.from_iterable(
                    each.problems(value, location, distances) for each in dict.fromkeys(parts)
                )
            else:
                yield from _union(rule, parts, value, location, distances)
        if isinstance(value, dict):
            for name, member in value.items():
                for part in self._for_field(name):
                    yield from part.problems(member, (*location, name), distances)
        elif isinstance(value, list) and self._items:
            for index in range(self._first_item, len(value)):
                yield from self._items.problems(value[index], (*location, index), distances)

    def _explained(self, error: ValidationError, document: Json, base: Location) -> Iterator[Problem]:
        within, value = _located(error.instance_path, document)
        location, rule = base + within, error.kind.name
        _, schema = _located(error.schema_path[:-1], self.whole.document)
        if rule == "type":
            yield Problem(showable(location), rule, _wrong_type(schema["type"], value, self._optional and not within))
        elif rule in _UNIONS:
            yield from _union(rule, [_Part(each, {}) for each in schema[rule]], value, location, {})
        elif rule == "required":
            yield _at_field(location, error.kind.as_dict()["property"], rule, "is required; add it")
        elif rule in ("additionalProperties", "unevaluatedProperties"):
            for name in error.kind.as_dict()["unexpected"]:
                yield Problem(showable((*location, name)), rule, _unknown_field(name, schema, value))
        else:
            yield Problem(showable(location), rule, _broken(rule, schema, value))


def _union(rule: str, parts: list[_Part], value: Json, location: Location, distances: _Distances) -> Iterator[Problem]:
    """The problems of the alternative that the value is meant as."""
    if fitting := sum(each.whole.accepts(value) for each in parts):
        if fitting > 1 and rule == "oneOf":
            yield Problem(showable(location), rule, "fits several alternatives; make it fit exactly one")
    elif isinstance(value, dict) and (found := discriminator([each.whole.document for each in parts])):
        name, tags = found
        if name not in value:
            yield _at_field(location, name, "required", f"is required; add it as {_either(tags)}")
        elif chosen := [each for each, tag in zip(parts, tags, strict=True) if same(tag, value[name])]:
            yield from chosen[0].problems(value, location, distances)
        else:
            yield _at_field(location, name, "enum", f"must be {_either(tags)}")
    else:
        yield from min(parts, key=lambda each: _distance(each, value, distances)).problems(value, location, distances)


def _distance(part: _Part, value: Json, distances: _Distances) -> tuple[bool, int]:
    """An alternative of the right type is closer than one that stops at the type."""
    if (key := (part, id(value))) not in distances:
        problems = list(islice(part.problems(value, (), distances), _PROBLEMS_COMPARED))
        distances[key] = any(each.rule == "type" and not each.location for each in problems), len(problems)
    return distances[key]


def _at_field(location: Location, name: str, rule: str, message: str) -> Problem:
    """`name` is the schema's, so it can be shown wherever its parent can."""
    shown = showable(location)
    return Problem((*shown, name) if shown == location else shown, rule, message)


def _located(steps: list[str | int], document: Json) -> tuple[Location, Json]:
    """Follow the validator's path, which spells a key such as "007" as a number and leaves out an empty one."""
    location: list[str | int] = []
    for step in steps:
        if isinstance(document, dict):
            spelling = re.compile(rf"\+?0*{step}" if isinstance(step, int) else re.escape(step))
            step = next(filter(spelling.fullmatch, document), "")
            if not step and "" in document:
                rest, document = _located(steps[len(location) :], document[""])
                return (*location, "", *rest), document
        location.append(step)
        document = document[step]
    return tuple(location), document


def _wrong_type(types: str | list[str], value: Json, optional: bool) -> str:
    allowed = [types] if isinstance(types, str) else types
    wanted = " or ".join(_TYPE_NAMES[each] for each in allowed)
    if value is None and optional:
        return f"must be {wanted}, not null; leave it out instead"
    if isinstance(value, str):
        opening = value.lstrip()[:1]
        if (opening == "[" and "array" in allowed) or (opening == "{" and "object" in allowed):
            return f"{wanted} was sent as a string; send it as JSON itself, without the quotes"
    return f"must be {wanted}, not {_kind_of(value)}"


def _kind_of(value: Json) -> str:
    kinds = {bool: "a boolean", int: "a number", float: "a fraction", str: "a string", list: "an array"}
    return "null" if value is None else kinds.get(type(value), "an object")


def _unknown_field(name: str, schema: JsonObject, value: JsonObject) -> str:
    if not _SHOWABLE_NAME.fullmatch(name):
        return f"has an unknown field; use only {', '.join(fields(schema))}"
    unused = [each for each in fields(schema) if each not in value]
    if close := difflib.get_close_matches(name, unused, n=1, cutoff=0.75):
        return f"is not a known field here; did you mean {close[0]}?"
    return "is not a known field here; remove it"


def _broken(rule: str, schema: Json, value: Json) -> str:
    if not isinstance(schema, dict) or rule not in schema:
        return "is not allowed here; remove it"
    limit = schema[rule]
    if unit := _SIZES.get(rule[3:]):
        if rule.startswith("max"):
            return f"has {len(value)} {unit}, and the most is {limit}; shorten it"
        return "must not be empty" if limit == 1 else f"has {len(value)} {unit}, and needs at least {limit}"
    if rule in _BOUNDS:
        return f"must be {_BOUNDS[rule]} {limit}"
    match rule:
        case "const" | "enum":
            return f"must be {_either([limit] if rule == 'const' else limit)}"
        case "format":
            return f"must be {_FORMATS.get(limit, f'a valid {limit}')}"
        case "uniqueItems":
            return "repeats an item; list each once"
        case "propertyNames":
            return f"has a field whose name does not fit {json.dumps(limit)}; rename it"
    wanted = schema.get("description") or f"{rule} {json.dumps(limit)}"
    return f"is not in the required form ({wanted}); correct it"


def _either(options: list[Json]) -> str:
    return " or ".join(json.dumps(each) for each in options)
