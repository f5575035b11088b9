"""Drop the arguments that a tool with `"unknownFields": "ignored"` does not have."""

from collections.abc import Iterator

from troth.contract.documents.schema import Schema, discriminator, fields
from troth.contract.documents.values import Json, JsonObject, same


def known_part(schemas: list[Json], value: Json) -> Json:
    """The value without the fields that none of the schemas has. An object that lists no fields keeps all."""
    if not isinstance(value, dict | list):
        return value
    parts = [part for schema in schemas for part in _applying(schema, value)]
    if isinstance(value, list):
        return [known_part([_for_position(part, index) for part in parts], each) for index, each in enumerate(value)]
    if not any("properties" in part or part.get("additionalProperties") is False for part in parts):
        return {name: known_part(_for_field(parts, name), each) for name, each in value.items()}
    found = {name: _for_field(parts, name) for name in value}
    required = {name for part in parts for name in part.get("required", ())}
    return {name: known_part(found[name], each) for name, each in value.items() if found[name] or name in required}


def _applying(schema: Json, value: Json) -> Iterator[JsonObject]:
    if not isinstance(schema, dict):
        return
    yield schema
    inner = [*schema.get("allOf", ()), schema.get("then"), schema.get("else")]
    inner += schema.get("dependentSchemas", {}).values()
    for alternatives in filter(None, (schema.get("oneOf"), schema.get("anyOf"))):
        if isinstance(value, dict) and (told := discriminator(alternatives)):
            name, tags = told
            meant = [each for each, tag in zip(alternatives, tags, strict=True) if same(tag, value.get(name))]
            inner += meant or alternatives
        else:
            inner += alternatives
    for each in inner:
        yield from _applying(each, value)


def _for_position(part: JsonObject, index: int) -> Json:
    positions = part.get("prefixItems", ())
    return positions[index] if index < len(positions) else part.get("items")


def _for_field(parts: list[JsonObject], name: str) -> list[Json]:
    found = []
    for part in parts:
        own = [fields(part)[name]] if name in fields(part) else []
        patterns = part.get("patternProperties", {}).items()
        own += [each for pattern, each in patterns if Schema({"pattern": pattern}).accepts(name)]
        further = part.get("additionalProperties", False)
        found += own or ([] if further is False else [further])
    return found
