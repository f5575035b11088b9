"""The pages work by keyboard, on a small phone, and in light and dark."""

import pytest
from playwright.sync_api import expect

from tests.pages.accessibility import assert_usable
from tests.pages.owner import FOCUS, PHONE, button, card, drafted, edit, field, toast
from tests.support.activities import fresh, message, task


def test_every_page_passes_axe_in_light_and_dark_and_fits_320_pixels(page, visit, agent, axe):
    states = {"Start": "inProgress", "Wait": "waiting", "Complete": "completed"}
    long = task("w" * 128, title="w" * 300, sources=[message(excerpt="w" * 400)], recommendation=FOCUS)
    agent.publish(long, task("hose"), drafted("sunday"), *map(task, states))
    agent.call("open_gate", {"requestId": fresh(), "why": "w" * 200})
    visit()
    for name, state in states.items():
        button(card(page, name), name).click()
        expect(card(page, name)).to_contain_class(state)
    page.get_by_text("Sources").click()
    edit(card(page, "hose"), "Title", "Mine")
    agent.publish(task("hose", title="Theirs"))
    expect(button(page, "Keep mine")).to_be_visible()
    expect(button(page, "Approve")).to_be_visible()
    assert_usable(page, axe)
    button(page, "Cancel").click()

    visit("/messages")
    field(page, "Draft").fill("Mine")
    button(page, "Save draft").click()
    expect(toast(page)).to_have_text("Draft saved")
    assert_usable(page, axe)
    visit("/audit")
    page.locator("summary", has_text="publish_activities").last.click()
    assert_usable(page, axe)
    visit("/settings")
    assert_usable(page, axe)


def test_the_sign_in_page_passes_too(stranger, served, axe):
    stranger.goto(served.url + "/sign-in?code=used")
    assert_usable(stranger, axe)


def test_on_a_phone_the_top_bar_and_an_items_buttons_each_take_one_row(page, visit, agent):
    agent.publish(task("hose"))
    page.set_viewport_size({"width": 360, "height": 640})
    visit()
    for controls in (page.locator("header a"), card(page, "hose").get_by_role("button")):
        assert len({each.bounding_box()["y"] for each in controls.all()}) == 1


def test_the_status_bar_hides_no_control_for_good(page, visit, agent):
    agent.publish(*(task(f"t{n}") for n in range(8)))
    page.set_viewport_size(PHONE)
    visit()
    button(card(page, "t0"), "Start").click()
    expect(button(page, "Undo that")).to_be_visible()
    last = button(card(page, "t7"), "Edit")
    last.focus()
    box = last.bounding_box()
    assert box["y"] + box["height"] <= page.locator(".status").bounding_box()["y"]


def tab_to(page, control):
    expect(control).to_be_visible()
    for _ in range(40):
        if control.evaluate("(each) => each === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail("Tab does not reach it.")


def test_the_keyboard_alone_adds_edits_and_completes_and_never_loses_its_place(page, visit, agent):
    agent.publish(task("a"), task("b"))
    visit("/?show=open")
    keys, item = page.keyboard, card(page, "a")
    keys.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_focused()
    keys.press("Enter")
    keys.press("Tab")
    keys.type("Sweep\n")
    expect(page.get_by_role("heading", name="Sweep")).to_be_visible()

    tab_to(page, button(item, "Edit"))
    keys.press("Enter")
    expect(field(item, "Title")).to_be_focused()
    keys.press("Escape")
    expect(button(item, "Edit")).to_be_focused()
    keys.press("Enter")
    tab_to(page, field(item, "Detail"))
    keys.type("One\nTwo")
    keys.press("Escape")
    keys.press("Control+Enter")
    expect(button(item, "Edit")).to_be_focused()
    assert agent.item("a")["userOverrides"] == {"detail": "One\nTwo"}

    for _ in range(5):
        keys.press("Shift+Tab")
    expect(button(item, "Complete")).to_be_focused()
    keys.press("Space")
    expect(item).to_have_count(0)
    expect(card(page, "b")).to_be_focused()
