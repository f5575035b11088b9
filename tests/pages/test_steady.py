"""A live update moves nothing from under the owner's eyes or hand."""

import pytest
from playwright.sync_api import expect

from tests.pages.owner import FOCUS, button, calls_of, card, field, section, toast
from tests.support.activities import task

# In the very moment of the update, as a finger that was already on its way.
TAP_ON_ARRIVAL = """([x, y]) => document.addEventListener("redrawn", function tap() {
  if (!document.querySelector(`[data-item='"new"']`)) return;
  document.removeEventListener("redrawn", tap);
  document.elementFromPoint(x, y).dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
})"""


def middle(control):
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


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
    page.evaluate(TAP_ON_ARRIVAL, middle(button(page, "Complete")))
    agent.publish(task("new"))
    expect(toast(page)).to_have_text("The list moved just then, so nothing was done.")
    button(card(page, "new"), "Start").click()
    expect(card(page, "new")).to_contain_class("inProgress")
    assert [each["state"] for each in calls] == ["inProgress"]


@pytest.mark.thorough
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


def test_an_open_editor_stays_open_when_its_item_changes_section_before_the_first_key(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    button(page, "Edit").click()
    agent.publish(task("hose", recommendation=FOCUS))
    expect(field(card(page, "hose"), "Section")).to_have_value("focus")
    expect(field(page, "Title")).to_be_focused()
    page.keyboard.press("Escape")
    expect(section(page, "focus").get_by_role("listitem")).to_have_count(1)
