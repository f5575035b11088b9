"""A tool that requires confirmation runs only after the owner has said so on a page."""

import json

import pytest
from playwright.sync_api import expect

from tests.pages.accessibility import assert_usable
from tests.pages.owner import button, calls_of, toast, until
from tests.support.activities import code, fresh, task

_CLICK_AGAIN = """() => document.addEventListener("redrawn", function again() {
  if (document.querySelectorAll(".approval").length > 1) return;
  document.removeEventListener("redrawn", again);
  document.querySelector(".approval .primary").click();
})"""
# The gate has no page of its own.
_ADD_BUTTON = """(given) => {
  const control = Object.assign(document.createElement("button"), { textContent: "Open the gate" });
  Object.assign(control.dataset, { action: "open_gate", arguments: given, done: "Opened" });
  document.querySelector("header").append(control);
}"""


def test_an_open_page_shows_the_exact_arguments_and_approves_only_those(page, visit, agent):
    visit()
    asked = {"requestId": fresh(), "why": "<b>For the van</b>\u202e"}
    assert code(agent.call("open_gate", asked)) == "confirmation-required"
    expect(page).to_have_title("(1) Home · Troth")
    expect(page.locator(".approval dt")).to_have_text(["Why", "Request id"])
    expect(page.locator(".approval dd")).to_have_text(["<b>For the van</b>U+202E", asked["requestId"]])
    button(page, "Approve").click()
    expect(page.locator(".approval")).to_have_count(0)
    assert code(agent.call("open_gate", asked | {"why": "Another"})) == "confirmation-required"
    assert agent.call("open_gate", asked) == {"ok": True}


def test_an_approval_arrives_in_view_on_a_scrolled_page_even_if_the_panel_was_folded(page, visit, agent):
    agent.publish(*(task() for _ in range(15)))
    visit()
    page.locator("[data-item]").last.scroll_into_view_if_needed()
    agent.call("open_gate", {"requestId": fresh(), "why": "For the van"})
    expect(page.get_by_text("For the van")).to_be_in_viewport()
    page.get_by_text("Waiting for your approval").click()
    expect(page.get_by_text("For the van")).to_be_hidden()
    agent.call("open_gate", {"requestId": fresh(), "why": "For the bins"})
    expect(page.get_by_text("For the van")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 500


def test_a_denied_call_is_forbidden_and_the_others_wait_on(page, visit, agent):
    denied, waiting = ({"requestId": fresh(), "why": why} for why in ("For the van", "For the bins"))
    for each in (denied, waiting):
        agent.call("open_gate", each)
    visit("/messages")
    button(page.locator(".approval", has_text="the van"), "Deny").click()
    expect(page.locator(".approval")).to_have_count(1)
    assert [code(agent.call("open_gate", each)) for each in (denied, waiting)] == ["forbidden", "confirmation-required"]


def test_a_second_click_does_not_approve_the_call_that_slides_under_it(page, visit, agent):
    first, second = ({"requestId": fresh(), "why": why} for why in ("For the van", "For the bins"))
    for each in (first, second):
        agent.call("open_gate", each)
    visit()
    decisions = calls_of(page, "approval_decide")
    page.evaluate(_CLICK_AGAIN)
    button(page.locator(".approval", has_text="the van"), "Approve").click()
    expect(page.locator(".approval")).to_have_count(1)
    expect(toast(page)).to_contain_text("your last press did nothing")
    expect(button(page, "Approve")).to_be_enabled()
    assert (len(decisions), code(agent.call("open_gate", second))) == (1, "confirmation-required")


def test_the_page_asks_the_owner_before_its_own_call(page, visit):
    visit()
    calls, given = calls_of(page, "open_gate"), {"requestId": fresh(), "why": "For the van\u202e\U000e0041"}
    page.evaluate(_ADD_BUTTON, json.dumps(given))
    dialog = page.get_by_role("dialog", name="Go ahead with open_gate")
    for answer in ("Cancel", "Go ahead"):
        button(page, "Open the gate").click()
        expect(dialog).to_contain_text("WhyFor the vanU+202E U+E0041")
        expect(button(dialog, "Cancel")).to_be_focused()
        assert calls == []
        button(dialog, answer).click()
    expect(toast(page)).to_have_text("Opened")
    assert calls == [given]


def test_the_owners_own_button_does_not_say_done_of_what_failed_outside(page, visit):
    visit()
    page.evaluate(_ADD_BUTTON, json.dumps({"requestId": fresh(), "why": "stuck"}))
    button(page, "Open the gate").click()
    button(page, "Go ahead").click()
    expect(toast(page)).to_have_text("This was not done.")
    expect(page.locator("#approvals")).to_contain_text("The gate is stuck.")
    button(page, "Dismiss").click()
    expect(page.locator("#approvals")).to_have_count(0)


@pytest.mark.slow
def test_a_question_that_cannot_be_asked_says_only_that_nothing_was_done(page, visit):
    visit()
    page.route("**/approvals/fields", lambda route: route.abort())
    page.evaluate(_ADD_BUTTON, json.dumps({"requestId": fresh(), "why": "For the van"}))
    button(page, "Open the gate").click()
    expect(toast(page)).to_have_text("Nothing was done. The server did not answer.")


@pytest.mark.slow
def test_a_long_request_says_that_there_is_more_and_leaves_the_field_in_use_uncovered(page, visit, agent, axe):
    agent.publish(*(task() for _ in range(15)))
    visit()
    typing = page.locator("form.add textarea").first
    typing.fill("Wash car")
    page.evaluate("scrollTo(0, 60)")
    agent.call("open_gate", {"requestId": fresh(), "why": "For the van\n" * 40})
    expect(page.get_by_text("Scroll on to decide")).to_be_in_viewport()
    expect(button(page, "Approve")).not_to_be_in_viewport()
    panel = page.locator("#approvals").bounding_box
    until(page, lambda: typing.bounding_box()["y"] >= panel()["y"] + panel()["height"])
    assert_usable(page, axe)
