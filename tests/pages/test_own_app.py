"""The page of an app that is not bundled."""

import pytest
from playwright.sync_api import expect

from tests.apps.tracker import FLAGS, changed_contract
from tests.pages.owner import button, new_link, toast
from tests.pages.tapping import MOVED, tap_once_shown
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


FORMS = """{% extends "layout.html" %}{% block content %}
<form id="taken" data-action="create_project" data-arguments='{"name": "inbox"}' data-fresh="unused">
<button>Take</button></form>
<form id="plain" data-action="open_ticket" data-arguments='{"project": "inbox"}' data-fresh="requestId title">
<select name="status"><option>doing</option></select><input name="body"><button>Add</button></form>
{% endblock %}"""


def test_a_form_leaves_out_what_is_blank_and_never_takes_a_refusal_for_a_success(stranger, tmp_path):
    changes = [("schemas.json", ("$defs", "project", "properties", "unused"), {"type": "string"})]
    changes.append(("contract.json", ("tools", "create_project", "writes", "ifExists", "error"), "already-exists"))
    folder = changed_contract(tmp_path / "tracker", changes).folder
    (folder / "templates/tickets.html").write_text(FORMS)
    flags = "--contract", folder, "--handlers", folder / "handlers.py"
    with serving(tmp_path / "troth.db", *flags) as served, http(served.url) as client:
        stranger.goto(new_link(served))
        button(stranger, "Take").click()
        expect(toast(stranger)).to_contain_text("is taken")
        with stranger.expect_response("**/open_ticket"):
            button(stranger, "Add").click()
        [ticket] = Api(client).call("list_tickets", {"project": "inbox"})["tickets"]
        assert (ticket["status"], "body" in ticket) == ("doing", False)
        expect(toast(stranger)).not_to_contain_text("undefined")
        stranger.goto("about:blank")


PARAGRAPHS = """{% extends "layout.html" %}{% block content %}{% for ticket in tickets %}
<p id="ticket-{{ ticket.id }}"><button type="button" data-action="update_ticket">Close</button></p>
{% endfor %}{% endblock %}"""


@pytest.mark.slow
def test_an_item_of_any_element_takes_no_click_that_was_meant_for_another(stranger, tmp_path):
    folder = changed_contract(tmp_path / "tracker", []).folder
    (folder / "templates/tickets.html").write_text(PARAGRAPHS)
    flags = "--contract", folder, "--handlers", folder / "handlers.py"
    with serving(tmp_path / "troth.db", *flags) as served, http(served.url) as client:
        ticket = {"project": "inbox", "title": "Renew", "status": "open"}
        stranger.mouse.move(0, 0)
        stranger.goto(new_link(served))
        Api(client).call("open_ticket", ticket | {"requestId": fresh()})
        tap_once_shown(button(stranger, "Close"), "#page p + p")
        Api(client).call("open_ticket", ticket | {"requestId": fresh()})
        expect(toast(stranger)).to_have_text(MOVED)
        stranger.goto("about:blank")


def test_a_script_can_import_what_asks_the_owner_with_what_calls(page, visit):
    visit()
    assert page.evaluate("import('/static/calls.js').then(({ confirmed }) => confirmed('navigate', {}))") is True
