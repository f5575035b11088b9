"""The optional parts of a contract, and what is left of it without them."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from troth.contract.documents.paths import Field
from troth.contract.documents.schema import Schema, fields, schema_at
from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Contract, Example, Tool


def unadvertised(contract: Contract, listed: Mapping[str, JsonObject]) -> list[str]:
    """The features that a server with this `tools/list` does not have."""

    def shows(tool: str, arguments: tuple[Field, ...]) -> bool:
        name = contract.tools[tool].listed_name if tool in contract.tools else tool
        schema = listed.get(name, {}).get("inputSchema")
        try:
            return name in listed and all(schema_at(schema, each.location) is not None for each in arguments)
        except (TypeError, AttributeError):
            # Servers advertise schemas with anything in any keyword.
            return False

    return [
        name
        for name, feature in contract.features.items()
        if not all(shows(tool, arguments) for tool, arguments in feature.advertised.items())
    ]


def covered(contract: Contract, features: Collection[str], tool: str) -> set[str]:
    """The words and argument paths of a tool that these features cover."""
    covers = (contract.features[name].covers for name in features)
    return {word for each in covers for word in (*each.get(tool, ()), *each.get("*", ()))}


def without(contract: Contract, features: Collection[str]) -> Contract:
    """The contract of a server that lacks these features."""
    lacking = {name: covered(contract, features, name) for name in contract.tools}
    tools = {name: _tool(each, lacking[name]) for name, each in contract.tools.items() if "tool" not in lacking[name]}
    examples = (_example(each, lacking[each.tool]) for each in contract.examples if each.tool in tools)
    scenarios = (each for each in contract.scenarios if all(step.tool in tools for step in each.steps))
    return replace(
        contract,
        tools=tools,
        examples=tuple(each for each in examples if each and each.feature not in features),
        changes=tuple(each for each in contract.changes if each.feature not in features),
        scenarios=tuple(each for each in scenarios if each.feature not in features),
    )


def _arguments(words: set[str]) -> set[str | int]:
    return {Field(word).location[0] for word in words if word.startswith("$")}


def _tool(tool: Tool, lacking: set[str]) -> Tool:
    gone, paging, schema = _arguments(lacking), tool.paging, tool.input
    if gone:
        kept = {name: part for name, part in fields(schema.document).items() if name not in gone}
        required = [name for name in schema.document.get("required", ()) if name not in gone]
        schema = Schema(schema.document | {"properties": kept, "required": required}, schema.file)
    if paging and paging.before and paging.before.location[0] in gone:
        paging = replace(paging, before=None)
    return replace(
        tool,
        input=schema,
        ignores_unknown_fields=tool.ignores_unknown_fields or "unknownFields" in lacking,
        max_bytes=None if "maxBytes" in lacking else tool.max_bytes,
        idempotency=None if "idempotency" in lacking else tool.idempotency,
        revision=None if "revision" in lacking else tool.revision,
        paging=None if "paging" in lacking else paging,
    )


def _example(example: Example, lacking: set[str]) -> Example | None:
    if example.part == "result" or not (gone := _arguments(lacking) & example.payload.keys()):
        return example
    # The defect of an invalid one may be the very argument that is gone.
    kept = {name: each for name, each in example.payload.items() if name not in gone}
    return replace(example, payload=kept) if example.valid else None
