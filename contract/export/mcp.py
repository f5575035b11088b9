"""A contract's tools as `tools/list` gives them."""

from troth.contract.manifest import Contract, Tool
from troth.contract.values import JsonObject


def mcp_tool(contract: Contract, tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input.document,
        # Some clients check refusals against this too, and the 2025 protocol needs the type at its root.
        "outputSchema": {"type": "object", "oneOf": [tool.output.document, contract.errors.schema.document]},
        "annotations": _annotations(tool),
    }


def _annotations(tool: Tool) -> JsonObject:
    if tool.effect is None:
        return {}
    reads_only = tool.effect == "read"
    return {
        "readOnlyHint": reads_only,
        # Replacing an item discards what it held, so such a write is not merely additive.
        "destructiveHint": not reads_only,
        "idempotentHint": reads_only or tool.idempotency is not None,
        "openWorldHint": False,
    }
