"""The reply form: what goes into it, and what the page says became of it."""

import re

import pytest
from playwright.sync_api import expect

from tests.mail.dovecot import DRAFTS
from tests.mail.letters import REPLY, letter
from tests.mail.model import use
from tests.mail.smtp import CUT
from tests.pages.accessibility import assert_usable
from tests.pages.mail.replying import come_back, go_ahead, shown_as
from tests.pages.owner import button, field, held_back, link, toast, until
from tests.support.activities import fresh


@pytest.fixture
def message(page):
    yield (message := field(page, "Message"))
    if message.count():
        message.clear()


def unsaved_mark(page):
    return page.locator("#reply-body-field").evaluate("(it) => getComputedStyle(it, '::before').content")


def test_a_slow_reply_outlasts_a_reload_and_its_failure_gives_the_text_back(page, open_thread, world, message):
    open_thread()
    world.smtp.hold_at, world.smtp.answers["DATA"] = "DATA", "451 Later"
    message.fill("Yes.")
    go_ahead(page, "Send")
    expect(message).to_be_empty()
    page.reload()
    expect(shown_as(page, "Sending…")).to_contain_text("Yes.")
    message.fill("Yes, again.")
    go_ahead(page, "Send")
    expect(page.locator("#reply-outcome")).to_contain_text("is still being sent")

    world.smtp.released.set()
    expect(failed := shown_as(page, "Not sent")).to_contain_text("with the code 451")
    expect(page.locator("#reply-outcome")).to_contain_text("is no longer under way")
    button(failed, "Put back in the form").click()
    expect(page.locator("#reply-outcome")).to_contain_text("holds text of yours")
    expect(message).to_have_value("Yes, again.")
    message.clear()
    button(failed, "Put back in the form").click()
    world.smtp.answers["DATA"] = "250 OK"
    go_ahead(page, "Send")
    expect(page.locator("article").last).to_contain_text("Yes.")
    expect(page.locator(".outgoing")).to_have_count(0)
    assert [each.get_content().strip() for each in world.smtp.messages] == ["Yes.", "Yes."]


@pytest.mark.slow
def test_a_reply_in_doubt_is_repeated_only_on_purpose_and_stays_until_dismissed(page, open_thread, world, message, axe):
    open_thread()
    world.smtp.answers["DATA"] = CUT
    message.fill("Yes.")
    go_ahead(page, "Send")
    button(in_doubt := shown_as(page, "Unknown whether sent"), "Put back in the form").click()
    world.smtp.answers["DATA"] = "250 OK"
    go_ahead(page, "Send")
    expect(page.locator("#reply-outcome")).to_contain_text("may have gone out")
    assert len(world.smtp.envelopes) == 1
    assert_usable(page, axe)
    go_ahead(page, "Send this one too")
    expect(toast(page)).to_have_text("Sent")
    assert len(world.smtp.envelopes) == 2

    link(page, "Back to the inbox").click()
    expect(link(in_doubt, "Re: Sunday")).to_be_visible()
    page.wait_for_load_state()
    button(in_doubt, "Dismiss").click()
    button(in_doubt, "Keep it").click()
    button(in_doubt, "Dismiss").click()
    assert_usable(page, axe)
    button(in_doubt, "Delete it").click()
    expect(in_doubt).to_have_count(0)


@pytest.mark.slow
def test_the_form_keeps_what_the_server_may_not_have_and_repeats_the_same_request(page, open_thread, message):
    open_thread()
    message.fill("Yes.")
    sent = []
    failure = {"ok": True, "status": "not_sent", "reason": "Its record was dismissed."}
    page.route(f"**/{REPLY}", lambda route: (sent.append(route.request.post_data_json), route.abort()))
    go_ahead(page, "Send")
    expect(page.locator("#reply-outcome .refusal")).to_be_visible()
    page.route(f"**/{REPLY}", lambda route: (sent.append(route.request.post_data_json), route.fulfill(json=failure)))
    go_ahead(page, "Send")
    expect(page.locator("#reply-outcome")).to_contain_text(failure["reason"])
    expect(message).to_have_value("Yes.")
    assert len({each["requestId"] for each in sent}) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("label", "typed"), [("Cc", "bob@example.org"), ("Message", "Yes. At nine.")])
def test_what_is_typed_while_a_letter_is_handed_over_stays_in_the_form(page, open_thread, message, label, typed):
    open_thread()
    message.fill("Yes.")
    with held_back(page, f"**/{REPLY}") as held:
        go_ahead(page, "Save draft")
        until(page, lambda: held)
        field(page, label).fill(typed)
    expect(toast(page)).to_have_text("Draft saved")
    expect(field(page, label)).to_have_value(typed)
    expect(page.locator("#reply-origin")).to_contain_text("Saving replaces it")
    assert unsaved_mark(page) == '"Not saved"'


