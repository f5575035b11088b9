"""A contract's tools as the Anthropic Messages API takes them."""

from troth.contract.manifest import Tool
from troth.contract.values import JsonObject


def anthropic_tool(tool: Tool) -> JsonObject:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.input.document}
