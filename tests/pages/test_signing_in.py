"""Only a browser that has used a one-time link sees the pages."""

import re

from playwright.sync_api import expect

from tests.pages.owner import button, field, running, same_port, until
from tests.support.activities import task
from tests.support.processes import troth


def test_every_page_asks_a_stranger_to_sign_in(stranger, served, agent):
    agent.publish(task("hose"))
    for route in ("/", "/messages", "/audit", "/settings", "/events"):
        assert stranger.goto(served.url + route).status == 401
        expect(stranger.get_by_role("heading")).to_have_text("Sign in")


def test_a_link_works_once_and_signing_out_ends_every_session_but_loses_no_typing(stranger, new_browser, tmp_path):
    page = stranger
    with running(tmp_path / "troth.db") as (served, agent):
        until(page, lambda: "works once" in served.log)
        printed = re.search(r"http\S+/sign-in\S+", served.log)[0]
        page.goto(printed)
        expect(page).to_have_url(f"{served.url}/")
        [cookie] = page.context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")
        field(page, "New task").fill("Sweep")

        with new_browser() as elsewhere:
            other = elsewhere.new_page()
            other.goto(printed)
            expect(other.get_by_text("That link has been used")).to_be_visible()
            opening = ("open", "--no-browser", "--db", served.db)
            other.goto(troth(*opening, *same_port(served)).stdout.strip())
            other.goto(f"{served.url}/settings")
            button(other, "Sign out everywhere").click()
            expect(other.get_by_role("heading")).to_have_text("Sign in")

        button(page, "Add task").click()
        expect(page.locator(".refusal")).to_contain_text("You are signed out")
        expect(page.locator("#connection")).to_contain_text("Signed out")
        assert agent.stored() == []
        page.request.get(troth(*opening, "--url", served.mcp_url).stdout.strip())
        button(page, "Try again").click()
        expect(page.get_by_role("heading", name="Sweep")).to_be_visible()


def test_a_page_whose_stream_is_refused_says_that_it_is_signed_out(page, visit):
    page.route("**/events", lambda route: route.fulfill(status=401))
    page.route("**/settings", lambda route: route.fulfill(status=401))
    page.route("**/settings", lambda route: route.continue_(), times=1)
    visit("/settings")
    expect(page.locator("#connection")).to_contain_text("Signed out")
