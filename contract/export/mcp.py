"""A contract's tools as `tools/list` gives them."""

from troth.contract.diff.forms import overlaps
from troth.contract.documents.schema import branches
from troth.contract.documents.values import JsonObject
from troth.contract.export.operations import as_one_tool, by_listed_name
from troth.contract.format.amendments import Add, Set
from troth.contract.format.manifest import Contract, Tool, Writes

_REASSURING = ("readOnlyHint", "idempotentHint")


def mcp_tool(contract: Contract, tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input.document,
        **({"outputSchema": _output_schema(contract, tool)} if _is_structured(contract, tool) else {}),
        "annotations": _of_all([each for each in contract.tools.values() if each.listed_name == tool.listed_name]),
    }


def shown_to_models(contract: Contract) -> list[Tool]:
    """With one tool for all the operations of one."""
    shown = (tool for tool in contract.tools.values() if tool.agent_visible and not tool.scope.owner_only)
    return [as_one_tool(entries) for entries in by_listed_name(shown).values()]


def _is_structured(contract: Contract, tool: Tool) -> bool:
    """Whether all its successes are JSON objects that a schema describes, as `outputSchema` promises."""
    refuses_freely = contract.errors.in_success and not contract.errors.has_schema
    is_array = any(each.get("type") == "array" for each in branches(tool.output.document))
    return bool(tool.output.file) and not (tool.text or refuses_freely or is_array)


def _output_schema(contract: Contract, tool: Tool) -> JsonObject:
    """Some clients check refusals against this too, and the 2025 protocol needs the type at its root."""
    if contract.errors.form == "rpc":
        return {"type": "object"} | tool.output.document
    either = [tool.output.document, contract.errors.schema.document]
    # A body that fits both would fail a oneOf.
    return {"type": "object", "anyOf" if overlaps({"oneOf": either}) else "oneOf": either}


def _of_all(operations: list[Tool]) -> JsonObject:
    """The annotations that are true whichever of a tool's operations is called."""
    if any(each.effect is None for each in operations):
        return {}
    hints = list(map(_annotations, operations))
    return {name: (all if name in _REASSURING else any)(each[name] for each in hints) for name in hints[0]}


def _annotations(tool: Tool) -> JsonObject:
    reads_only = tool.effect == "read"
    only_adds = tool.effect == "wait" or bool(tool.writes and tool.writes.mode in ("create", "add"))
    return {
        "readOnlyHint": reads_only,
        # Replacing an item discards what it held, so such a write is not merely additive.
        "destructiveHint": not (reads_only or only_adds),
        "idempotentHint": reads_only or tool.idempotency is not None or _settles(tool.writes),
        "openWorldHint": tool.effect == "external",
    }


def _settles(writes: Writes | None) -> bool:
    """Whether the same change a second time leaves the item as it is."""
    if not writes or writes.collection.revision_per:
        return False
    return isinstance(writes.amendment, Set) or (isinstance(writes.amendment, Add) and writes.amendment.to == "set")
