"""Diff on the words for prose, partial changes and operations."""

import pytest

from tests.contract.desk import GONE, LINKS, MANIFEST, NOTES, SIGNS, STEPS, TASKS, desk, tool
from troth.contract.diff.contracts import contract_changes

BREAKS, FITS, UNKNOWN = "breaking", "compatible", "unknown"
FIND = tool("find", "reads", 0)


def verdict(old, new):
    """The worst one, or None if nothing changed."""
    return next((each.verdict for each in contract_changes(old, new)), None)


@pytest.mark.parametrize(
    ("location", "value", "forwards", "backwards"),
    [
        (("singleProcess",), False, FITS, BREAKS),
        (("lenient",), ["types"], BREAKS, FITS),
        (("lenient",), ["types", "nulls", "unknownFields"], FITS, BREAKS),
        (SIGNS, GONE, FITS, BREAKS),
        ((*SIGNS, 0, "pattern"), "No such task", UNKNOWN, UNKNOWN),
        ((*SIGNS, 1, "equals"), 0, BREAKS, BREAKS),
        ((*LINKS, "id"), "$.from", BREAKS, BREAKS),
        ((*LINKS, "id"), ["$.from", "$.to", "$.kind"], BREAKS, BREAKS),
        ((*NOTES, "readId"), GONE, BREAKS, BREAKS),
        ((*NOTES, "readId"), r"^(.+)\.md$", UNKNOWN, UNKNOWN),
        ((*NOTES, "keepsLatest"), GONE, FITS, BREAKS),
        ((*NOTES, "keepsLatest"), 100, FITS, BREAKS),
        ((*TASKS, "trimmed"), GONE, FITS, BREAKS),
        (tool("complete", "operation"), GONE, BREAKS, BREAKS),
        (tool("complete", "operation", "of"), "task", BREAKS, BREAKS),
        (tool("complete", "operation", "when", "action"), "finish", BREAKS, BREAKS),
        (tool("complete", "operation", "when", "description"), False, BREAKS, BREAKS),
        (tool("add_task", "text"), GONE, BREAKS, BREAKS),
        (tool("add_task", "text", "pattern"), r"Saved as (?<id>\d+)", UNKNOWN, UNKNOWN),
        (tool("add_task", "text", "groups"), GONE, UNKNOWN, UNKNOWN),
        (tool("list_tasks", "text", "groups", "done", "values", "-"), False, UNKNOWN, UNKNOWN),
        (tool("tag", "writes", "to"), "list", BREAKS, BREAKS),
        (tool("tag", "writes", "field"), "$.labels", BREAKS, BREAKS),
        (tool("tag", "writes", "added"), "$.tag", BREAKS, BREAKS),
        (tool("append", "writes", "separator"), GONE, BREAKS, BREAKS),
        (tool("edit", "writes", "edits"), GONE, BREAKS, BREAKS),
        (tool("edit", "writes", "old"), "$.was", BREAKS, BREAKS),
        (tool("edit", "writes", "new"), "$.is", BREAKS, BREAKS),
        (tool("pin", "writes", "sets", "$.pinned"), False, BREAKS, BREAKS),
        (tool("pin", "writes", "sets", "$.labels"), [{"a": None}], BREAKS, BREAKS),
        (tool("move", "writes", "newId"), "$.to", BREAKS, BREAKS),
        ((*FIND, "occurs"), [], BREAKS, FITS),
        ((*FIND, "search"), GONE, BREAKS, BREAKS),
        ((*FIND, "search", "query"), "$.text", BREAKS, BREAKS),
        ((*FIND, "search", "in"), ["$.title", "$.tags"], FITS, BREAKS),
        (tool("list_notes", "reads", 0, "id"), GONE, BREAKS, BREAKS),
        (tool("list_notes", "reads", 0, "fields"), GONE, BREAKS, BREAKS),
        (tool("list_notes", "reads", 0, "fields", "$.comments"), "$.remarks[*].body", BREAKS, BREAKS),
        ((*STEPS, 1, "withPrevious"), False, UNKNOWN, UNKNOWN),
        ((*STEPS, 2, "matches"), ["${one}"], UNKNOWN, UNKNOWN),
        ((*STEPS, 2, "lacks"), GONE, UNKNOWN, UNKNOWN),
        ((*LINKS, "id"), ["$['to']", "$.from"], None, None),
        ((*SIGNS, 1, "path"), "$['success']", None, None),
        (tool("pin", "writes", "sets"), {"$['pinned']": True}, None, None),
        (tool("pin", "writes", "id"), "$.path", None, None),
        (tool("remark", "writes", "separator"), "", None, None),
        (tool("pin", "operation"), {"of": "pin"}, None, None),
    ],
)
def test_a_change_has_a_direction(tmp_path, location, value, forwards, backwards):
    old, new = desk(tmp_path / "old"), desk(tmp_path / "new", (location, value))
    assert (verdict(old, new), verdict(new, old)) == (forwards, backwards)


def test_items_promise_more_than_a_text_in_which_they_occur(tmp_path):
    old, new = desk(tmp_path / "old"), desk(tmp_path / "new", ((*FIND, "occurs"), GONE), ((*FIND, "items"), "$[*]"))
    assert (verdict(old, new), verdict(new, old)) == (FITS, BREAKS)


def test_leniency_for_all_tools_is_the_same_as_for_each(tmp_path):
    for_all = desk(tmp_path / "all", (("lenient",), ["types", "nulls", "unknownFields"]))
    for_each = desk(tmp_path / "each", *((tool(name, "unknownFields"), "ignored") for name in MANIFEST["tools"]))
    assert contract_changes(for_all, for_each) == []


def test_an_operation_may_get_another_name_and_is_still_compared(tmp_path):
    renaming = [(tool("list_tasks"), GONE), (tool("tasks"), MANIFEST["tools"]["list_tasks"])]
    renaming.append(((*STEPS, 2, "call"), "tasks"))
    old = desk(tmp_path / "old")
    [change] = contract_changes(old, desk(tmp_path / "new", *renaming))
    assert (change.where, change.verdict, change.message) == ("tools.list_tasks", FITS, "is now tasks")
    assert verdict(old, desk(tmp_path / "other", *renaming, (tool("tasks", "effect"), "write"))) == BREAKS


def test_a_plain_tool_may_become_an_operation_of_itself(tmp_path):
    entry = MANIFEST["tools"]["pin"] | {"operation": {"of": "pin"}}
    old, new = desk(tmp_path / "old"), desk(tmp_path / "new", (tool("pin"), GONE), (tool("pin_note"), entry))
    assert (verdict(old, new), verdict(new, old)) == (FITS, FITS)
