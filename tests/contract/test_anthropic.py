import json
import re

import pytest

from troth.contract import load
from troth.contract.export.anthropic import anthropic_tool
from troth.contract.export.mcp import mcp_tool
from troth.contract.format.loader import bundled_names

TOOLS = {name: (contract, tool) for contract in map(load, bundled_names()) for name, tool in contract.tools.items()}


@pytest.mark.parametrize("name", TOOLS)
def test_a_model_is_given_the_same_tool_as_an_mcp_client(name):
    contract, tool = TOOLS[name]
    listed = mcp_tool(contract, tool)
    wanted = {"name": name, "description": listed["description"], "input_schema": listed["inputSchema"]}
    assert anthropic_tool(tool) == wanted


@pytest.mark.parametrize("name", TOOLS)
def test_a_definition_has_a_plain_name_and_a_self_contained_object_schema(name):
    definition = anthropic_tool(TOOLS[name][1])
    schema = definition["input_schema"]
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", definition["name"])
    assert definition["description"]
    assert schema["type"] == "object"
    assert not schema.keys() & {"oneOf", "anyOf", "allOf"}
    assert '"$ref"' not in json.dumps(schema)
