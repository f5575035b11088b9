"""Decides whether arguments are valid: their size, their schema, and the rules that a schema cannot state."""

import json
import math
import re
from itertools import pairwise
from typing import Any

import schemas
from calls import Json, Refusal, compact
from formats import is_relative_path, is_time
from switches import dialect, fault

MAX_BYTES = 262_144

Location = tuple[str | int, ...]  # such as ("activities", 3, "title")

_SURROGATE = re.compile("[\ud800-\udfff]")

# Switches that amount to other schema keywords, by the name of the field that they apply to.
_OVERRIDES = {
    "title": (fault, "title-limit-off-by-one", {"maxLength": 301}),
    "excerpt": (fault, "excerpt-limit-exclusive", {"maxLength": 3999}),
    "activities": (fault, "empty-batch-accepted", {"minItems": 0}),
    "sources": (fault, "sources-unlimited", {"maxItems": math.inf}),
    "limit": (fault, "zero-limit-accepted", {"minimum": 0}),
    "reply": (fault, "context-optional", {"required": ["recipientName", "sourceId"]}),
    "section": (fault, "section-unchecked", {"enum": None}),
    "reason": (dialect, "long-reason-refused", {"maxLength": 2000}),
    "cursor": (dialect, "empty-cursor-refused", {"minLength": 1}),
    "activityIds": (dialect, "empty-filter-refused", {"minItems": 1}),
}


class Invalid(Refusal):
    def __init__(self, where: Location, rule: str) -> None:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in where)
        super().__init__("invalid-input", f"${path} {rule}.")
        self.where = where


def valid_publish(arguments: Any) -> Json:
    """Return a checked copy of the arguments, in which 1.0 is 1, or refuse them."""
    if not dialect("schema-before-size"):
        _check_size(arguments)
    request = _checked(arguments, schemas.PUBLISH, ())
    _check_distinct_ids(request["activities"])
    for position, proposal in enumerate(request["activities"]):
        _check_sources(proposal, ("activities", position))
    if dialect("schema-before-size"):
        _check_size(arguments)
    return request


def valid_read(arguments: Any) -> Json:
    """Return a checked copy of the arguments, or refuse them."""
    query = _checked(arguments, schemas.READ, ())
    ids = query.get("activityIds", [])
    if dialect("repeated-ids-refused") and len(set(ids)) < len(ids):
        raise Invalid(("activityIds",), "must not repeat an id")
    return query


def _check_size(arguments: Any) -> None:
    text = json.dumps(arguments, ensure_ascii=False) if fault("size-counts-spaces") else compact(arguments)
    size = len(text) if fault("size-in-characters") else len(text.encode(errors="backslashreplace"))
    if size > MAX_BYTES:
        raise Refusal("payload-too-large", f"The arguments are over {MAX_BYTES} bytes. Split the batch.")


def _check_distinct_ids(proposals: list[Json]) -> None:
    ids = [proposal["id"] for proposal in proposals]
    if fault("adjacent-duplicates-only"):
        repeated = any(left == right for left, right in pairwise(ids))
    else:
        repeated = len(set(ids)) < len(ids)
    if repeated:
        raise Invalid(("activities",), "must have distinct ids")


def _check_sources(proposal: Json, where: Location) -> None:
    sources = proposal["sources"]
    unchecked = fault("duplicate-source-ids") or (fault("rules-first-item-only") and where[-1] != 0)
    if len({source["id"] for source in sources}) < len(sources) and not unchecked:
        raise Invalid((*where, "sources"), "must have distinct ids")
    anchors = [source["id"] for source in sources if source["kind"] == "message" or fault("reply-to-any-source")]
    if (
        proposal["kind"] == "reply"
        and proposal["reply"]["sourceId"] not in anchors
        and not fault("source-id-unchecked")
    ):
        raise Invalid((*where, "reply", "sourceId"), "must name a message source of the same proposal")


def _checked(value: Any, schema: Json, where: Location) -> Any:
    if where and where[-1] in _OVERRIDES:
        is_on, name, keywords = _OVERRIDES[where[-1]]
        if is_on(name):
            schema = schema | keywords
    if "oneOf" in schema:
        schema = _branch(value, schema["oneOf"], where)
    check = {"object": _object, "array": _array, "string": _string, "integer": _integer}[schema["type"]]
    return check(value, schema, where)


