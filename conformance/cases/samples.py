"""Plain values that a schema accepts."""

from collections.abc import Iterator

from troth.contract.documents.schema import Schema, branches, fields
from troth.contract.documents.values import Json, JsonObject, same

_BY_FORMAT = {
    "date-time": ["2026-01-31T09:30:00Z", "2026-02-01T10:45:00Z"],
    "date": ["2026-01-31", "2026-02-01"],
    "time": ["09:30:00Z", "10:45:00Z"],
    "email": ["one@example.org", "two@example.org"],
    "uri": ["https://example.org/one", "https://example.org/two"],
    "uuid": ["00000000-0000-4000-8000-000000000001", "00000000-0000-4000-8000-000000000002"],
}


def sample(schema: Json, *, full: bool = False, turn: int = 0) -> Json:
    """A value with the required fields, or with all. `turn` picks among alternatives. A pattern may reject it."""
    alternatives = branches(schema)
    schema, turn = alternatives[turn % len(alternatives)], turn // len(alternatives)
    if "const" in schema:
        return schema["const"]
    if given := schema.get("enum") or schema.get("examples"):
        return given[0]
    match type_of(schema):
        case "object":
            wanted = {name: part for name, part in fields(schema).items() if full or name in schema.get("required", ())}
            return {name: sample(part, full=full, turn=turn) for name, part in wanted.items()}
        case "array":
            return [sample(schema.get("items"), full=full, turn=turn)] * max(schema.get("minItems", 0), full)
        case "integer" | "number":
            return schema.get("minimum", schema.get("exclusiveMinimum", min(schema.get("maximum", 1), 1) - 1) + 1)
        case "boolean":
            return True
        case "null":
            return None
    if schema.get("format") in _BY_FORMAT:
        return _BY_FORMAT[schema["format"]][0]
    return "sample".ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]


def types_of(schema: JsonObject) -> list[str]:
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else declared


def type_of(schema: JsonObject) -> str:
    return next(iter(types_of(schema)), "object" if "properties" in schema else "string")


def is_free_text(schema: JsonObject, value: Json) -> bool:
    return isinstance(value, str) and not schema.keys() & {"const", "enum", "format", "pattern"}


def other_value(schema: JsonObject, value: Json) -> Json:
    """A value near this one that the schema accepts too, or None."""
    accepts = Schema(schema).accepts
    return next((each for each in _near(schema, value) if not same(each, value) and accepts(each)), None)


def _near(schema: JsonObject, value: Json) -> Iterator[Json]:
    yield from schema.get("enum", ())
    yield from _BY_FORMAT.get(schema.get("format", ""), ())
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield from (value + 1, value - 1)
    elif isinstance(value, str):
        yield from (value + "2", value[:-1] + "0", value[:-1] + "1", value[:-1] + "a")
