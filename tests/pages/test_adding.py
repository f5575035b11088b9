"""Each Enter adds its own text, and what could not be added is kept."""

import pytest
from playwright.sync_api import expect

from tests.pages.owner import button, calls_of, field, held_back, lose_the_answer, toast, without_live_updates

TITLES = ["Wash car", "Book dentist", "Feed cat"]


def test_tasks_that_are_typed_ahead_of_the_server_are_added_one_by_one_in_order(page, visit, agent):
    visit()
    calls = calls_of(page, "create_activity")
    field(page, "New task").focus()
    with held_back(page, "**/create_activity"):
        page.keyboard.type("\n".join([*TITLES, "Half a"]))
    expect(page.locator("[data-item] h3")).to_have_text(TITLES[::-1])
    expect(field(page, "New task")).to_have_value("Half a")
    assert [each["title"] for each in calls] == TITLES


def test_a_refused_task_waits_apart_from_the_next_and_trades_places_with_it(page, visit, agent):
    visit()
    title, unsent = field(page, "New task"), page.locator(".unsent")
    title.fill("x" * 301)
    with held_back(page, "**/create_activity"):
        page.keyboard.type("\nSweep\nHalf a")
    expect(page.get_by_role("heading", name="Sweep")).to_be_visible()
    expect(unsent.get_by_role("alert")).to_contain_text("Not added. New task: has 301 characters")
    button(unsent, "Edit").click()
    expect(title).to_have_value("x" * 301)
    expect(unsent.locator(".text")).to_have_text("Half a")
    button(unsent, "Try again").click()
    expect(page.locator("[data-item] h3")).to_have_text(["Half a", "Sweep"])
    expect(unsent).to_have_count(0)


@pytest.mark.slow
def test_an_unanswered_task_is_kept_and_guards_the_tab_until_it_is_added(page, visit, agent):
    visit()
    page.route("**/create_activity", lambda route: route.abort())
    field(page, "New task").press_sequentially("Sweep\n")
    expect(page.locator(".unsent")).to_contain_text("may or may not")
    assert not page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")
    page.unroute_all()
    button(page, "Try again").click()
    expect(toast(page)).to_have_text("Task added")
    assert [each["title"] for each in agent.stored()] == ["Sweep"]


@pytest.mark.slow
def test_a_task_whose_every_answer_is_lost_counts_as_added_once_the_page_shows_it(page, visit, agent):
    without_live_updates(page)
    visit()
    page.route("**/create_activity", lose_the_answer)
    field(page, "New task").press_sequentially("Sweep\n")
    expect(toast(page)).to_have_text("Task added")
    expect(page.locator(".unsent")).to_have_count(0)
    assert len(agent.stored()) == 1
