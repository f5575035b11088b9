"""A field says truly whether its text is stored, in the owner's words."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.pages.owner import (
    WAIT_MS,
    button,
    card,
    drafted,
    field,
    held_back,
    lose_the_answer,
    new_link,
    running,
    same_port,
    toast,
    until,
    without_live_updates,
)

EXPLAINED = """async (messages) => {
  const { explain } = await import("/static/notices.js");
  return messages.map((message) => explain({ code: "refused", message }, document.getElementById("add")));
}"""
REFUSALS = {
    "$.title: has 301 characters, and the most is 300; shorten it [maxLength]": (
        "New task: has 301 characters, and the most is 300; shorten it"
    ),
    '$.overrides.title: is not in the required form (pattern "^[a-z](x)$"); correct it [pattern]': (
        "New task: is not in the required form; correct it"
    ),
    "$.expectedRevision: is not the current revision, and nothing was saved; read again [revision]": (
        "This changed just now, so nothing was done. Have another look."
    ),
    "$: is 300000 bytes as compact UTF-8 JSON, and the most is 262144; send less per call [maxBytes]": (
        "This is too long. Shorten it."
    ),
    "$.id: is not stored; read again [ifMissing]": "This is no longer there.",
    "$.id: this call was decided already, or has lapsed [ifMissing]": "This call was decided already, or has lapsed.",
    "$.items[0].roomName: is taken; use a new id [ifExists]": "Room name is taken.",
    "Repeat the call with the same requestId.": "The server refused this.",
    "": "The server refused this.",
    "The thread cannot be read just now.": "The thread cannot be read just now.",
}


def expect_mark(page, words):
    marked = page.locator(".field[data-unsaved]")
    if words:
        expect(marked).to_have_attribute("data-unsaved", words)
    else:
        expect(marked).to_have_count(0)


def save_draft(page, text):
    field(page, "Draft").fill(text)
    field(page, "Draft").press("Control+Enter")


def test_a_refusal_has_none_of_the_protocols_words(page, visit):
    visit()
    assert page.evaluate(EXPLAINED, list(REFUSALS)) == list(REFUSALS.values())


def test_what_is_typed_during_a_save_is_kept_and_marked_even_if_it_is_the_old_text(page, visit, agent):
    agent.publish(drafted("sunday", "Yes."))
    visit("/messages")
    with held_back(page, "**/update_activity"):
        save_draft(page, "No.")
        expect_mark(page, "Saving…")
        field(page, "Draft").fill("Yes.")
    expect(toast(page)).to_have_text("Draft saved, but not what you have typed since")
    expect(field(page, "Draft")).to_have_value("Yes.")
    expect_mark(page, "Not saved")

    button(page, "Save draft").click()
    expect(toast(page)).to_have_text("Draft saved")
    expect_mark(page, None)
    field(page, "Draft").press("!")
    expect(toast(page)).to_be_empty()
    expect_mark(page, "Not saved")


@pytest.mark.slow
def test_a_save_whose_every_answer_is_lost_is_in_doubt_until_the_page_shows_it(page, visit, agent):
    agent.publish(drafted("sunday"))
    without_live_updates(page)
    visit("/messages")
    page.route("**/update_activity", lose_the_answer)
    with held_back(page, "**/messages"):
        save_draft(page, "Mine")
        expect(page.locator(".refusal")).to_contain_text("may or may not")
        expect_mark(page, "May not be saved")
    expect(toast(page)).to_have_text("Draft saved")
    expect(page.locator(".refusal, .conflict")).to_have_count(0)
    expect_mark(page, None)


@pytest.mark.slow
def test_a_save_stops_waiting_for_a_hung_server_but_a_scripts_own_call_does_not(new_browser, served, agent):
    agent.publish(drafted("sunday"))
    # A clock cannot be taken out of a tab again.
    with new_browser() as browser:
        page = browser.new_page()
        page.set_default_timeout(WAIT_MS)
        page.clock.install()
        page.goto(new_link(served))
        page.goto(f"{served.url}/messages")
        with held_back(page, "**/get_activity_context") as slow, held_back(page, "**/update_activity") as hung:
            page.evaluate("import('/static/calls.js').then(({ call }) => { self.slow = call('get_activity_context') })")
            save_draft(page, "Mine")
            until(page, lambda: slow and hung)
            page.clock.fast_forward(4000)
            expect(toast(page)).to_have_text("Still waiting for the server…")
            button(page, "Start").click()
            page.clock.fast_forward(4000)
            expect(toast(page)).to_have_text("Still waiting for the server…")
            page.clock.fast_forward(120_000)
            expect_mark(page, "May not be saved")
            del hung[0]
        assert (page.evaluate("self.slow")["ok"], len(slow)) == (True, 1)
        expect(toast(page)).to_contain_text("In progress")
        button(page, "Save draft").click()
        expect(toast(page)).to_have_text("Draft saved")
        assert agent.item("sunday")["userOverrides"] == {"draft": "Mine"}


def copy_store(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


@pytest.mark.slow
def test_a_page_follows_a_store_back_to_its_backup_and_saves_to_it(stranger, tmp_path):
    page, db, backup = stranger, tmp_path / "troth.db", tmp_path / "backup.db"
    with running(db) as (served, agent):
        page.goto(new_link(served))
        agent.publish(drafted("sunday", "Yes."))
        copy_store(db, backup)
        agent.publish(drafted("sunday", "Later."), drafted("lost"))
        agent.publish(drafted("lost", "Later still."))
        page.goto(f"{served.url}/messages")
        kept, lost = card(page, "sunday"), card(page, "lost")
        field(lost, "Draft").fill("Typed")
    copy_store(backup, db)

    with running(db, *same_port(served)) as (_, agent):
        expect(field(kept, "Draft")).to_have_value("Yes.")
        save_draft(kept, "Mine")
        expect(toast(page)).to_have_text("Draft saved")
        assert agent.item("sunday")["userOverrides"] == {"draft": "Mine"}
        button(lost, "Save draft").click()
        expect(lost.get_by_role("alert")).to_have_text("This is no longer stored, so nothing was done.")
        expect(field(lost, "Draft")).to_have_value("Typed")
