"""An open page follows the store, whoever writes to it and whatever becomes of the server."""

from playwright.sync_api import expect

from tests.pages.owner import button, card, edit, field, new_link, running, same_port, toast
from tests.support.activities import task
from tests.support.processes import PATIENCE
from tests.support.wire import serving_stdio


def test_a_page_follows_another_process_and_catches_up_after_a_restart_with_its_typing(stranger, tmp_path):
    page, db = stranger, tmp_path / "troth.db"
    with serving_stdio(db) as other:
        with running(db) as (served, _):
            page.goto(new_link(served))
            for item_id in ("first", "hose"):
                assert other.publish(task(item_id))["ok"]
                expect(card(page, item_id)).to_be_visible()
            title = edit(card(page, "hose"), "Title", "Mine")
        expect(page.locator("#connection")).to_have_text("Reconnecting…")
        assert other.publish(task("missed"))["ok"]
        title.press("Enter")
        expect(card(page, "hose").get_by_role("alert")).to_contain_text("The server did not answer")

    with running(db, *same_port(served)) as (_, agent):
        expect(card(page, "missed")).to_be_visible()
        expect(page.locator("#connection")).to_be_empty()
        expect(title).to_have_value("Mine")
        button(card(page, "hose"), "Save").click()
        expect(toast(page)).to_have_text("Saved")
        assert agent.item("hose")["userOverrides"] == {"title": "Mine"}


def test_the_empty_page_shows_how_to_connect_stores_nothing_and_does_not_hold_up_sigterm(stranger, tmp_path):
    page = stranger
    with running(tmp_path / "troth.db") as (served, agent):
        page.goto(new_link(served))
        expect(page.locator("#connect")).to_contain_text(f"troth connect codex --url {served.mcp_url}")
        assert (agent.read()["revision"], agent.stored()) == (0, [])
        field(page, "New task").fill("Half a thou")
        agent.publish(task("hose"))
        expect(card(page, "hose")).to_be_visible()
        expect(page.locator("#welcome")).to_have_count(0)
        expect(field(page, "New task")).to_have_value("Half a thou")

        before = served.log
        served.process.terminate()
        assert served.process.wait(PATIENCE) == 0
        # A server that has to wait out its time limit for an open stream logs that it did.
        assert served.log == before
