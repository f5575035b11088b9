"""A contract's tools as the Anthropic Messages API takes them."""

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Tool


def anthropic_tool(tool: Tool) -> JsonObject:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.input.document}
