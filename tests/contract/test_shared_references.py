"""Schemas in which each level refers to the next twice. The work on them must not double with each level."""

import json
import sys
from contextlib import contextmanager

import pytest

from troth.conformance.engine.plan import Options, plan
from troth.contract import ContractError, load
from troth.contract.diff.contracts import contract_changes
from troth.contract.documents.samples import MOST_VALUES, samples
from troth.contract.documents.schema import Schema
from troth.contract.documents.values import walk
from troth.contract.export.markdown import markdown
from troth.contract.lint.findings import placed
from troth.contract.lint.rules import notes_on
from troth.contract.validation.verdict import validate

SHAPES = {
    "required": lambda below: {"type": "object", "properties": {"a": below, "b": below}, "required": ["a", "b"]},
    "optional": lambda below: {"type": "object", "properties": {"a": below, "b": below}},
    "items": lambda below: {"type": "array", "prefixItems": [below], "items": below, "minItems": 2},
    "oneOf": lambda below: {"oneOf": [below, below]},
    "anyOf": lambda below: {"anyOf": [below, below]},
    "allOf": lambda below: {"allOf": [below, below]},
    "beside": lambda below: {"properties": {"a": below, "b": below}, "anyOf": [{"required": [n]} for n in "ab"]},
}
WRITES = {"collection": "things", "items": "$", "mode": "replace"}
MANIFEST = {
    "troth": 1,
    "name": "deep",
    "version": "1.0.0",
    "collections": {"things": {"id": "$.id"}},
    "tools": {"put": {"input": "put.json", "effect": "write", "writes": WRITES}},
}


def doubling(folder, shape, levels=12, longest=20, **beside):
    definitions = {f"d{n}": SHAPES[shape]({"$ref": f"#/$defs/d{n + 1}"}) for n in range(levels)}
    definitions[f"d{levels}"] = {"type": "string", "maxLength": longest}
    fields = {"id": {"type": "string"}, "tree": {"$ref": "#/$defs/d0"}, **beside}
    folder.mkdir(exist_ok=True)
    (folder / "contract.json").write_text(json.dumps(MANIFEST))
    schema = {"type": "object", "properties": fields, "required": ["id"], "$defs": definitions}
    (folder / "put.json").write_text(json.dumps(schema))
    return load(folder)


@contextmanager
def at_most(calls):
    """Fails as soon as Python functions have been called more often than this."""

    def count(*_):
        nonlocal calls
        if (calls := calls - 1) < 0:
            pytest.fail("It takes too many calls.")

    before = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(before)


@pytest.mark.parametrize("shape", SHAPES)
def test_lint_takes_bounded_work_and_reports_the_shared_part_once(tmp_path, shape):
    with at_most(500_000):
        contract = doubling(tmp_path, shape)
        findings = placed(tmp_path, notes_on(contract))
        assert plan(contract, Options(has_owner=True)).checks
    assert [each.rule for each in findings].count("unstated-limit") == 1
    is_cut = any(f"over {MOST_VALUES:,} values" in each.message for each in findings)
    assert is_cut == (not shape.endswith("Of"))


@pytest.mark.parametrize("shape", ["oneOf", "anyOf", "allOf"])
def test_a_bad_value_is_explained_once_and_with_little_work(tmp_path, shape):
    contract = doubling(tmp_path, shape)
    with at_most(5000):
        problems = validate(contract, "put", {"id": "a", "tree": 3}).problems
    assert [(each.path, each.rule) for each in problems] == [("$.tree", "type")]


def test_fields_beside_a_union_are_exported_once_for_all_its_branches(tmp_path):
    contract = doubling(tmp_path, "beside", levels=8)
    with at_most(200_000):
        assert f"| `$.tree{'.b' * 8}` | string |" in markdown(contract)


@pytest.mark.parametrize(("shape", "levels"), [("required", 10), ("allOf", 10), ("beside", 6)])
def test_diff_leaves_a_change_undecided_that_references_repeat_too_often(tmp_path, shape, levels):
    old, new = (doubling(tmp_path / str(longest), shape, levels, longest) for longest in (20, 19))
    with at_most(300_000):
        [change] = contract_changes(old, new)
    assert change.verdict == "unknown"
    assert "more than 100 times" in change.message


def test_diff_names_each_of_many_fields_that_refer_to_one_changed_type(tmp_path):
    fields = {f"f{n}": {"$ref": "#/$defs/d1"} for n in range(110)}
    old, new = (doubling(tmp_path / str(longest), "optional", 1, longest, **fields) for longest in (19, 20))
    assert [each.verdict for each in contract_changes(old, new)] == ["compatible"] * 112


def test_a_large_sample_loses_optional_fields_but_a_long_vector_stays_whole(tmp_path):
    schema = doubling(tmp_path, "optional").tools["put"].input
    assert all(schema.accepts(each) and len(list(walk(each))) <= MOST_VALUES for each in samples(schema.document))
    vector = {"type": "array", "items": {"type": "number"}, "minItems": 3072}
    assert all(map(Schema(vector).accepts, samples(vector)))


def test_a_shared_reference_counts_towards_the_limit_each_time(tmp_path):
    def others(count):
        return {f"f{n}": {"$ref": "#/$defs/d12"} for n in range(count)}

    # The tree takes 8,191 references, and the manifest one.
    assert "put" in doubling(tmp_path, "optional", **others(1808)).tools
    with pytest.raises(ContractError, match="expands past 10,000 references"):
        doubling(tmp_path, "optional", **others(1809))
