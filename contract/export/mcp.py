"""A contract's tools as `tools/list` gives them."""

from troth.contract.diff.forms import overlaps
from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Contract, Tool


def mcp_tool(contract: Contract, tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input.document,
        **({"outputSchema": _output_schema(contract, tool)} if tool.output.file else {}),
        "annotations": _annotations(tool),
    }


def shown_to_models(contract: Contract) -> list[Tool]:
    return [tool for tool in contract.tools.values() if tool.agent_visible and not tool.scope.owner_only]


def _output_schema(contract: Contract, tool: Tool) -> JsonObject:
    """Some clients check refusals against this too, and the 2025 protocol needs the type at its root."""
    if contract.errors.form == "rpc":
        return {"type": "object"} | tool.output.document
    either = [tool.output.document, contract.errors.schema.document]
    # A body that fits both would fail a oneOf.
    return {"type": "object", "anyOf" if overlaps({"oneOf": either}) else "oneOf": either}


def _annotations(tool: Tool) -> JsonObject:
    if tool.effect is None:
        return {}
    reads_only = tool.effect == "read"
    only_adds = tool.effect == "wait" or bool(tool.writes and tool.writes.mode == "create")
    return {
        "readOnlyHint": reads_only,
        # Replacing an item discards what it held, so such a write is not merely additive.
        "destructiveHint": not (reads_only or only_adds),
        "idempotentHint": reads_only or tool.idempotency is not None,
        "openWorldHint": tool.effect == "external",
    }
