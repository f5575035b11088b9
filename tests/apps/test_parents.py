"""Items whose ids the server makes stay inside their parent, and go with it."""

import pytest

from tests.apps.tracker import GONE
from tests.support.activities import fresh
from tests.support.owner import sql, state

ON_DELETE = [("collections", name, "parent", "onDelete") for name in ("tickets", "notes")]
LIST = ("tools", "list_tickets", "reads", 0)
PLAIN_LIST = [("contract.json", (*LIST, word), GONE) for word in ("filters", "search")]
CHOSEN_IDS = [
    ("contract.json", ("collections", "tickets", "marker"), GONE),
    ("contract.json", ("collections", "tickets", "id"), "$.title"),
    *(("contract.json", ("tools", name), GONE) for name in ("update_ticket", "get_ticket")),
]


def on_delete(value):
    return [("contract.json", each, value) for each in ON_DELETE]


def forgets_the_project(request, call):
    return {"id": call.collection().put({"id": fresh(), "title": request["title"], "status": "open"}).id}


def shows_any_project(request, call):
    return call.page(lambda record: {"project": "?"} | record.value)


@pytest.mark.parametrize("changes", [[], PLAIN_LIST, CHOSEN_IDS], ids=["filtered", "plain", "chosen-ids"])
def test_a_page_and_its_cursor_belong_to_one_parent(start, changes):
    tracker = start(*changes)
    for title in ("a1", "b1", "a2", "b2", "a3"):
        tracker.open(title[0], title)
    assert (sorted(tracker.titles("a", limit=2)), sorted(tracker.titles("b"))) == (["a1", "a2", "a3"], ["b1", "b2"])
    cursor = tracker("list_tickets", project="a", limit=1)["next"]
    assert tracker("list_tickets", project="b", cursor=cursor) == "invalid-input"


def test_the_parent_is_kept_though_the_item_does_not_name_it(start):
    tracker = start(open_ticket=forgets_the_project, list_tickets=shows_any_project)
    tracker("update_ticket", id=tracker.open("a", "One"), title="Two")
    assert (tracker.titles("a"), tracker.titles("b")) == (["Two"], [])


def test_an_item_of_another_parent_is_missing_for_a_call_that_names_one(start):
    named = [
        ("schemas.json", ("$defs", each, "properties", "project"), {"type": "string"}) for each in ("get", "update")
    ]
    tracker = start(
        *named,
        ("contract.json", ("tools", "get_ticket", "reads", 0, "parent"), "$.project"),
        ("contract.json", ("tools", "update_ticket", "writes", "parent"), "$.project"),
    )
    ticket = tracker.open("a", "One")
    assert (
        tracker("get_ticket", id=ticket, project="b") == tracker("update_ticket", id=ticket, project="b") == "no-ticket"
    )
    assert tracker("get_ticket", id=ticket, project="a")["title"] == "One"


@pytest.mark.parametrize("changes", [[], on_delete(GONE), CHOSEN_IDS], ids=["cascade", "undeclared", "chosen-ids"])
def test_a_parent_that_is_made_again_is_empty(start, db, changes):
    tracker = start(*changes)
    for project in "ab":
        tracker.open(project, f"In {project}")
        tracker("post_note", requestId=project, project=project, text=f"In {project}")
    assert tracker("delete_project", name="a") == {}
    assert "In a" not in str(sql(db, "SELECT value FROM items") + sql(db, "SELECT value FROM entries"))
    tracker("create_project", name="a")
    assert (tracker.titles("a"), tracker("list_notes", project="a")["notes"]) == ([], [])
    assert (tracker.titles("b"), len(tracker("list_notes", project="b")["notes"])) == (["In b"], 1)


def test_children_can_refuse_their_parents_delete(start, db):
    tracker = start(*on_delete({"error": "not-empty"}))
    tracker.open("a", "One")
    before = state(db)
    assert tracker("delete_project", name="a") == "not-empty"
    assert state(db) == before
    assert tracker("delete_project", name="b") == {}


def test_children_outlive_their_parent_only_while_the_contract_says_so(start):
    keeping = start(*on_delete("keep"))
    keeping.open("a", "One")
    keeping("delete_project", name="a")
    keeping("create_project", name="a")
    assert keeping.titles("a") == ["One"]
    keeping("delete_project", name="a")
    assert start().titles("a") == []


def test_items_from_before_parents_were_stored_are_placed_by_their_fields_or_else_shown_in_each(start, db):
    start().open("a", "Named")
    tracker = start(open_ticket=forgets_the_project, list_tickets=shows_any_project)
    tracker.open("a", "Unknown")
    for statement in ("UPDATE items SET parent = NULL", "DELETE FROM indexes"):
        sql(db, statement)
    assert (tracker.titles("a"), tracker.titles("b")) == (["Unknown", "Named"], ["Unknown"])
    tracker("delete_project", name="a")
    assert tracker.titles("b") == ["Unknown"]
