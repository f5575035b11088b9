"""No update and no conflict loses what the owner is typing."""

from playwright.sync_api import expect

from tests.pages.owner import (
    FOCUS,
    button,
    calls_of,
    card,
    drafted,
    edit,
    field,
    lose_the_answer,
    section,
    toast,
    without_live_updates,
)
from tests.support.activities import task


def test_text_focus_and_caret_survive_a_live_update(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    field(page, "New task").fill("Half a thou")
    title = edit(card(page, "hose"), "Title", "Buy hose")
    for _ in "hose":
        title.press("ArrowLeft")
    agent.publish(task("hose"), task("new"))
    expect(card(page, "new")).to_be_visible()
    page.keyboard.type("a ")
    expect(title).to_have_value("Buy a hose")
    expect(field(page, "New task")).to_have_value("Half a thou")
    expect(button(page, "Keep mine")).to_have_count(0)


def test_a_composition_survives_a_live_update_and_its_enter_submits_nothing(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    calls, method = calls_of(page, "create_activity"), page.context.new_cdp_session(page)
    field(page, "New task").focus()
    method.send("Input.imeSetComposition", {"text": "みず", "selectionStart": 2, "selectionEnd": 2})
    agent.publish(task("new"))
    expect(card(page, "new")).to_be_visible()
    # Had the update ended the composition, this would be added to it and not replace it.
    method.send("Input.imeSetComposition", {"text": "みずやり", "selectionStart": 4, "selectionEnd": 4})
    expect(field(page, "New task")).to_have_value("みずやり")
    for key_code in (13, 229):
        method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": key_code})
    method.send("Input.insertText", {"text": "水やり"})
    expect(field(page, "New task")).to_have_value("水やり")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="水やり")).to_be_visible()
    assert [each["title"] for each in calls] == ["水やり"]


def test_an_item_that_moves_to_the_other_section_waits_for_the_typing(page, visit, agent):
    agent.publish(task("a"), task("b"))
    visit()
    edit(card(page, "b"), "Detail", "To be dropped")
    detail = edit(card(page, "a"), "Detail", "The green")
    agent.publish(task("a", recommendation=FOCUS), task("b", recommendation=FOCUS))
    expect(button(page, "Keep mine")).to_have_count(2)
    page.keyboard.type(" one")
    expect(detail).to_have_value("The green one")
    button(card(page, "a"), "Keep mine").click()
    expect(section(page, "focus").locator(".shown")).to_contain_text(["The green one"])
    button(card(page, "b"), "Cancel").click()
    expect(section(page, "focus").get_by_role("listitem")).to_have_count(2)
    expect(section(page, "optional").get_by_role("listitem")).to_have_count(0)


def test_an_item_that_drops_off_the_page_waits_for_the_typing(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    title = edit(card(page, "hose"), "Title", "Mine")
    agent.publish(*(task(f"t{n}") for n in range(50)))
    expect(card(page, "t49")).to_be_visible()
    title.press("Enter")
    expect(toast(page)).to_have_text("Saved")
    assert agent.item("hose")["userOverrides"] == {"title": "Mine"}


def test_a_live_change_to_the_same_item_shows_both_versions(page, visit, agent):
    agent.publish(drafted("sunday"))
    visit("/messages")
    field(page, "Draft").fill("Mine")
    agent.publish(drafted("sunday", "Theirs"))
    expect(page.locator(".conflict dd")).to_have_text("Theirs")
    button(page, "Save draft").click()
    expect(page.locator(".conflict")).to_be_focused()
    expect(field(page, "Draft")).to_have_value("Mine")
    button(page, "Use the stored version").click()
    expect(field(page, "Draft")).to_have_value("Theirs")
    expect(page.locator(".conflict")).to_have_count(0)
    assert agent.item("sunday")["userOverrides"] == {}


def test_a_revision_conflict_on_an_unchanged_item_is_resent_silently_under_a_new_key(page, visit, agent):
    seen = agent.publish(task("hose"))["revision"]
    without_live_updates(page)
    visit()
    calls, title = calls_of(page, "update_activity"), edit(card(page, "hose"), "Title", "Mine")
    current = agent.publish(task("other"))["revision"]
    title.press("Enter")
    expect(toast(page)).to_have_text("Saved")
    assert [each["expectedRevision"] for each in calls] == [seen, current]
    assert calls[0]["requestId"] != calls[1]["requestId"]
    assert agent.item("hose")["userOverrides"] == {"title": "Mine"}


def test_a_revision_conflict_on_a_changed_item_shows_both_versions_and_saves_nothing(page, visit, agent):
    agent.publish(task("hose"))
    without_live_updates(page)
    visit()
    title = edit(card(page, "hose"), "Title", "Mine")
    agent.publish(task("hose", title="Theirs"))
    title.press("Enter")
    expect(page.locator(".conflict dd")).to_have_text("Theirs")
    expect(title).to_have_value("Mine")
    assert agent.item("hose")["userOverrides"] == {}
    button(page, "Keep mine").click()
    expect(toast(page)).to_have_text("Saved")
    assert agent.item("hose")["userOverrides"] == {"title": "Mine"}


def test_a_decision_on_an_item_that_changed_unseen_is_not_made(page, visit, agent):
    agent.publish(task("hose"))
    without_live_updates(page)
    visit()
    agent.publish(task("hose", title="Something else"))
    button(page, "Complete").click()
    expect(toast(page)).to_contain_text("nothing was done")
    expect(card(page, "hose").get_by_role("heading")).to_have_text("Something else")
    assert agent.item("hose")["userState"] == "available"


def test_a_save_whose_answer_is_lost_is_resent_unchanged_and_adds_one_task(page, visit, agent):
    visit()
    calls = calls_of(page, "create_activity")
    page.route("**/create_activity", lose_the_answer, times=1)
    field(page, "New task").fill("Sweep")
    button(page, "Add task").click()
    expect(toast(page)).to_have_text("Task added")
    assert calls == [calls[0], calls[0]]
    assert len(agent.stored()) == 1


def test_going_back_never_puts_a_saved_draft_into_another_reply(page, visit, agent):
    agent.publish(drafted("old"))
    visit("/messages")
    field(page, "Draft").fill("Mine")
    button(page, "Save draft").click()
    expect(toast(page)).to_have_text("Draft saved")
    visit("/settings")
    agent.publish(drafted("new", "For someone else"))
    page.go_back()
    expect(field(card(page, "new"), "Draft")).to_have_value("For someone else")
    expect(field(card(page, "old"), "Draft")).to_have_value("Mine")