def _branch(value: Any, branches: list[Json], where: Location) -> Json:
    """The branch of a union that the value's kind selects."""
    if not isinstance(value, dict):
        raise Invalid(where, "must be an object")
    for branch in branches:
        if value.get("kind") in branch["properties"]["kind"]["enum"]:
            return branch
    raise Invalid((*where, "kind"), "must be a known kind")


def _object(value: Any, schema: Json, where: Location) -> Json:
    if not isinstance(value, dict):
        raise Invalid(where, "must be an object")
    fields = schema["properties"]
    if fault("task-may-have-reply") and "nextAction" in fields:
        fields = fields | {"reply": schemas.REPLY}
    if fault("unknown-source-fields-ignored") and "sources" in where:
        value = {name: field for name, field in value.items() if name in fields}
    if value.keys() - fields.keys():
        raise Invalid(where, f"has an unknown field; the known ones are {', '.join(fields)}")
    if fault("null-as-absent"):
        value = {name: field for name, field in value.items() if field is not None}
    for name in schema["required"]:
        if name not in value:
            raise Invalid((*where, name), "is required")
    for name, field in value.items():
        if field is None and name not in schema["required"]:
            raise Invalid((*where, name), "must not be null; leave it out")
    return {name: _checked(field, fields[name], (*where, name)) for name, field in value.items()}


def _array(value: Any, schema: Json, where: Location) -> list[Any]:
    if not isinstance(value, list):
        raise Invalid(where, "must be an array, but was sent as a string" if type(value) is str else "must be an array")
    if not schema["minItems"] <= len(value) <= schema["maxItems"]:
        raise Invalid(where, f"must have {schema['minItems']} to {schema['maxItems']} items")
    return [_checked(item, schema["items"], (*where, position)) for position, item in enumerate(value)]


def _integer(value: Any, schema: Json, where: Location) -> int:
    if fault("numeric-strings-coerced") and isinstance(value, str) and value.isdecimal():
        value = int(value)
    if not (type(value) is int or (type(value) is float and value.is_integer())):
        raise Invalid(where, "must be an integer")
    if not schema["minimum"] <= value <= schema["maximum"]:
        raise Invalid(where, f"must be from {schema['minimum']} to {schema['maximum']}")
    return int(value)


def _string(value: Any, schema: Json, where: Location) -> str:
    if not isinstance(value, str):
        raise Invalid(where, "must be a string")
    if fault("surrogates-replaced"):
        value = _SURROGATE.sub("\ufffd", value)
    if _SURROGATE.search(value):
        raise Invalid(where, "must not hold a lone surrogate")
    if schema.get("enum") and value not in schema["enum"]:
        raise Invalid(where, f"must be one of {', '.join(schema['enum'])}")
    if fault("first-source-text-only") and "sources" in where and where[-2] != 0:
        return value
    if len(value) < schema.get("minLength", 0):
        raise Invalid(where, "must not be empty")
    if _length(value) > schema.get("maxLength", math.inf):
        quoted = f", but is {value}" if fault("error-echoes-input") else ""
        raise Invalid(where, f"must have at most {schema['maxLength']} characters{quoted}")
    if dialect("blank-text-refused") and value.isspace():
        raise Invalid(where, "must not be blank")
    if "pattern" in schema and not re.fullmatch(schema["pattern"], value):
        raise Invalid(where, f"must match {schema['pattern']}")
    if schema.get("format") == "date-time" and not is_time(value):
        raise Invalid(where, "must be an RFC 3339 time")
    if schema.get("format") == "date-time" and fault("utc-times-only") and value[-1] not in "Zz":
        raise Invalid(where, "must be in UTC")
    if where[-1] == "path" and not is_relative_path(value):
        raise Invalid(where, "must be a plain relative path")
    return value


def _length(text: str) -> int:
    if fault("lengths-in-bytes"):
        return len(text.encode())
    if dialect("utf16-lengths"):
        return len(text.encode("utf-16-le")) // 2
    return len(text)