def test_a_draft_reopens_is_replaced_by_saving_and_removed_by_sending(page, open_thread, world, message):
    open_thread()
    field(page, "Cc").fill("bob@example.org")
    message.fill("First")
    go_ahead(page, "Save draft")
    button(draft := shown_as(page, "Draft"), "Open draft").click()
    expect(field(page, "Cc")).to_have_value("bob@example.org")
    expect(message).to_have_value("First")
    assert unsaved_mark(page) == "none"
    message.fill("Second")
    assert unsaved_mark(page) == '"Not saved"'
    go_ahead(page, "Save draft")
    expect(draft).to_have_text([re.compile("Second")])
    button(draft, "Open draft").click()
    go_ahead(page, "Send")
    expect(page.locator("article").last).to_contain_text("Second")
    expect(draft).to_have_count(0)
    assert world.mailbox.messages(DRAFTS) == []


@pytest.mark.slow
def test_a_letter_that_was_cleared_from_the_form_outlasts_the_next_one(page, open_thread, world, message):
    world.mailbox.add(letter(fresh(), "A long draft", after=[open_thread()]), folder=DRAFTS)
    come_back(page)
    world.smtp.answers["DATA"] = "554 No"
    button(page, "Open draft").click()
    go_ahead(page, "Send")
    button(page, "Put back in the form").click()
    message.clear()
    message.fill("Something else")
    expect(page.locator("#reply-origin")).to_be_empty()
    world.smtp.answers["DATA"] = "250 OK"
    go_ahead(page, "Send")
    expect(page.locator("article").last).to_contain_text("Something else")
    expect(toast(page)).to_have_text("Sent")
    page.reload()
    expect(page.locator(".outgoing .verdict")).to_have_text(["Draft", "Not sent"])


def test_an_open_draft_that_goes_elsewhere_no_longer_passes_for_saved(page, open_thread, world, message):
    world.mailbox.add(letter(fresh(), "A draft", after=[open_thread()]), folder=DRAFTS)
    come_back(page)
    button(page, "Open draft").click()
    world.mailbox.client.select_folder(DRAFTS)
    world.mailbox.client.delete_messages(world.mailbox.client.search())
    come_back(page)
    expect(page.locator("#reply-origin")).to_contain_text("since you opened it")
    expect(message).to_have_value("A draft")
    assert unsaved_mark(page) == '"Not saved"'
    message.clear()
    expect(page.locator("#reply-origin")).to_be_empty()


def test_a_chip_replaces_an_untouched_chip_and_never_typed_text(page, open_thread, world, message):
    chips = [{"kind": "reply", "label": each, "body": f"{each}."} for each in ("Yes", "No")]
    world.model.summary = [use("describe_thread", summary="A question.", chips=chips)]
    open_thread()
    for typed, chip, expected in [
        ("", "Yes", "Yes."),
        (None, "No", "No."),
        ("No. Sorry", "Yes", "No. Sorry\n\nYes."),
        ("Dear Ann,", "Yes", "Dear Ann,\n\nYes."),
        (None, "No", "Dear Ann,\n\nNo."),
    ]:
        if typed is not None:
            message.fill(typed)
        button(page, f"Reply: {chip}").click()
        expect(message).to_have_value(expected)


def test_mail_that_arrives_once_typing_has_begun_shows_and_leaves_the_recipient(page, open_thread, world, message):
    name, held = open_thread(), []
    world.mailbox.add(letter(fresh(), "Me too.", after=[name], From="Bob <bob@example.org>"))
    page.route(re.compile("again=1"), lambda route: held.append(route), times=1)
    come_back(page)
    until(page, lambda: held)
    message.fill("Dear Ann")
    held[0].continue_()
    expect(page.locator("article").last).to_contain_text("Me too.")
    expect(field(page, "To")).to_have_value("Ann <ann@example.org>")
    expect(page.locator("#reply")).to_have_attribute("data-arguments", re.compile(name))


def test_mail_that_cannot_be_read_again_stays_under_a_notice_until_it_can(page, visit, world, imap):
    world.mailbox.add(letter("Earlier"))
    visit("/mail")
    imap.cut_after = b"LOGIN"
    come_back(page)
    expect(notice := page.locator("#stale")).to_contain_text("may be out of date")
    expect(page.locator("#threads a")).to_have_text(["Earlier"])
    imap.cut_after = None
    world.mailbox.add(letter("Later"))
    button(notice, "Try again").click()
    expect(page.locator("#threads a")).to_have_text(["Later", "Earlier"])
    expect(notice).to_have_count(0)
