"""Undo brings back all that a button took, and takes nothing else."""

import pytest
from playwright.sync_api import expect

from tests.pages.owner import button, card, drafted, edit, field, toast, without_live_updates
from tests.support.activities import fresh, task
from tests.support.lengths import thorough


def save_elsewhere(page, served, agent, item_id, **overrides):
    change = {"requestId": fresh(), "expectedRevision": agent.read()["revision"], "id": item_id, "overrides": overrides}
    assert page.request.post(f"{served.url}/api/actions/update_activity", data=change).ok


def test_the_keyboard_undoes_a_cleared_draft_with_its_unsaved_text(page, visit, agent):
    agent.publish(drafted("sunday", "Yes."))
    visit("/messages")
    draft = field(page, "Draft")
    draft.fill("Yes. And bring the ladder.")
    button(page, "Clear draft").press("Enter")
    expect(button(page, "Undo that")).to_be_visible()
    expect(draft).to_have_value("")
    page.keyboard.press("Control+z")
    expect(toast(page)).to_have_text("Undone")
    expect(draft).to_have_value("Yes. And bring the ladder.")
    assert agent.item("sunday")["userOverrides"] == {}


@pytest.mark.slow
def test_text_that_undo_brings_back_goes_ahead_of_what_was_typed_since(page, visit, agent):
    agent.publish(drafted("sunday"))
    visit("/messages")
    draft = field(page, "Draft")
    draft.fill("Before")
    button(page, "Clear draft").click()
    expect(button(page, "Undo that")).to_be_visible()
    expect(draft).to_have_value("")
    draft.fill("Since")
    button(page, "Undo that").click()
    expect(draft).to_have_value("Before\n\nSince")


@pytest.mark.slow
def test_undoing_a_return_to_the_proposal_opens_the_editor_with_the_unsaved_text(page, visit, served, agent):
    agent.publish(task("hose"))
    save_elsewhere(page, served, agent, "hose", title="Mine")
    visit()
    title = edit(card(page, "hose"), "Title", "Mine, and more")
    button(page, "Return to the proposal").click()
    expect(title).to_have_value("Mend the hose")
    button(page, "Cancel").click()
    button(page, "Undo that").click()
    expect(title).to_be_focused()
    expect(title).to_have_value("Mine, and more")
    assert agent.item("hose")["userOverrides"] == {"title": "Mine"}


@pytest.mark.parametrize("is_shown", [True, thorough(False)])
def test_undo_leaves_a_draft_that_was_saved_since(page, visit, served, agent, is_shown):
    agent.publish(drafted("sunday"))
    if not is_shown:
        without_live_updates(page)
    visit("/messages")
    with page.expect_response("**/messages"):
        button(page, "Clear draft").click()
    expect(button(page, "Undo that")).to_be_visible()
    save_elsewhere(page, served, agent, "sunday", draft="Newer")
    if is_shown:
        expect(field(page, "Draft")).to_have_value("Newer")
    button(page, "Undo that").click()
    expect(toast(page)).to_have_text("This has changed since, so it was not undone.")
    assert agent.item("sunday")["userOverrides"] == {"draft": "Newer"}


@pytest.mark.slow
def test_text_that_undo_brings_back_is_not_saved_over_a_newer_draft_unasked(page, visit, served, agent):
    agent.publish(drafted("sunday"))
    visit("/messages")
    field(page, "Draft").fill("Unsaved")
    button(page, "Clear draft").click()
    expect(button(page, "Undo that")).to_be_visible()
    save_elsewhere(page, served, agent, "sunday", draft="Newer")
    button(page, "Undo that").click()
    expect(field(page, "Draft")).to_have_value("Unsaved")
    expect(page.locator(".conflict dd")).to_have_text("Newer")
    button(page, "Keep mine").click()
    expect(toast(page)).to_have_text("Draft saved")
