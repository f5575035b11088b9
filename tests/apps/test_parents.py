"""Items whose ids the server makes stay inside their parent, and go with it."""

import pytest

from tests.apps.tracker import GONE
from tests.support.activities import fresh
from tests.support.owner import sql, state
from troth.server.storage.index import StoredIndex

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


def test_an_items_own_field_is_not_taken_for_a_parent_that_was_never_stored(start, db):
    wrapped = {"type": "object", "properties": {"title": {"type": "string"}, "ticket": {"$ref": "#/$defs/open"}}}
    writes = ("tools", "open_ticket", "writes")
    changes = [("schemas.json", ("$defs", "wrapped"), wrapped), ("contract.json", (*writes, "items"), "$.ticket")]
    changes += [("contract.json", (*writes[:2], "input"), "schemas.json#/$defs/wrapped")]
    tracker = start(*changes, ("contract.json", (*writes, "parent"), "$.title"))
    tracker("open_ticket", title="a", ticket={"requestId": "1", "project": "a", "title": "garden", "status": "open"})
    for statement in ("UPDATE items SET parent = NULL", "DELETE FROM indexes"):
        sql(db, statement)
    tracker("create_project", name="garden")
    assert tracker.titles("a") == ["garden"]


def test_deleting_a_namesake_that_is_stored_apart_takes_no_children(start):
    def delete_a_draft(request, call):
        call.collection("projects", "drafts").delete(request["name"])

    def make_a_draft(request, call):
        call.collection("projects", "drafts").put({"name": "a"})

    tracker = start(
        delete_project=delete_a_draft, post_note=lambda request, call: make_a_draft(request, call) or {"id": "x"}
    )
    tracker.open("a", "One")
    tracker("post_note", requestId="1", project="a", text="Draft")
    assert (tracker("delete_project", name="a"), tracker.titles("a")) == ({}, ["One"])


def test_a_cascade_reaches_grandchildren_with_one_query_for_all_their_parents(start, db, monkeypatch):
    parent = {"collection": "tickets", "variable": "project", "error": "no-ticket"}

    def open_with_a_comment(request, call):
        ticket = call.collection().put(call.items[0] | {"id": fresh()})
        call.collection("comments").put({"id": fresh()}, parent=ticket.id)
        return {"id": ticket.id}

    comments = ("contract.json", ("collections", "comments"), {"id": "$.id", "marker": "$.text", "parent": parent})
    tracker, queries, newest = start(comments, open_ticket=open_with_a_comment), [], StoredIndex.newest
    for project in "aaaaab":
        tracker.open(project, "One")
    monkeypatch.setattr(StoredIndex, "newest", lambda *arguments: queries.append(1) or newest(*arguments))
    assert (tracker("delete_project", name="a"), len(queries)) == ({}, 2)
    assert len(sql(db, "SELECT id FROM items WHERE collection = 'comments'")) == 1
