"""A live update moves nothing from under the owner's eyes or hand."""

import pytest
from playwright.sync_api import expect

from tests.pages.owner import (
    FOCUS,
    WAIT_MS,
    button,
    calls_of,
    card,
    drafted,
    edit,
    field,
    held_back,
    new_link,
    section,
    toast,
    until,
    without_live_updates,
)
from tests.pages.tapping import MOVED, middle, tap_once_shown
from tests.support.activities import task
from tests.support.lengths import thorough

SWAP_ITEMS = """async () => {
  const { steadily } = await import("/static/steady.js");
  const list = document.getElementById("optional-list");
  steadily(() => list.append(list.firstElementChild));
}"""


def test_the_button_under_the_pointer_stays_there_when_an_item_arrives_on_a_short_page(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    page.mouse.move(*middle(button(page, "Complete")))
    agent.publish(task("new"))
    expect(card(page, "new")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    expect(card(page, "hose")).to_contain_class("completed")


def test_a_button_that_has_just_taken_anothers_place_takes_no_click_for_a_moment(page, visit, agent):
    agent.publish(task("hose"))
    page.mouse.move(0, 0)
    visit()
    calls = calls_of(page, "update_activity")
    tap_once_shown(button(page, "Complete"), "[data-item*=new]")
    agent.publish(task("new"))
    expect(toast(page)).to_have_text(MOVED)
    button(card(page, "new"), "Start").click()
    expect(card(page, "new")).to_contain_class("inProgress")
    assert [each["state"] for each in calls] == ["inProgress"]


@pytest.mark.slow
def test_the_wait_before_a_moved_button_takes_clicks_starts_anew_when_it_moves_again(new_browser, served, agent):
    agent.publish(task("first"), task("second"))
    # A clock cannot be taken out of the shared tab again.
    with new_browser() as browser:
        page = browser.new_page()
        page.set_default_timeout(WAIT_MS)
        without_live_updates(page)
        page.clock.pause_at(0)
        page.goto(new_link(served))
        complete = button(card(page, "first"), "Complete")
        for _ in range(2):
            page.evaluate(SWAP_ITEMS)
            page.clock.run_for(400)
            expect(complete).to_be_disabled()
        page.clock.run_for(100)
        expect(complete).to_be_enabled()


@pytest.mark.slow
def test_a_scrolled_list_stays_put_as_items_arrive_and_leave_even_where_the_browser_would_not_hold_it(
    page, visit, agent
):
    agent.publish(*(task(f"t{n:02}") for n in range(20)))
    page.mouse.move(0, 0)
    visit()
    page.evaluate("document.documentElement.style.overflowAnchor = 'none'")
    card(page, "t08").evaluate("(item) => item.scrollIntoView()")
    before = card(page, "t10").bounding_box()["y"]
    agent.publish(task("new"), task("newer"), task("t19", recommendation=FOCUS))
    expect(card(page, "new")).to_be_visible()
    assert card(page, "t10").bounding_box()["y"] == pytest.approx(before, abs=1)


@pytest.mark.parametrize("focused", ["Title", thorough("New task")])
def test_an_open_editor_stays_open_when_its_item_changes_section_before_the_first_key(page, visit, agent, focused):
    agent.publish(task("hose"))
    visit()
    button(page, "Edit").click()
    expect(field(page, "Title")).to_be_focused()
    field(page, focused).focus()
    agent.publish(task("hose", recommendation=FOCUS))
    expect(field(card(page, "hose"), "Section")).to_have_value("focus")
    expect(field(page, focused)).to_be_focused()
    expect(field(page, "Title")).to_be_visible()
    field(page, "Title").press("Escape")
    expect(section(page, "focus").get_by_role("listitem")).to_have_count(1)


def test_a_press_that_is_held_back_is_not_taken_for_done_beside_an_offer_to_undo(page, visit, agent):
    agent.publish(task("first"), task("second"))
    visit("/?show=open")
    tap_once_shown(button(page, "Complete").first, "#optional-list > :only-child")
    # The list moves before the first press has its answer, which then must not wipe the notice out.
    answers = []
    page.route("**/update_activity", lambda route: answers.append((route, route.fetch())), times=1)
    button(page, "Complete").first.click()
    expect(toast(page)).to_have_text(MOVED)
    until(page, lambda: answers)
    answers[0][0].fulfill(response=answers[0][1])
    expect(toast(page)).to_contain_text(f"{MOVED}Completed")
    button(page, "Undo that").click()
    expect(button(page, "Complete")).to_have_count(2)


@pytest.mark.slow
def test_the_button_under_the_pointer_stays_there_when_a_slow_add_shows(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    aim = middle(complete := button(card(page, "hose"), "Complete"))
    with held_back(page, "**/create_activity"):
        field(page, "New task").press_sequentially("Sweep\n")
        page.mouse.move(*aim)
        expect(page.get_by_text("Adding…")).to_be_visible()
        assert middle(complete) == pytest.approx(aim, abs=1)
    expect(page.get_by_role("heading", name="Sweep")).to_be_attached()
    assert middle(complete) == pytest.approx(aim, abs=2)


@pytest.mark.slow
@pytest.mark.parametrize(("length", "answer"), [(3, "Saved"), (301, "has 301 characters")])
def test_the_button_under_the_pointer_stays_there_when_a_slow_save_is_answered(page, visit, agent, length, answer):
    agent.publish(*(task(f"t{n}") for n in range(9)))
    visit()
    complete = button(card(page, "t5"), "Complete")
    page.evaluate("document.documentElement.style.overflowAnchor = 'none'")
    with held_back(page, "**/update_activity"):
        edit(card(page, "t4"), "Title", "x" * length).press("Enter")
        complete.hover()
        aim = middle(complete)
    expect(page.get_by_text(answer)).to_be_visible()
    assert middle(complete) == pytest.approx(aim, abs=2)


@pytest.mark.slow
def test_an_item_that_is_held_for_the_cursor_shows_what_became_of_it(page, visit, agent):
    agent.publish(drafted("sunday"))
    visit("/messages?q=hose")
    field(page, "Draft").focus()
    agent.publish(drafted("sunday", title="Renamed"))
    expect(page.get_by_role("heading", name="Renamed")).to_be_visible()
    expect(field(page, "Draft")).to_be_focused()
