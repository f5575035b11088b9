"""An agent sees where the owner is looking, and can show them a page."""

import json

import pytest
from playwright.sync_api import expect

from tests.mail.model import results, running_model, say, use
from tests.pages.owner import button, card, drafted, field, link, new_link, until
from tests.support.activities import task
from tests.support.processes import FORKED_TROTH, serving


@pytest.fixture
def other_window(stranger):
    with stranger.context.new_page() as other:
        yield other


def screen(agent):
    return agent.call("view_screen", {})


def test_view_screen_reports_the_route_and_the_selection_while_it_is_on_the_page(page, visit, agent):
    agent.publish(task("a", title="First"), task("b", title="Second"))
    visit("/?q=second")
    until(page, lambda: screen(agent)["route"] == "/?q=second")
    assert screen(agent)["selection"] == []
    page.get_by_role("heading", name="Second").click()
    until(page, lambda: screen(agent)["selection"] == ["b"])
    agent.publish(task("b", title="Renamed"))
    until(page, lambda: screen(agent)["selection"] == [])


def test_a_row_of_the_audit_log_can_be_the_selection(page, visit, agent):
    agent.publish(task("a"))
    visit("/audit?id=a")
    (row := page.locator("#rows details").first).locator("summary").click()
    until(page, lambda: screen(agent)["selection"] == [json.loads(row.get_attribute("data-item"))])


@pytest.mark.parametrize(("item", "selection"), [(7, ["7"]), ("x" * 129, [])], ids=["a number", "too long"])
def test_an_apps_own_kind_of_id_does_not_stop_the_reports(page, visit, agent, item, selection):
    agent.publish(task("a"))
    visit("/?activity=a")
    until(page, lambda: screen(agent)["selection"] == ["a"])
    page.locator(".brand").evaluate("(node, item) => { node.dataset.item = item; node.click(); }", json.dumps(item))
    until(page, lambda: screen(agent)["selection"] == selection)


def test_navigate_moves_an_open_page_once(page, visit, served, agent):
    agent.publish(drafted("sunday"))
    visit()
    assert agent.call("navigate", {"route": "/messages?activity=sunday"})["ok"]
    page.wait_for_url(f"{served.url}/messages?activity=sunday")
    until(page, lambda: screen(agent)["selection"] == ["sunday"])
    assert screen(agent)["pendingRoute"] is None

    with page.expect_navigation():
        link(page, "Home").click()
    agent.publish(task("later"))
    expect(card(page, "later")).to_be_visible()
    expect(page.locator("#navigation")).to_have_count(0)
    expect(page).to_have_url(f"{served.url}/")


def test_navigate_waits_for_unsaved_text_and_can_be_declined(page, visit, served, agent):
    visit()
    field(page, "New task").fill("Sweep")
    agent.call("navigate", {"route": "/audit"})
    button(page, "Stay here").click()
    until(page, lambda: screen(agent)["pendingRoute"] is None)

    agent.call("navigate", {"route": "/settings"})
    expect(page.locator("#navigation code")).to_have_text("/settings")
    expect(page.locator("#navigation")).to_be_visible()
    expect(field(page, "New task")).to_have_value("Sweep")
    assert (page.url, screen(agent)["pendingRoute"]) == (f"{served.url}/", "/settings")
    button(page, "Add task").click()
    page.wait_for_url(f"{served.url}/settings")
    assert [each["title"] for each in agent.stored()] == ["Sweep"]


def test_view_screen_goes_back_to_the_open_window_when_the_other_is_closed(page, visit, other_window, served, agent):
    visit("/settings")
    until(page, lambda: screen(agent)["route"] == "/settings")
    other_window.goto(f"{served.url}/messages")
    until(page, lambda: screen(agent)["route"] == "/messages")
    other_window.close(run_before_unload=True)
    until(page, lambda: screen(agent)["route"] == "/settings")


def test_the_assistant_sees_and_moves_the_window_that_asked(stranger, other_window, tmp_path):
    with running_model() as model:
        command = ["env", *(f"{name}={value}" for name, value in model.environment().items()), *FORKED_TROTH]
        with serving(tmp_path / "troth.db", "--contract", "workspace", command=command) as served:
            stranger.request.get(new_link(served), max_redirects=0)
            stranger.goto(f"{served.url}/settings")
            with other_window.expect_response("**/ui_state_update"):
                other_window.goto(f"{served.url}/audit")
            model.script += [[use("view_screen"), use("navigate", route="/audit?outcome=ok")], [say("There.")]]
            button(stranger, "Assistant").click()
            field(stranger, "Your message").fill("What is this?")
            stranger.keyboard.press("Enter")
            stranger.wait_for_url(f"{served.url}/audit?outcome=ok")
            expect(other_window.locator("#chat-log")).to_contain_text("There.")
            assert results(model.chats[-1])[0]["route"] == "/settings"
            assert other_window.url == f"{served.url}/audit"
            stranger.evaluate("sessionStorage.clear()")


@pytest.mark.slow
def test_the_offer_to_stay_is_in_view_on_a_scrolled_page(page, visit, agent):
    agent.publish(*(drafted(each) for each in "abc"))
    visit("/messages")
    field(page, "Draft").last.fill("Mine")
    agent.call("navigate", {"route": "/audit"})
    expect(button(page, "Stay here")).to_be_in_viewport()
    expect(field(page, "Draft").last).to_be_in_viewport()
