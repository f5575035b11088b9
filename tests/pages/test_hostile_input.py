"""Published text stays text, and another site's page changes nothing."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.pages.owner import button, field, toast
from tests.support.activities import fresh, message, task

MARKUP = """</textarea>'"><img src=/planted onerror=alert(1)><script>alert(1)</script>&amp;{{ 7*7 }}"""
HOSTILE = {
    "markup": MARKUP,
    "nul": "a\x00b",
    "bidi": "\u2069\u202egnp.exe\u2066",
    "newlines": "\nfirst\r\nsecond\n",
}


def everywhere(text):
    source = message(id=text, accountId=text, chatId=text, excerpt=text)
    answer = {"recipientName": text, "sourceId": text, "context": text, "draft": text}
    texts = {"title": text, "nextAction": f"{text}!", "detail": text}
    advice = {"section": "focus", "reason": text}
    return task(text, kind="reply", sources=[source], reply=answer, recommendation=advice, **texts)


@pytest.mark.parametrize("text", HOSTILE.values(), ids=HOSTILE)
def test_hostile_text_and_ids_stay_text_and_can_be_acted_on(page, visit, agent, text):
    planted = page.locator("body img, body script")
    # HTML has no way to carry a NUL, and a field keeps only one kind of line break.
    in_field = text.replace("\x00", "\ufffd").replace("\r\n", "\n")
    visit()
    agent.publish(everywhere(text))
    button(page, "Edit").click()
    expect(field(page, "Title")).to_have_value(in_field)
    field(page, "Detail").fill("Mine")
    button(page, "Save").click()
    expect(toast(page)).to_have_text("Saved")
    expect(planted).to_have_count(0)

    with page.expect_navigation():
        page.get_by_role("link", name="open in Messages").click()
    expect(field(page, "Draft")).to_have_value(in_field)
    assert page.get_by_role("blockquote").text_content() == in_field.replace("\ufffd", "")
    button(page, "Defer").click()
    expect(page.locator(".state")).to_have_text("Deferred")
    expect(planted).to_have_count(0)
    stored = agent.item(text)
    assert (stored["userState"], stored["userOverrides"]) == ("deferred", {"detail": "Mine"})

    visit("/audit?" + urlencode({"id": text, "action": "publish_activities"}))
    expect(page.locator("#rows details")).to_have_count(1)
    expect(planted).to_have_count(0)


def test_no_query_breaks_a_page(page, served, agent):
    agent.publish(everywhere("plain"))
    names = ("q", "show", "section", "page", "activity", "conversation", "before", "id", "caller")
    for route in ("/", "/messages", "/audit"):
        for text in (MARKUP, "a\x00b", "99999999", "9" * 30):
            for name in names:
                response = page.request.get(served.url + route, params={name: text})
                assert (response.status, "<img" in response.text()) == (200, False), (route, name, text)


class _Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def other_site():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Blank) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


_FETCH = """([url, body, mode, type]) =>
  fetch(url, { method: "POST", body, mode, credentials: "include", headers: { "Content-Type": type } })
    .catch(() => {})"""
_SUBMIT = """(action) =>
  document.body.appendChild(Object.assign(document.createElement("form"), { action, method: "post" })).submit()"""


def test_a_page_on_another_port_changes_nothing_though_the_cookie_goes_with_it(page, visit, served, agent, other_site):
    revision = agent.publish(task("hose"))["revision"]
    body = json.dumps({"requestId": fresh(), "expectedRevision": revision, "id": "hose", "state": "dismissed"})
    url = f"{served.url}/api/actions/update_activity"
    page.goto(other_site)
    page.evaluate(_FETCH, [url, body, "no-cors", "text/plain"])
    page.evaluate(_FETCH, [url, body, "cors", "application/json"])
    with page.expect_navigation() as signing_out:
        page.evaluate(_SUBMIT, f"{served.url}/sign-out")
    assert signing_out.value.status == 403
    assert agent.read()["revision"] == revision

    visit("/audit?action=update_activity&caller=anonymous")
    expect(page.locator(".result")).to_have_text(["denied: another Origin"] * 2)
    page.evaluate(_FETCH, [url, body, "cors", "application/json"])
    assert agent.item("hose")["userState"] == "dismissed", "The same request works from the server's own page."
