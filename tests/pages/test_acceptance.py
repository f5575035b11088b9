"""The seven acceptance cases of the activities system, in their order."""

from playwright.sync_api import expect

from tests.pages.owner import button, card, drafted, edit, field, link, new_link, running, same_port, section, toast
from tests.support.activities import PUBLISH, code, message, task
from tests.support.wire import Api, http


def test_a_task_and_a_reply_share_one_list_and_survive_a_restart(stranger, tmp_path):
    titles = section(stranger, "optional").get_by_role("heading")
    with running(tmp_path / "troth.db") as (served, agent):
        agent.publish(task("hose"), drafted("sunday", title="Answer about Sunday"))
        stranger.goto(new_link(served))
        expect(titles).to_have_text(["Mend the hose", "Answer about Sunday"])
    with running(served.db, *same_port(served)):
        stranger.reload()
        expect(titles).to_have_text(["Mend the hose", "Answer about Sunday"])


def test_a_reply_opens_in_messages_with_its_source_next_action_and_draft(page, visit, agent):
    agent.publish(drafted("sunday", nextAction="Look at the calendar"))
    visit()
    item = card(page, "sunday")
    item.get_by_role("link", name="open in Messages").click()
    expect(link(page, "Messages")).to_have_attribute("aria-current", "page")
    expect(item.get_by_role("blockquote")).to_have_text("Sunday?")
    expect(item).to_contain_text("Unverified excerpt, not the history")
    expect(item.locator(".shown")).to_contain_text("Look at the calendar")
    expect(field(item, "Draft")).to_have_value("Yes, Sunday is fine.")
    expect(item).to_be_focused()


def test_a_draft_and_a_deferral_in_messages_show_on_home_and_over_mcp(page, visit, agent):
    agent.publish(drafted("sunday"))
    visit("/messages")
    item = card(page, "sunday")
    field(item, "Draft").fill("Only after ten.")
    button(item, "Save draft").click()
    button(item, "Defer").click()
    expect(item.locator(".state")).to_have_text("Deferred")
    visit()
    expect(item).to_contain_text("Only after ten.")
    expect(item.locator(".state")).to_have_text("Deferred")
    stored = agent.item("sunday")
    assert (stored["userState"], stored["effective"]["reply"]["draft"]) == ("deferred", "Only after ten.")


def test_acting_on_one_activity_of_a_conversation_leaves_the_other_alone(page, visit, agent):
    agent.publish(drafted("sunday"), drafted("keys", "Under the pot.", sources=[message(messageId="m42")]))
    before = agent.item("keys")
    visit("/messages")
    expect(page.locator(".conversation")).to_have_count(1)
    button(card(page, "sunday"), "Clear draft").click()
    button(card(page, "sunday"), "Dismiss").click()
    expect(card(page, "sunday").locator(".state")).to_have_text("Dismissed")
    expect(card(page, "keys").locator(".state")).to_have_count(0)
    expect(field(card(page, "keys"), "Draft")).to_have_value("Under the pot.")
    assert agent.item("keys") == before


def test_a_resend_duplicates_nothing_and_a_refused_batch_saves_nothing(page, visit, agent):
    visit()
    first, stale = agent.request(task("hose")), agent.request(task("stale"))
    assert agent.call(PUBLISH, first) == agent.call(PUBLISH, first)
    assert code(agent.call(PUBLISH, stale)) == "revision-conflict"
    assert code(agent.call(PUBLISH, agent.request(task("good"), task("bad", title="")))) == "invalid-input"
    agent.publish(task("last", title="The last"))
    expect(page.locator("[data-item] h3")).to_have_text(["The last", "Mend the hose"])


def test_publishing_again_keeps_the_owners_edits_and_decisions(page, visit, agent):
    decisions = {"Complete": "Completed", "Defer": "Deferred", "Dismiss": "Dismissed"}
    agent.publish(*map(task, ["edited", *decisions]))
    visit()
    for name, state in decisions.items():
        button(card(page, name), name).click()
        expect(toast(page)).to_contain_text(state)
    edit(card(page, "edited"), "Title", "Buy a new hose").press("Enter")
    expect(toast(page)).to_have_text("Saved")

    agent.publish(*(task(each, title="Proposed again", nextAction="A new step") for each in ["edited", *decisions]))
    for name, state in decisions.items():
        expect(card(page, name).get_by_role("heading")).to_have_text("Proposed again")
        expect(card(page, name).locator(".state")).to_have_text(state)
    expect(card(page, "edited").locator(".shown")).to_contain_text("A new step")
    expect(card(page, "edited").get_by_role("heading")).to_have_text("Buy a new hose")


def test_publishing_sends_nothing_and_completes_no_reply(page, visit, served, agent):
    revision = agent.publish(drafted("sunday"))["revision"]
    for route in ("/", "/messages"):
        visit(route)
        expect(button(card(page, "sunday"), "Dismiss")).to_be_visible()
        expect(button(page, "Complete").or_(page.get_by_role("button", name="Send"))).to_have_count(0)
    completion = {"requestId": "complete", "expectedRevision": revision, "id": "sunday", "state": "completed"}
    with http(served.url, cookies={each["name"]: each["value"] for each in page.context.cookies()}) as owner:
        assert code(Api(owner).call("update_activity", completion)) == "reply-not-sent"
    assert agent.item("sunday")["userState"] == "available"
