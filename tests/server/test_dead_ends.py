"""Neither an agent's `navigate` nor a wrong address leaves the owner without a page."""

import re

import pytest

from tests.support.activities import code
from tests.support.owner import signed_in
from tests.support.processes import serving
from tests.support.wire import Api, McpHttp, http, serving_stdio

BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    db = tmp_path_factory.mktemp("dead-ends") / "troth.db"
    with serving(db, "--contract", "rooms", "--contract", "workspace") as running:
        yield running


@pytest.fixture
def client(site):
    with http(site.url) as opened:
        yield opened


def test_navigate_to_a_page_that_is_not_served_is_refused_with_those_that_are(client):
    agent = McpHttp(client)
    assert [code(agent.call("navigate", {"route": each})) for each in ("/", "/rooms?room=a")] == [None, None]
    refused = agent.call("navigate", {"route": "/mail?thread=1-1"})
    assert code(refused) == "not-found"
    assert "/audit, /rooms, /settings" in refused["error"]["message"]
    assert agent.call("view_screen", {})["pendingRoute"] == "/rooms?room=a"


def test_a_stdio_process_goes_by_the_pages_of_the_owners_window_and_not_by_its_own_contracts(site):
    with (
        serving_stdio(site.db, "--contract", "activities", "--contract", "workspace") as agent,
        signed_in(site) as owner,
    ):
        # With no window open it cannot know, so it is the page that does not follow.
        assert code(agent.call("navigate", {"route": "/messages"})) is None
        assert 'id="navigation"' not in owner.get("/settings").text

        Api(owner).call("ui_state_update", {"route": "/settings", "selection": [], "window": "one"})
        assert code(agent.call("navigate", {"route": "/rooms"})) is None
        assert code(agent.call("navigate", {"route": "/messages"})) == "not-found"
        assert 'data-route="/rooms"' in owner.get("/settings").text


@pytest.mark.parametrize(
    ("path", "status", "heading"),
    [
        ("/mail", 404, "No such page"),
        ("/rooms/typo", 404, "No such page"),
        ("/static/none.css", 404, "No such page"),
        ("/sign-out", 405, "This is not a page"),
        ("/api/actions/navigate", 405, "This is not a page"),
        ("/mcp", 405, "This is not a page"),
    ],
)
def test_a_browser_gets_a_page_with_the_navigation_where_a_program_gets_json(client, path, status, heading):
    page, raw = client.get(path, headers=BROWSER), client.get(path)
    assert (page.status_code, re.findall("<h1>(.*)</h1>", page.text)) == (status, [heading])
    assert re.findall('<a href="(.*?)"', page.text) == ["/rooms", "/audit", "/settings"]
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert (raw.status_code, raw.headers.get("Allow")) == (status, page.headers.get("Allow"))
    assert "error" in raw.json()


def test_any_other_error_is_given_in_its_own_words(client):
    page = client.get("/rooms", headers=BROWSER | {"Host": "elsewhere.example"})
    assert page.status_code == 421
    assert "<p>This Host is not served." in page.text
    assert "/rooms" not in page.text


def test_a_program_that_accepts_html_keeps_its_json(client):
    assert code(client.post("/api/actions/none", headers=BROWSER).json()) == "not-found"
    assert code(client.get("/none", headers=BROWSER | {"Authorization": "Bearer wrong"}).json()) == "unauthorized"
