"""The page of an app that is not bundled."""

from playwright.sync_api import expect

from tests.apps.tracker import FLAGS
from tests.pages.owner import button, new_link, toast
from tests.support.activities import fresh
from tests.support.processes import serving
from tests.support.wire import Api, http

HOSTILE = "<img src=x onerror=alert(1)> Renew the Passport"


def test_it_follows_writes_and_its_search_and_buttons_work(stranger, tmp_path):
    with serving(tmp_path / "troth.db", *FLAGS) as served, http(served.url) as client:
        stranger.goto(new_link(served))
        expect(stranger.locator("#tickets")).to_contain_text("No ticket matches")
        for title in (HOSTILE, "Other"):
            Api(client).call(
                "open_ticket", {"requestId": fresh(), "project": "inbox", "title": title, "status": "open"}
            )
        expect(stranger.locator("#tickets bdi")).to_have_text(["Other", HOSTILE])

        stranger.goto(f"{served.url}/tickets?words=passport+renew")
        button(stranger, "Close").click()
        expect(toast(stranger)).to_have_text("Ticket closed")
        expect(stranger.locator("#tickets li")).to_have_text([f"{HOSTILE} done"])
        stranger.goto("about:blank")
