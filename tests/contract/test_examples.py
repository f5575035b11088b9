import json

import jsonschema_rs
import pytest

from tests.support.activities import PUBLISH
from tests.support.processes import ROOT
from troth.contract import load, validate, validate_result
from troth.contract.format.folder import BUNDLED
from troth.contract.format.loader import bundled_names
from troth.contract.validation.rules import immutable_changes

CONTRACTS = [load(name) for name in bundled_names()]
SCHEMA_FILES = sorted([*BUNDLED.glob("meta/*.json"), *BUNDLED.glob("*/schemas/*.json")])


def each_of(part):
    cases = [(contract, each) for contract in CONTRACTS for each in getattr(contract, part)]
    assert cases
    return [pytest.param(contract, each, id=f"{contract.name}/{each.name}") for contract, each in cases]


@pytest.mark.parametrize(("contract", "example"), each_of("examples"))
def test_an_example_agrees_with_its_label(contract, example):
    verdict = (validate if example.part == "arguments" else validate_result)(contract, example.tool, example.payload)
    assert verdict.valid == example.valid, verdict.problems


@pytest.mark.parametrize(("contract", "change"), each_of("changes"))
def test_a_change_is_between_valid_items_and_agrees_with_the_immutable_rule(contract, change):
    writer = next(t for t in contract.tools.values() if t.writes and t.writes.collection.name == change.collection)
    base = next(each.payload for each in contract.examples if (each.tool, each.valid) == (writer.name, True))
    for item in (change.before, change.after):
        assert validate(contract, writer.name, writer.writes.items.put(base, [item])).problems == ()
    collection = writer.writes.collection
    assert change.before != change.after
    assert collection.id.get(change.before) == collection.id.get(change.after)
    assert (immutable_changes(collection.immutable, change.before, change.after) == []) == change.allowed


@pytest.mark.parametrize("path", SCHEMA_FILES, ids=lambda path: str(path.relative_to(BUNDLED)))
def test_a_schema_or_meta_schema_is_json_schema_2020_12(path):
    schema = json.loads(path.read_bytes())
    assert schema["$schema"] == "https://json-schema.org/draft/2020-12/schema"
    assert jsonschema_rs.meta.is_valid(schema)


def test_the_sample_file_is_a_valid_publish():
    assert validate(load(), PUBLISH, json.loads((ROOT / "examples/publish.json").read_bytes())).problems == ()
