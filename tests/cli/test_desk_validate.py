"""Verdicts on the payloads of a contract with prose, partial changes and operations."""

import json

import pytest

from tests.contract.desk import desk, gives, takes, tool
from troth.contract import validate


@pytest.fixture
def rules_broken(run, tmp_path):
    outputs = (tool("add_task", "output"), gives(id={"maximum": 99})), (tool("pin", "output"), takes(pinned={}))
    folder = desk(tmp_path / "desk", *outputs).folder

    def judge(name, payload, *flags):
        done = run("validate", name, "-", "--contract", folder, "--format", "json", *flags, stdin=json.dumps(payload))
        return [each["rule"] for each in json.loads(done.stdout)["problems"]]

    return judge


def said(*texts, **beside):
    return {"content": [{"type": "text", "text": each} for each in texts], **beside}


def test_the_rules_of_an_item_do_not_bind_what_is_added_to_it(tmp_path):
    twice = {"id": 1, "tags": ["a", "a"]}
    as_patch = {"collection": "tasks", "items": "$", "mode": "patch"}
    assert validate(desk(tmp_path), "tag", twice).valid
    assert not validate(desk(tmp_path, (tool("tag", "writes"), as_patch)), "tag", twice).valid


@pytest.mark.parametrize("value", ["1", None])
def test_leniency_does_not_change_the_verdict_of_the_schema(tmp_path, value):
    contract = desk(tmp_path, (tool("complete", "input", "required"), []))
    assert [each.rule for each in validate(contract, "complete", {"id": value}).problems] == ["type"]


@pytest.mark.parametrize(
    ("payload", "rules"),
    [
        ({"id": 1}, []),
        ({"action": "complete", "id": 1}, []),
        ({"action": "add", "id": 1}, ["additionalProperties"]),
        ({"name": "todo", "arguments": {"action": "complete", "id": 1}}, []),
        ({"name": "todo", "arguments": {"action": "complete", "id": "1"}}, ["type"]),
        ({"name": "todo", "arguments": {"action": "add", "id": 1}}, ["tool"]),
        ({"name": "complete", "arguments": {"action": "complete", "id": 1}}, ["tool"]),
        ({"method": "tools/call", "params": {"arguments": {"action": "complete", "id": 1}}}, ["tool"]),
    ],
)
def test_a_call_of_an_operation_is_judged_without_what_chooses_it(rules_broken, payload, rules):
    assert rules_broken("complete", payload) == rules


@pytest.mark.parametrize(
    ("name", "result", "rules"),
    [
        ("add_task", said("Done.", "Saved as number 7", structuredContent={"result": "Done."}), []),
        ("add_task", said("Saved as number 700"), ["maximum"]),
        ("add_task", "Saved as number 700", ["maximum"]),
        ("add_task", {"id": 700}, ["maximum"]),
        ("add_task", said("Saved"), ["text"]),
        ("add_task", said("No such list"), []),
        ("add_task", said("Too long", isError=True), []),
        ("pin", {"success": False}, []),
        ("pin", said("No such note"), []),
        ("pin", said("Pinned. No such luck"), ["type"]),
    ],
)
def test_prose_is_read_and_a_refusal_in_a_success_is_told(rules_broken, name, result, rules):
    assert rules_broken(name, result, "--result") == rules
