"""The rules of the owner's actions that the contract's scenarios leave out."""

import json

import pytest

from tests.support.activities import PUBLISH, code, fresh, reply, task
from tests.support.owner import sql, state


def act(owner, tool, **arguments):
    return owner.call(tool, {"requestId": fresh(), "expectedRevision": owner.read(limit=1)["revision"]} | arguments)


def shown(owner, item):
    return owner.read(activityIds=[item["id"]])["activities"][0]


@pytest.fixture
def item(owner):
    owner.publish(published := reply(detail="By the shed", recommendation={"section": "focus"}))
    return published


def test_edits_add_up_and_neither_they_nor_a_state_touch_the_proposal(owner, item):
    act(owner, "update_activity", id=item["id"], overrides={"title": "Mine"})
    act(owner, "update_activity", id=item["id"], state="waiting")
    act(owner, "update_activity", id=item["id"], overrides={"detail": "", "draft": "はい\x00😀"})
    found = shown(owner, item)
    assert (found["proposal"], found["userState"]) == (item, "waiting")
    assert found["userOverrides"] == {"title": "Mine", "detail": "", "draft": "はい\x00😀"}
    edited = {"title": "Mine", "detail": "", "section": "focus", "reply": item["reply"] | {"draft": "はい\x00😀"}}
    assert found["effective"] == item | edited


def test_a_reset_comes_before_the_edits_of_its_call_and_needs_no_edit_to_undo(owner, item):
    act(owner, "update_activity", id=item["id"], overrides={"title": "First", "section": "optional"})
    act(
        owner,
        "update_activity",
        id=item["id"],
        overrides={"title": "New"},
        resetOverrides=["title", "section", "draft"],
    )
    assert shown(owner, item)["userOverrides"] == {"title": "New"}
    assert shown(owner, item)["effective"]["section"] == "focus"


def test_an_edit_that_equals_the_proposal_is_still_the_owners(owner, item):
    act(owner, "update_activity", id=item["id"], overrides={"title": item["title"]})
    owner.publish(item | {"title": "Proposed later"})
    assert shown(owner, item)["effective"]["title"] == item["title"]


def test_a_refused_decision_changes_nothing_and_leaves_its_key_unused(full, owner, item):
    before, key = state(full.db), fresh()
    assert code(act(owner, "update_activity", id=item["id"], requestId=key, state="completed")) == "reply-not-sent"
    assert state(full.db) == before
    assert code(act(owner, "update_activity", id=item["id"], requestId=key, state="dismissed")) is None


def test_the_owner_and_an_agent_share_one_set_of_keys(owner, item):
    owner.call(PUBLISH, sent := owner.request(task()))
    assert code(act(owner, "update_activity", id=item["id"], requestId=sent["requestId"])) == "idempotency-conflict"


def test_an_own_task_is_a_task_for_good_and_can_be_completed_and_reopened(owner):
    own = {"id": fresh(), "title": "Weed", "nextAction": "Kneel", "section": "focus"}
    assert act(owner, "create_activity", **own)["activityIds"] == [own["id"]]
    assert code(owner.publish(reply(own["id"]))) == "immutable-field"
    for wanted in ("completed", "available"):
        act(owner, "update_activity", id=own["id"], state=wanted)
        assert shown(owner, own)["userState"] == wanted


def test_a_write_to_the_workspace_leaves_the_revision_of_the_activities_alone(owner):
    before = owner.read(limit=1)["revision"]
    assert code(owner.call("workspace_settings_update", {"systemPrompt": fresh()})) is None
    assert owner.read(limit=1)["revision"] == before


def test_one_setting_can_change_without_the_other(full, owner):
    owner.call("workspace_settings_update", {"systemPrompt": "Be kind.", "extraInstructions": "Be long."})
    owner.call("workspace_settings_update", {"extraInstructions": ""})
    [stored] = [json.loads(each["value"]) for each in sql(full.db, "SELECT * FROM items WHERE collection = 'settings'")]
    assert (stored["systemPrompt"], stored["extraInstructions"]) == ("Be kind.", "")


def test_an_agent_sees_what_the_page_last_reported(owner, agent):
    owner.call("ui_state_update", {"route": "/messages", "selection": [selected := fresh()]})
    screen = agent.call("view_screen", {})
    assert (screen["route"], screen["selection"]) == ("/messages", [selected])
    assert screen["ageSeconds"] >= 0


def test_the_last_navigation_wins_and_one_page_takes_it_once(full, owner, agent):
    def navigate(route):
        assert code(agent.call("navigate", {"route": route})) is None
        return str(sql(full.db, "SELECT revision FROM items WHERE collection = 'navigation'")[0]["revision"])

    def follow(navigation):
        return owner.call("ui_state_update", {"route": "/", "selection": [], "follow": navigation})["follow"]

    first, last = navigate("/audit"), navigate("/settings")
    assert agent.call("view_screen", {})["pendingRoute"] == "/settings"
    assert [follow(first), follow(last), follow(last)] == [False, True, False]
    assert agent.call("view_screen", {})["pendingRoute"] is None


@pytest.mark.parametrize("route", ["/\n", "/?a=1\n", "/messages/../sign-out", "/?a#b", "javascript:1", ""], ids=ascii)
def test_navigation_is_to_the_pages_alone(owner, route):
    assert code(owner.call("navigate", {"route": route})) == "invalid-input"
