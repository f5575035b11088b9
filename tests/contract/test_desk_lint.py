"""Lint on the words for prose, partial changes and operations."""

import pytest

from tests.contract.desk import GONE, LINKS, NOTES, SIGNS, STEPS, TASKS, TEXT, array, desk, gives, takes, tool
from troth.contract.lint.rules import notes_on

WHOLE_TEXT = {"input": takes(path=TEXT), "effect": "read", "text": {"field": "body"}}
BY_PATH = [{"collection": "notes", "items": "$", "byId": "$.path"}]
ONE_TASK = {
    "input": takes(id={"type": "integer"}),
    "effect": "read",
    "text": {"field": "title"},
    "reads": [{"collection": "tasks", "items": "$", "byId": "$.id"}],
}


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param([], id="as-it-is"),
        pytest.param([(tool("read"), WHOLE_TEXT | {"reads": BY_PATH})], id="bare-content"),
        pytest.param([(tool("list_tasks"), ONE_TASK)], id="no-read-shows-the-id-or-done"),
        pytest.param([(tool("list_tasks", "output"), array(takes(id={}, done={})))], id="output-of-the-text"),
        pytest.param([((*NOTES, "trimmed"), ["$.comments", "$.pinned"])], id="fields-that-no-create-takes"),
        pytest.param([(tool("list_notes", "reads", 0, "fields", "$.pinned"), "$.pinned")], id="renamed-constant"),
        pytest.param([(tool("complete", "operation", "when"), {"error": "ignore"})], id="an-argument-called-error"),
        pytest.param([((*STEPS, 2, "expect"), {"$[?@.id == 1 && @.done == true].tags[0]": "a"})], id="typed-groups"),
    ],
)
def test_correct_use_has_no_finding(tmp_path, changes):
    assert notes_on(desk(tmp_path, *changes)) == []


@pytest.mark.parametrize(
    ("location", "path"),
    [
        (tool("add_task", "writes", "ids"), "$.number"),
        (tool("list_tasks", "reads", 0, "items"), "$.tasks[*]"),
        (tool("tag", "writes", "added"), "$.labels[*]"),
        (tool("append", "writes", "added"), "$.line[*]"),
        (tool("append", "writes", "field"), "$.bdy"),
        (tool("edit", "writes", "edits"), "$.changes[*]"),
        (tool("edit", "writes", "old"), "$.path"),
        (tool("edit", "writes", "new"), "$.newText"),
        (tool("move", "writes", "newId"), "$.to"),
        (tool("find", "reads", 0, "occurs", 0), "$.labels"),
        (tool("find", "reads", 0, "search", "query"), "$.query"),
        (tool("find", "reads", 0, "search", "in", 0), "$.name"),
        (tool("list_notes", "reads", 0, "id"), "$.file"),
        (tool("list_notes", "reads", 0, "fields", "$.comments"), "$.remarks[*].body"),
        ((*TASKS, "trimmed", 0), "$.titel"),
        ((*TASKS, "id"), "$.number"),
        ((*LINKS, "id", 1), "$.target"),
    ],
)
def test_a_dead_path_is_found_where_it_stands(tmp_path, location, path):
    notes = notes_on(desk(tmp_path, (location, path)))
    [here] = [each for each in notes if each.place == ("contract.json", location)]
    assert here.message.startswith(f"{path} matches nothing")
    assert {each.rule for each in notes} == {"dead-path"}


def test_a_constant_for_a_field_that_no_item_has_is_found(tmp_path):
    [note] = notes_on(desk(tmp_path, (tool("pin", "writes", "sets"), {"$.pined": True})))
    assert (note.place[1], note.fix[:14]) == (tool("pin", "writes", "sets", "$.pined"), "write 'pinned'")


def test_a_capture_must_name_a_group(tmp_path):
    [note] = notes_on(desk(tmp_path, ((*STEPS, 0, "capture", "id"), "$.number")))
    assert "in what is read from the text of add_task: there is no field 'number'" in note.message


def test_a_sign_is_checked_once_a_schema_says_what_refusals_hold(tmp_path):
    (tmp_path / "refusal.json").write_text('{"type": "object", "properties": {"success": {}}}')
    described = [(("errors", "schema"), "refusal.json")]
    described += [(tool(name, "output"), gives(ok={})) for name, each in desk(tmp_path).tools.items() if not each.text]
    described += [(tool(name, "reads"), GONE) for name in ("list_notes", "graph")]
    assert notes_on(desk(tmp_path, *described)) == []
    [note] = notes_on(desk(tmp_path, *described, ((*SIGNS, 1, "path"), "$.sucess")))
    assert (note.rule, note.place[1]) == ("dead-path", (*SIGNS, 1, "path"))


@pytest.mark.parametrize(
    ("location", "value", "rule", "message"),
    [
        (tool("add_task", "output"), takes(result=TEXT), "text-output", "requires 'result', which its text never"),
        (tool("list_tasks", "output"), gives(id={}), "text-output", "allows no array"),
        (tool("complete", "input", "properties", "action"), TEXT, "operation-argument", "'action' chooses"),
        (tool("tag", "operation"), {"of": "todo", "when": {"id": 1}}, "operation-argument", "'id' chooses"),
        (tool("graph", "operation"), {"of": "list_notes"}, "operation-twice", "graph and list_notes are the same"),
    ],
)
def test_a_word_that_contradicts_a_schema_or_an_entry_is_found(tmp_path, location, value, rule, message):
    [note] = notes_on(desk(tmp_path, (location, value)))
    assert (note.rule, message in note.message) == (rule, True)


def test_operations_may_differ_by_their_arguments_alone(tmp_path):
    assert notes_on(desk(tmp_path, (tool("append", "operation"), {"of": "write"}))) == []
