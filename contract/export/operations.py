"""The entries that are operations of one tool, put together as the tool that a client sees."""

from collections.abc import Iterable
from dataclasses import replace

from troth.contract.documents.samples import TYPE_NAMES
from troth.contract.documents.schema import Schema, branches, fields
from troth.contract.documents.values import Json, JsonObject, canonical, compact
from troth.contract.format.manifest import Tool


def by_listed_name(tools: Iterable[Tool]) -> dict[str, list[Tool]]:
    groups: dict[str, list[Tool]] = {}
    for tool in tools:
        groups.setdefault(tool.listed_name, []).append(tool)
    return groups


def with_when(entry: Tool, arguments: Json) -> Json:
    """The arguments as the server gets them."""
    return _when(entry) | arguments if isinstance(arguments, dict) else arguments


def as_one_tool(entries: list[Tool]) -> Tool:
    """Its name, description, schemas and `text` speak for all the entries. Its other words are the first one's."""
    first = entries[0]
    if len(entries) == 1 and not first.operation:
        return first
    output = Schema(_either([each.output.document for each in entries]), first.output.file)
    return replace(
        first,
        name=first.listed_name,
        operation=None,
        description="\n".join(filter(None, map(_description, entries))),
        input=Schema(_as_object(input_union(entries)) if len(entries) > 1 else input_union(entries)),
        output=output if all(each.output.file for each in entries) else Schema({}),
        text=next((each.text for each in entries if each.text), None),
    )


def input_union(entries: list[Tool]) -> JsonObject:
    """A branch for each entry, with the constants that choose it."""
    choices = [_with_constants(each.input.document, _when(each)) for each in entries]
    return {"type": "object", "anyOf": choices} if len(choices) > 1 else choices[0]


def _when(entry: Tool) -> JsonObject:
    return entry.operation.when if entry.operation else {}


def _description(entry: Tool) -> str:
    return f"With {compact(_when(entry))}: {entry.description or entry.name}" if _when(entry) else entry.description


def _with_constants(schema: Json, when: JsonObject) -> Json:
    if not when or not isinstance(schema, dict):
        return schema
    # Any of the parts may be closed.
    words = (word for word in ("oneOf", "anyOf", "allOf") if word in schema)
    parts = {word: [_with_constants(each, when) for each in schema[word]] for word in words}
    constants = {name: {"type": TYPE_NAMES.get(type(value), "null"), "const": value} for name, value in when.items()}
    own = {name: part for name, part in fields(schema).items() if name not in when}
    required = list(dict.fromkeys([*when, *schema.get("required", ())]))
    return schema | parts | {"properties": constants | own, "required": required}


def _as_object(union: JsonObject) -> JsonObject:
    """Clients refuse a union at the root. So the root lists every field, and the union stands under `then`."""
    choices = branches(union)
    names = dict.fromkeys(name for each in choices for name in fields(each))
    return {
        "type": "object",
        "properties": {
            name: _either([fields(each)[name] for each in choices if name in fields(each)]) for name in names
        },
        "required": [name for name in names if all(name in each.get("required", ()) for each in choices)],
        "if": {"type": "object"},
        "then": {"anyOf": union["anyOf"]},
    }


def _either(schemas: list[Json]) -> Json:
    first, *others = distinct = list({canonical(each): each for each in schemas}.values())
    if not others:
        return first
    are_constants = all(isinstance(each, dict) and each.keys() == {"type", "const"} for each in distinct)
    if are_constants and all(each["type"] == first["type"] for each in others):
        return {"type": first["type"], "enum": [each["const"] for each in distinct]}
    return {"anyOf": distinct}
