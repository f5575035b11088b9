"""Turn the validator's errors into problems that say what to do."""

import difflib
import json
import re
from collections.abc import Iterable, Iterator

from jsonschema_rs import ValidationError

from troth.contract.problems import Problem
from troth.contract.schema import Schema, discriminator, fields
from troth.contract.values import Json, JsonObject, Location, same, value_at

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


def schema_problems(schema: Schema, value: Json, *, first_only: bool = False) -> Iterator[Problem]:
    try:
        schema.validator.validate(value)
    except ValidationError as first:
        yield from _explained([first] if first_only else schema.validator.iter_errors(value), schema.document, value)


def showable(location: Location) -> Location:
    """The location, up to the first key that should not be repeated."""
    for depth, step in enumerate(location):
        if isinstance(step, str) and not _SHOWABLE_NAME.fullmatch(step):
            return location[:depth]
    return location


def _explained(errors: Iterable[ValidationError], root: JsonObject, document: Json) -> Iterator[Problem]:
    mistyped: set[Location] = set()
    for error in errors:
        location, value = _located(error.instance_path, document)
        rule = error.kind.name
        _, schema = _located(error.schema_path[:-1], root)
        if location in mistyped:
            continue
        if rule == "type":
            mistyped.add(location)
            optional = _is_optional(error, root)
            yield Problem(showable(location), rule, _wrong_type(schema["type"], value, optional))
        elif rule in ("oneOf", "anyOf"):
            yield from _union(error, schema[rule], location, root, document)
        elif rule == "required":
            name = error.kind.as_dict()["property"]
            yield Problem((*showable(location), name), rule, "is required; add it")
        elif rule in ("additionalProperties", "unevaluatedProperties"):
            for name in error.kind.as_dict()["unexpected"]:
                yield Problem(showable((*location, name)), rule, _unknown_field(name, schema, value))
        else:
            yield Problem(showable(location), rule, _broken(rule, schema, value))


def _located(steps: list[str | int], document: Json) -> tuple[Location, Json]:
    """Follow the validator's path, in which a key made of digits arrives as a number."""
    location: list[str | int] = []
    for step in steps:
        if isinstance(document, dict) and isinstance(step, int):
            step = next(key for key in document if key.isascii() and key.isdigit() and int(key) == step)
        location.append(step)
        document = document[step]
    return tuple(location), document


def _union(
    error: ValidationError, alternatives: list[Json], location: Location, root: JsonObject, document: Json
) -> Iterator[Problem]:
    per_branch: list[list[ValidationError]] = error.kind.as_dict()["context"]
    value = value_at(document, location)
    if isinstance(value, dict) and (found := discriminator(alternatives)):
        name, tags = found
        chosen = [errors for errors, tag in zip(per_branch, tags, strict=True) if same(tag, value.get(name))]
        if chosen:
            yield from _explained(chosen[0], root, document)
        elif name in value:
            yield Problem((*showable(location), name), "enum", f"must be {_either(tags)}")
        else:
            yield Problem((*showable(location), name), "required", f"is required; add it as {_either(tags)}")
    elif all(per_branch):
        explained = [list(_explained(errors, root, document)) for errors in per_branch]
        # A branch of the right type is closer than one that stopped at the type.
        yield from min(explained, key=lambda ones: (ones[0].rule == "type" and ones[0].location == location, len(ones)))
    else:
        yield Problem(showable(location), "oneOf", "fits several alternatives; make it fit exactly one")


def _is_optional(error: ValidationError, root: JsonObject) -> bool:
    match error.schema_path:
        case [*parent, "properties", name, "type"]:
            return str(name) not in _located(parent, root)[1].get("required", ())
    return False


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
