import json
import re

import pytest

from troth.contract import load
from troth.contract.export.anthropic import anthropic_tool
from troth.contract.format.loader import bundled_names

TOOLS = {name: tool for contract in map(load, bundled_names()) for name, tool in contract.tools.items()}


def test_a_definition_is_the_name_the_description_and_the_input_schema_with_its_references_resolved(tmp_path):
    declared = {"description": "Water a bed.", "input": "bed.json", "output": "done.json", "effect": "write"}
    files = {
        "contract.json": {"troth": 1, "name": "garden", "version": "1", "tools": {"water": declared}},
        "bed.json": {"type": "object", "properties": {"litres": {"$ref": "litres.json"}}, "required": ["litres"]},
        "litres.json": {"type": "integer", "minimum": 1, "description": "At least 1."},
        "done.json": {"type": "object", "required": ["wateredAt"]},
    }
    for name, document in files.items():
        (tmp_path / name).write_text(json.dumps(document))

    assert anthropic_tool(load(tmp_path).tool("water")) == {
        "name": "water",
        "description": "Water a bed.",
        "input_schema": {
            "type": "object",
            "properties": {"litres": {"type": "integer", "minimum": 1, "description": "At least 1."}},
            "required": ["litres"],
        },
    }


@pytest.mark.parametrize("name", TOOLS)
def test_a_definition_has_a_plain_name_and_a_self_contained_object_schema(name):
    definition = anthropic_tool(TOOLS[name])
    schema = definition["input_schema"]
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", definition["name"])
    assert definition["description"]
    assert schema["type"] == "object"
    assert not schema.keys() & {"oneOf", "anyOf", "allOf"}
    assert '"$ref"' not in json.dumps(schema)
