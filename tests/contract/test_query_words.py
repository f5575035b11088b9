"""The words for filters, paged searches and a parent's delete: loading, linting, comparing and describing them."""

import pytest

from tests.contract.desk import GONE, NOTES, TEXT, desk, takes, tool
from troth.contract import ContractError
from troth.contract.diff.contracts import contract_changes
from troth.contract.export.promises import of_collection, of_tool
from troth.contract.format.guarantees import refusals
from troth.contract.lint.rules import notes_on

FILTERS, ON_DELETE = tool("list_notes", "reads", 0, "filters"), ("collections", "drafts", "parent", "onDelete")
NARROWED = [
    (tool("list_notes", "input"), takes(pinned={"type": "boolean"}, word=TEXT, at={"type": "integer"})),
    (FILTERS, {"$.pinned": "$.pinned"}),
    (tool("list_notes", "reads", 0, "search"), {"query": "$.word", "in": ["$.body"]}),
    (tool("list_notes", "paging"), {"offset": "$.at"}),
    (("setup",), {"fresh": ["note"]}),
    (
        ("collections", "drafts"),
        {"id": "$.id", "parent": {"collection": NOTES[1], "variable": "note", "error": "taken"}},
    ),
    (tool("erase"), {"input": takes(path=TEXT), "effect": "write"}),
    (tool("erase", "writes"), {"collection": NOTES[1], "items": "$", "mode": "delete"}),
]


def test_a_read_may_filter_search_and_page_at_once(tmp_path):
    contract = desk(tmp_path, *NARROWED)
    assert [each for each in notes_on(contract) if each.rule == "dead-path"] == []
    assert any("only the items that have" in str(each) for each in of_tool(contract, contract.tools["list_notes"]))


@pytest.mark.parametrize(
    ("location", "value", "expected"),
    [
        (FILTERS, {"$.pinned": "$.flags.pinned"}, "must name a field of the item itself"),
        (tool("list_notes", "reads", 0, "items"), "$", r"must end in \[\*\]"),
        (tool("list_notes", "effect"), "write", "has filters, so its effect must be read"),
        (ON_DELETE, "restrict", "onDelete"),
    ],
)
def test_a_misused_word_is_named(tmp_path, location, value, expected):
    with pytest.raises(ContractError, match=expected):
        desk(tmp_path, *NARROWED, (location, value))


@pytest.mark.parametrize("filters", [{"$.pined": "$.pinned"}, {"$.pinned": "$.pined"}])
def test_a_filter_that_can_match_nothing_is_a_dead_path(tmp_path, filters):
    notes = notes_on(desk(tmp_path, *NARROWED, (FILTERS, filters)))
    assert [each.message.split()[0] for each in notes if each.rule == "dead-path"] == ["$.pined"]


def test_a_refused_delete_gives_its_code_to_the_parents_tool(tmp_path):
    contract = desk(tmp_path, *NARROWED, (ON_DELETE, {"error": "not-empty"}))
    assert [name for name, each in contract.tools.items() if "not-empty" in refusals(contract, each)] == ["erase"]
    assert any(["not-empty"] in each for each in of_collection(contract.collections["drafts"]))


@pytest.mark.parametrize(
    ("location", "value", "verdict"),
    [
        (FILTERS, GONE, "breaking"),
        ((*FILTERS, "$.word"), "$.body", "compatible"),
        ((*FILTERS, "$.pinned"), "$.body", "breaking"),
        (ON_DELETE, {"error": "not-empty"}, "breaking"),
    ],
)
def test_a_change_of_these_words_is_judged(tmp_path, location, value, verdict):
    old, new = desk(tmp_path / "old", *NARROWED), desk(tmp_path / "new", *NARROWED, (location, value))
    assert {each.verdict for each in contract_changes(old, new)} == {verdict}
