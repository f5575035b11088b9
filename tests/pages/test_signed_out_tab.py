"""A tab that is signed out asks nothing of the server, and comes back by itself."""

import pytest
from playwright.sync_api import expect

from tests.pages.owner import WAIT_MS, button, card, field, new_link, running, toast
from tests.support.activities import task


@pytest.mark.slow
def test_it_is_quiet_until_another_tab_signs_in_and_has_kept_its_typing(new_browser, tmp_path):
    flags = "--contract", "activities", "--contract", "workspace"
    with running(tmp_path / "troth.db", *flags) as (served, agent), new_browser() as browser:
        context = browser.new_context()
        context.set_default_timeout(WAIT_MS)
        context.clock.install()
        page, asked = context.new_page(), []
        with page.expect_response("**/ui_state_update"):
            page.goto(new_link(served))
        field(page, "New task").fill("Sweep")
        page.request.post(f"{served.url}/sign-out", max_redirects=0)
        expect(page.locator("#connection")).to_contain_text("Signed out")

        page.on("request", lambda each: asked.append(each.url))
        page.keyboard.type(" up")
        page.clock.run_for("05:00")
        page.evaluate("fetch('/static/icon.svg').then(() => {})")
        assert asked == [f"{served.url}/static/icon.svg"]

        agent.publish(task("missed"))
        context.new_page().goto(new_link(served))
        expect(card(page, "missed")).to_be_visible()
        expect(page.locator("#connection")).to_be_empty()
        button(page, "Add task").click()
        expect(toast(page)).to_have_text("Task added")
        assert "Sweep up" in [each["title"] for each in agent.stored()]
