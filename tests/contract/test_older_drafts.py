import json

import pytest

from troth.contract import ContractError, load
from troth.contract.documents.schema import Schema
from troth.contract.draft.schemas import adopted

DRAFT_4, DRAFT_6, DRAFT_7 = (f"http://json-schema.org/draft-0{each}/schema#" for each in (4, 6, 7))
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"
PAIR = {"items": [{"type": "string"}, {"type": "integer"}], "additionalItems": False}
BESIDE = {"$ref": "#/definitions/n", "maximum": 5, "definitions": {"n": {"type": "integer"}}}


def handwritten(folder, schema):
    manifest = {"troth": 1, "name": "old", "version": "1", "tools": {"t": {"input": "t.json"}}}
    (folder / "contract.json").write_text(json.dumps(manifest))
    (folder / "t.json").write_text(json.dumps(schema))
    return load(folder).tool("t").input


@pytest.mark.parametrize(
    ("dialect", "schema", "valid", "invalid"),
    [
        (DRAFT_4, {"id": "urn:n", "minimum": 1, "exclusiveMinimum": True}, 2, 1),
        (DRAFT_4, {"maximum": 1, "exclusiveMaximum": False}, 1, 2),
        (DRAFT_4, {"properties": {"id": {"type": "string"}}}, {"id": "a"}, {"id": 1}),
        (DRAFT_6, PAIR, ["a", 1], ["a", 1, 2]),
        (DRAFT_2019, PAIR, ["a", 1], [1, "a"]),
        (DRAFT_7, {"items": {"type": "string"}, "additionalItems": False}, ["a", "b"], [1]),
        (DRAFT_7, {"items": [{"type": "string"}, {"$ref": "#/items/0"}]}, ["a", "b"], ["a", 1]),
        (DRAFT_7, {"dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        (DRAFT_7, {"dependencies": {"a": {"required": ["b"]}}}, {"c": 1}, {"a": 1}),
        (DRAFT_7, BESIDE, 6, "a"),
        (DRAFT_2019, BESIDE, 5, 6),
    ],
)
def test_an_older_draft_keeps_its_meaning(tmp_path, dialect, schema, valid, invalid):
    schema = {"$schema": dialect} | schema
    drafted, notes = adopted(schema)
    assert notes == []
    for loaded in (handwritten(tmp_path, schema), Schema(drafted)):
        assert (loaded.accepts(valid), loaded.accepts(invalid)) == (True, False)


def test_a_mistake_is_placed_in_the_file_as_it_was_written(tmp_path):
    with pytest.raises(ContractError, match=r"t\.json:1:\d+: \$\.items: is not of the draft"):
        handwritten(tmp_path, {"$schema": DRAFT_7, "items": [{"type": "text"}]})
