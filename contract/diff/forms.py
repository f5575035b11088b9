"""One spelling for schemas that say the same thing."""

import jsonschema_rs

from troth.contract.documents.schema import Schema, fields
from troth.contract.documents.values import Json, JsonObject, canonical
from troth.contract.format.folder import map_subschemas

# These are compared only as wholes.
OPAQUE = (
    *("pattern", "format", "multipleOf", "not", "if", "then", "else", "allOf", "anyOf", "oneOf", "$ref", "$dynamicRef"),
    *("contains", "minContains", "maxContains", "prefixItems", "unevaluatedItems", "unevaluatedProperties"),
    *("patternProperties", "propertyNames", "dependentRequired", "dependentSchemas", "dependencies"),
)
SIZES = {"Length": "string", "Items": "array", "Properties": "object"}
_CONSTRAINTS = {
    *OPAQUE,
    *(end + size for end in ("min", "max") for size in SIZES),
    *("type", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("properties", "required", "additionalProperties", "items", "uniqueItems"),
}
_IDLE: JsonObject = {"minLength": 0, "minItems": 0, "minProperties": 0, "uniqueItems": False, "required": []}
_IDLE |= {"properties": {}, "additionalProperties": {}, "items": {}}
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
_MOST_ALTERNATIVES = 200


def bare(schema: Json) -> Json:
    """Without annotations, or keywords that constrain nothing. Parts that were one object still are."""
    made: dict[int, Json] = {}

    def once(part: Json) -> Json:
        if not isinstance(part, dict):
            return {} if part is True else part
        if id(part) not in made:
            made[id(part)] = _constraints(map_subschemas(part, once))
        return made[id(part)]

    return once(schema)


def _constraints(schema: JsonObject) -> JsonObject:
    own = {word: value for word, value in schema.items() if word in _CONSTRAINTS}
    if "const" in own and "enum" not in own:
        own["enum"] = [own.pop("const")]
    return {word: value for word, value in own.items() if word not in _IDLE or value != _IDLE[word]}


def covers(wide: Json, narrow: Json) -> bool:
    """Whether it is proved that `wide` accepts all that `narrow` does."""
    try:
        outer, inner = (jsonschema_rs.canonicalize(s, validate_formats=True, offline=True) for s in (wide, narrow))
        return outer.covers(inner) == jsonschema_rs.canonical.Containment.YES
    except Exception:
        # A schema that is not valid has no canonical form, so nothing is proved.
        return False


def accepts(schema: Json, value: Json) -> bool:
    return Schema(schema).accepts(value) if isinstance(schema, dict) else bool(schema)


def alternatives(schema: Json) -> list[JsonObject]:
    """A bare schema as a union in which each member has one type, and at most one lists values."""
    members = _members(schema)
    values = [value for each in members for value in each.get("enum", ()) if accepts(each, value)]
    return [each for each in members if "enum" not in each] + ([{"enum": values}] if values else [])


def overlaps(schema: Json) -> bool:
    """Whether it has a oneOf that may refuse a value for fitting twice."""
    parts = schema.get("oneOf") if isinstance(schema, dict) else None
    return bool(parts) and not covers(schema, {k: v for k, v in schema.items() if k != "oneOf"} | {"anyOf": parts})


def kind(member: JsonObject) -> str | None:
    if "enum" in member:
        return next((_TYPES[type(value)] for value in member["enum"] if value is not None), "null")
    declared: str | None = member.get("type")
    return "number" if declared == "integer" else declared


def tags(member: JsonObject) -> dict[str, str]:
    """The fields with one possible value, by which the members of a union are told apart."""
    parts = {name: part for name, part in fields(member).items() if isinstance(part, dict)}
    return {name: canonical(part["enum"][0]) for name, part in parts.items() if len(part.get("enum", ())) == 1}


def _members(schema: Json) -> list[JsonObject]:
    if schema is False:
        return []
    for word in ("allOf", "oneOf", "anyOf"):
        if word in schema:
            shared = {each: value for each, value in schema.items() if each != word}
            if word == "allOf":
                for part in schema[word]:
                    shared = _merged(shared, part)
                parts = [shared]
            else:
                parts = [_merged(shared, part) for part in schema[word] if part is not False]
            if not any("allOf" in part for part in parts):
                members = [member for part in parts for member in _members(part)]
                return members if len(members) <= _MOST_ALTERNATIVES else [schema]
    if isinstance(schema.get("type"), list) and "enum" not in schema:
        return [schema | {"type": each} for each in schema["type"]]
    return [schema]


def _merged(left: JsonObject, right: Json) -> JsonObject:
    """Both at once: in one object where that provably means the same."""
    both = {"allOf": [left, right]}
    if not isinstance(right, dict):
        return both
    if all(left[word] == right[word] for word in left.keys() & right.keys()) and not (fields(left) or fields(right)):
        return left | right
    merged = left | right
    if fields(merged):
        merged["properties"] = fields(left) | fields(right)
    if "required" in merged:
        merged["required"] = list(dict.fromkeys([*left.get("required", ()), *right.get("required", ())]))
    return merged if not left or (covers(merged, both) and covers(both, merged)) else both
