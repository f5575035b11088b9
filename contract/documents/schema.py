"""A JSON Schema whose references are resolved, and the ways to look into one."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

import jsonschema_rs

from troth.contract.documents.values import Json, JsonObject, Location, same


class Schema:
    def __init__(self, document: JsonObject, file: str = "") -> None:
        self.document = document
        self.file = file

    @cached_property
    def validator(self) -> jsonschema_rs.Draft202012Validator:
        return jsonschema_rs.Draft202012Validator(self.document, validate_formats=True, offline=True, mask="the value")

    def accepts(self, value: Json) -> bool:
        return self.validator.is_valid(value)


def distinct(schemas: Iterable[Json]) -> list[Json]:
    """Each object once. Several references to one schema are inlined as the same object."""
    return list({id(each): each for each in schemas}.values())


def branches(schema: Json) -> list[JsonObject]:
    """The alternatives of a union, or the schema itself."""
    if not isinstance(schema, dict):
        return [{}]
    alternatives = schema.get("oneOf") or schema.get("anyOf")
    if not alternatives:
        return [schema]
    shared = {keyword: value for keyword, value in schema.items() if keyword not in ("oneOf", "anyOf")}
    return [_combined(shared, branch) for each in distinct(alternatives) for branch in branches(each)]


def _combined(shared: JsonObject, branch: JsonObject) -> JsonObject:
    both = shared | branch
    if "properties" in shared and "properties" in branch:
        both["properties"] = shared["properties"] | branch["properties"]
    if "required" in shared and "required" in branch:
        both["required"] = shared["required"] + branch["required"]
    return both


def discriminator(alternatives: list[Json]) -> tuple[str, list[Json]] | None:
    """The property whose constant tells the alternatives apart, and its value in each."""
    constants = [
        {name: part["const"] for name, part in fields(each).items() if isinstance(part, dict) and "const" in part}
        for each in alternatives
    ]
    for name in constants[0]:
        tags = [each[name] for each in constants if name in each]
        if len({repr(tag) for tag in tags}) == len(alternatives):
            return name, tags
    return None


def fields(schema: Json) -> JsonObject:
    found: JsonObject = schema.get("properties", {}) if isinstance(schema, dict) else {}
    return found


def branch_for(schema: Json, value: Json) -> JsonObject:
    """The alternative that the value is meant as."""
    alternatives = branches(schema)
    if len(alternatives) == 1:
        return alternatives[0]
    if isinstance(value, dict) and (found := discriminator(alternatives)):
        name, tags = found
        fitting = (each for each, tag in zip(alternatives, tags, strict=True) if same(tag, value.get(name)))
    else:
        fitting = (each.document for each in _compiled_branches(_ByIdentity(schema)) if each.accepts(value))
    return next(fitting, alternatives[0])


class _ByIdentity:
    """A cache's key for a schema. It keeps the schema alive, so that no other gets its id."""

    def __init__(self, schema: JsonObject) -> None:
        self.schema = schema

    def __hash__(self) -> int:
        return id(self.schema)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other.schema is self.schema


@lru_cache(maxsize=128)
def _compiled_branches(union: _ByIdentity) -> list[Schema]:
    """Compiling a branch takes as long as all that its references expand to."""
    return [Schema(each) for each in branches(union.schema)]


def schema_at(schema: Json, location: Location) -> JsonObject | None:
    """The part that describes a location, from the first alternative that has it."""
    if not location:
        return schema if isinstance(schema, dict) else {}
    for branch in branches(schema):
        part = branch.get("items") if isinstance(location[0], int) else fields(branch).get(location[0])
        if part is not None and (found := schema_at(part, location[1:])) is not None:
            return found
    return None


def greatest(schema: Json) -> float:
    """An upper bound on the numbers that the schema accepts. It is infinite where the schema sets none."""
    return max(map(_greatest_in_branch, branches(schema)))


def _greatest_in_branch(branch: JsonObject) -> float:
    declared = branch.get("type", "number")
    if not {"number", "integer"} & ({declared} if isinstance(declared, str) else set(declared)):
        return -math.inf
    limits = [branch[word] for word in ("maximum", "exclusiveMaximum") if word in branch]
    if listed := [branch["const"]] if "const" in branch else branch.get("enum"):
        limits.append(max((each for each in listed if type(each) in (int, float)), default=-math.inf))
    return min([*limits, *map(greatest, branch.get("allOf", ()))], default=math.inf)


def described(schema: Json, value: Json, location: Location = ()) -> Iterator[tuple[Location, Json, JsonObject]]:
    """Each node of the value that the schema describes, with the part that does."""
    branch = branch_for(schema, value)
    yield location, value, branch
    if isinstance(value, dict):
        for name, part in fields(branch).items():
            if name in value:
                yield from described(part, value[name], (*location, name))
    elif isinstance(value, list) and "items" in branch:
        for index, each in enumerate(value):
            yield from described(branch["items"], each, (*location, index))


def declared_part(schema: Json, value: Json) -> Json:
    """The value without the fields that an implementation added to what the schema declares."""
    alternatives = branches(schema)
    if isinstance(value, dict):
        parts = {name: part for branch in alternatives for name, part in fields(branch).items()}
        if len(alternatives) > 1:
            parts |= fields(branch_for(schema, value))
        if parts:
            return {name: declared_part(parts[name], each) for name, each in value.items() if name in parts}
    elif isinstance(value, list):
        return [declared_part(branch_for(schema, value).get("items"), each) for each in value]
    return value
