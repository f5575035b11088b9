"""What the owner can do to an activity."""

from playwright.sync_api import expect

from tests.pages.owner import FOCUS, button, calls_of, card, drafted, edit, field, link, section, toast
from tests.support.activities import task


def test_a_task_is_added_with_or_without_a_next_action(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    add = page.get_by_role("form", name="Add a task")
    field(add, "New task").fill("Turn the compost")
    button(add, "Add task").click()
    expect(section(page, "focus").get_by_role("heading")).to_have_text(["Turn the compost"])
    expect(field(add, "New task")).to_have_value("")

    field(add, "New task").fill("庭の水やり")
    field(add, "Next action").fill("天気予報を見る")
    field(add, "Section").select_option("Optional")
    button(add, "Add task").click()
    expect(section(page, "optional").get_by_role("heading")).to_have_text(["庭の水やり", "Mend the hose"])
    edits = [each["userOverrides"] for each in agent.read()["activities"]]
    assert {"title": "庭の水やり", "nextAction": "天気予報を見る", "section": "optional"} in edits


def test_every_state_can_be_set_and_undone_and_the_item_keeps_its_place(page, visit, agent):
    agent.publish(task("a", title="First"), task("b", title="Second"), task("c", title="Third"))
    visit()
    item = card(page, "b")
    states = {"Start": "inProgress", "Wait": "waiting", "Defer": "deferred", "Complete": "completed"}
    for name, state in (states | {"Dismiss": "dismissed"}).items():
        button(item, name).click()
        expect(item).to_contain_class(state)
        assert agent.item("b")["userState"] == state
        expect(page.locator("[data-item] h3")).to_have_text(["First", "Second", "Third"])
        button(item, "Undo").click()
        expect(item).to_contain_class("available")
        assert agent.item("b")["userState"] == "available"


def test_undo_returns_to_the_state_before_even_once_the_item_has_left_the_page(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    item = card(page, "hose")
    for name, state in (("Start", "inProgress"), ("Complete", "completed"), ("Undo", "inProgress")):
        button(item, name).click()
        expect(item).to_contain_class(state)

    link(page, "Open").click()
    page.wait_for_url("**/?show=open")
    button(item, "Dismiss").click()
    expect(item).to_have_count(0)
    button(page, "Undo that").click()
    expect(item).to_contain_class("inProgress")


def test_the_second_click_of_a_double_click_does_not_undo_the_first(page, visit, agent):
    agent.publish(task("hose"), task("other"))
    visit()
    calls = calls_of(page, "update_activity")
    button(card(page, "hose"), "Complete").click()
    button(card(page, "hose"), "Undo").dispatch_event("click", {"detail": 2})
    button(card(page, "other"), "Start").click()
    expect(card(page, "other")).to_contain_class("inProgress")
    assert {each["state"] for each in calls} == {"completed", "inProgress"}


def test_only_the_edited_fields_become_the_owners_and_each_can_be_returned(page, visit, agent):
    agent.publish(task("hose", recommendation=FOCUS))
    visit()
    item = card(page, "hose")
    expect(item.locator(".yours")).to_have_count(0)
    edit(item, "Title", "Buy a new hose")
    field(item, "Section").select_option("Optional")
    button(item, "Save").click()
    expect(section(page, "optional").locator(".yours")).to_have_text(["yours", "your section"])
    assert agent.item("hose")["userOverrides"] == {"title": "Buy a new hose", "section": "optional"}

    button(item, "Edit").click()
    button(item.locator(".proposed", has_text="Mend the hose"), "Return to the proposal").click()
    expect(field(item, "Title")).to_have_value("Mend the hose")
    assert agent.item("hose")["userOverrides"] == {"section": "optional"}


def test_a_refused_edit_is_explained_and_kept_until_it_is_cancelled(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    item = card(page, "hose")
    title = edit(item, "Title", "x" * 301)
    title.press("Enter")
    expect(item.get_by_role("alert")).to_contain_text("Title: ")
    expect(title).to_have_value("x" * 301)
    button(item, "Cancel").click()
    button(item, "Edit").click()
    expect(title).to_have_value("Mend the hose")
    assert agent.item("hose")["userOverrides"] == {}


def test_a_draft_is_copied_cleared_and_returned(page, visit, agent):
    agent.publish(drafted("sunday", "Yes.\nAfter ten."))
    visit("/messages")
    button(page, "Copy").click()
    expect(toast(page)).to_have_text("Draft copied")
    assert page.evaluate("navigator.clipboard.readText()") == "Yes.\nAfter ten."

    button(page, "Clear draft").click()
    expect(field(page, "Draft")).to_have_value("")
    assert agent.item("sunday")["userOverrides"] == {"draft": ""}
    button(page, "Return to the proposal").click()
    expect(field(page, "Draft")).to_have_value("Yes.\nAfter ten.")
    assert agent.item("sunday")["userOverrides"] == {}
