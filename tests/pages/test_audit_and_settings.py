"""The audit log and the settings."""

from playwright.sync_api import expect

from tests.pages.owner import button, field, link, toast
from tests.support.activities import PUBLISH, code, fresh, request, task


def test_the_audit_log_filters_pages_and_expands(page, visit, agent):
    first = agent.read()["revision"]
    for n in range(55):
        assert agent.call(PUBLISH, request(task(f"t{n}", title="A private title"), revision=first + n))["ok"]
    decision = {"requestId": fresh(), "expectedRevision": 0, "id": "t0", "state": "completed"}
    assert code(agent.call("update_activity", decision)) == "forbidden"
    rows = page.locator("#rows details")
    visit("/audit")
    expect(rows.first.locator("summary")).to_contain_text("denied: ")

    field(page, "Action").select_option(PUBLISH)
    field(page, "Outcome").select_option("ok")
    with page.expect_navigation():
        button(page, "Filter").click()
    expect(rows).to_have_count(50)
    link(page, "Older").click()
    expect(rows).to_have_count(5)
    expect(link(page, "Older")).to_have_count(0)
    assert "A private title" not in page.content()

    expect(rows.last.get_by_text("Took")).to_be_hidden()
    rows.last.locator("summary").click()
    link(rows.last, 'activities "t0"').click()
    expect(field(page, "Item id")).to_have_value("t0")
    expect(rows.filter(has_text=PUBLISH)).to_have_count(1)


def test_settings_are_saved(page, visit):
    visit("/settings")
    field(page, "System prompt").fill("Be brief.")
    field(page, "Your extra instructions").fill("\n日本語で。")
    button(page, "Save").click()
    expect(toast(page)).to_have_text("Settings saved")
    page.reload()
    expect(field(page, "System prompt")).to_have_value("Be brief.")
    expect(field(page, "Your extra instructions")).to_have_value("\n日本語で。")


def test_a_scope_is_withheld_and_granted_again_but_deciding_is_never_offered(page, visit, agent):
    visit("/settings")
    expect(page.get_by_role("switch", name="activities.decide")).to_have_count(0)
    switch = page.get_by_role("switch", name="activities.propose for Agent over MCP")
    for granted, outcome in ((False, "forbidden"), (True, None)):
        switch.click()
        expect(switch).to_be_checked(checked=granted)
        assert code(agent.call(PUBLISH, agent.request(task()))) == outcome


def test_without_credentials_the_assistants_panel_says_how_to_set_it_up(page, visit):
    visit()
    page.get_by_role("button", name="Assistant").click()
    expect(page.locator("#chat")).to_contain_text("restart the server with ANTHROPIC_API_KEY set")
    page.get_by_role("button", name="Assistant").click()
    expect(page.locator("#chat")).to_be_hidden()
