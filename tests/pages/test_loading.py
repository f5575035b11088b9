"""A page whose scripts are slow to come takes no press that it would lose."""

import pytest
from playwright.sync_api import expect

from tests.pages.owner import drafted, field, held_back, until
from tests.support.lengths import thorough

TIMES = """() => [
  performance.getEntriesByName(`${location.origin}/static/steady.js`)[0]?.responseEnd,
  performance.getEntriesByName("first-contentful-paint")[0]?.startTime,
]"""


@pytest.mark.slow
def test_nothing_shows_before_its_buttons_work(page, served):
    with held_back(page, "**/steady.js") as held:
        page.goto(served.url, wait_until="commit")
        until(page, lambda: held and page.evaluate("document.readyState") == "interactive")
        # Time enough to paint, if it were going to.
        page.wait_for_timeout(300)
    until(page, lambda: all(page.evaluate(TIMES)))
    loaded, painted = page.evaluate(TIMES)
    assert loaded < painted


@pytest.mark.parametrize(
    ("route", "label"),
    [
        ("/messages", "Draft"),
        thorough("/", "New task"),
        thorough("/settings", "System prompt"),
    ],
)
def test_without_its_scripts_a_form_keeps_its_text_out_of_the_address(page, visit, served, agent, route, label):
    agent.publish(drafted("sunday"))
    page.route("**/main.js", lambda route: route.abort())
    visit(route)
    field(page, label).fill("Mine")
    page.locator("form", has=field(page, label)).locator(".primary").click()
    expect(field(page, label)).to_have_value("Mine")
    assert page.url == served.url + route
