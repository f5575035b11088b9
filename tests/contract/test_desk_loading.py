"""What the loader says of the words for prose, partial changes and operations."""

import pytest

from tests.contract.desk import GONE, LINKS, NOTES, SIGNS, STEPS, TASKS, desk, tool
from troth.contract import ContractError
from troth.contract.format.features import unadvertised


@pytest.mark.parametrize(
    ("location", "value", "expected"),
    [
        (("lenient",), ["dates"], r"\$\.lenient\[0\]"),
        (SIGNS, [{"pattern": "No", "path": "$.error"}], "needs either a pattern, or a path"),
        (SIGNS, [{"equals": False}], "needs either a pattern, or a path"),
        (SIGNS, [{"pattern": "(No"}], r"\(No is not a regular expression"),
        ((*LINKS, "id"), ["$.from"], r"\$\.collections\.links\.id"),
        ((*LINKS, "readId"), "(.*)", "goes with neither marker nor readId"),
        ((*NOTES, "readId"), r"\.md$", "needs a group around the id"),
        ((*TASKS, "trimmed"), ["$.a.b"], "must name a field of the item itself"),
        (tool("complete", "operation", "of"), GONE, r"operation.*\bof\b"),
        (tool("add_task", "text", "field"), "all", "exactly one of field, pattern and each"),
        (tool("add_task", "text", "groups", "number"), {}, r"has no group \(\?<number>"),
        (tool("tag", "writes", "to"), GONE, "in the mode add, so writes needs to"),
        (tool("edit", "writes", "new"), GONE, "in the mode edit, so writes needs new"),
        (tool("pin", "writes", "sets"), GONE, "in the mode set, so writes needs sets"),
        (tool("move", "writes", "newId"), GONE, "in the mode rename, so writes needs newId"),
        (tool("write", "writes", "field"), "$.body", "in the mode replace, in which field means nothing"),
        (tool("move", "writes", "items"), "$.moves[*]", "renames, so it must take one item"),
        (tool("move", "writes", "collection"), "tasks", "renames items whose ids the server makes"),
        (tool("link", "writes", "id"), "$.from", "can declare neither id, value nor rename"),
        (tool("graph", "reads", 0, "byId"), "$.from", "can declare neither byId, byIds, id nor occurs"),
        (tool("find", "reads", 0, "items"), "$[*]", "needs either items or occurs"),
        (tool("find", "reads", 0, "occurs"), GONE, "needs either items or occurs"),
        (tool("find", "reads", 0, "byId"), "$.word", "searches, so it can declare neither"),
        (tool("find", "reads", 0, "revision"), "$.revision", "only shows that texts occur"),
        ((*STEPS, 0, "withPrevious"), True, "step 1: there is no step before it"),
        ((*STEPS, 1, "arguments", "title"), "${id}", r"step 2: \$\{id\} has no value"),
        ((*STEPS, 2, "lacks"), ["${three}"], r"step 3: \$\{three\} has no value"),
        ((*STEPS, 2, "matches"), ["[a"], r"step 3: \[a is not a regular expression"),
    ],
)
def test_a_misused_word_is_named(tmp_path, location, value, expected):
    with pytest.raises(ContractError, match=expected):
        desk(tmp_path, (location, value))


def test_prose_is_read_as_json(tmp_path):
    tools = desk(tmp_path).tools
    assert tools["add_task"].text.read("Done.\nSaved as number 7") == {"id": 7}
    assert tools["add_task"].text.read("Saved") is None
    assert tools["list_tasks"].text.read("Tasks:\n1. [x] Mend (#a #b)\n2. [ ] Water") == [
        {"id": 1, "done": True, "title": "Mend", "tags": ["a", "b"]},
        {"id": 2, "done": False, "title": "Water"},
    ]


def test_a_feature_of_an_operation_is_looked_for_under_the_servers_name(tmp_path):
    contract = desk(tmp_path, (("features",), {"finishing": {"advertised": {"complete": ["$.id"]}}}))
    assert unadvertised(contract, {"todo": {"inputSchema": {"properties": {"id": {}}}}}) == []
    assert unadvertised(contract, {"todo": {"inputSchema": {"properties": {}}}}) == ["finishing"]
