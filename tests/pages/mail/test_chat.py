"""The assistant's panel loses no word."""

from playwright.sync_api import expect

from tests.pages.owner import button, field, until


def test_brisk_messages_stay_apart_and_those_that_were_not_taken_come_back(page, visit):
    held = []
    page.route("**/assistant/ask", lambda route: held.append(route))
    visit()
    button(page, "Assistant").click()
    page.keyboard.type("Wash car\nBook dentist\nFeed cat\nBuy")
    until(page, lambda: held)
    held[0].fulfill(json={"ok": True})
    until(page, lambda: held[1:])
    held[1].fulfill(status=400, json={"error": {"code": "refused", "message": "Not now."}})
    expect(field(page, "Your message")).to_have_value("Book dentist\nFeed cat\nBuy")
    assert [each.request.post_data_json["text"] for each in held] == ["Wash car", "Book dentist"]
