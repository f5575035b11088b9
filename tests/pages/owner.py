"""The owner at a page, and an agent on the other side."""

import json
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.activities import reply
from tests.support.processes import PATIENCE, serving
from tests.support.wire import McpHttp, http
from troth.cli.common import in_store
from troth.server.storage import sign_ins

WAIT_MS = PATIENCE * 1000 / 2
FOCUS = {"section": "focus"}
PHONE = {"width": 320, "height": 640}

expect.set_options(timeout=WAIT_MS)


class Agent(McpHttp):
    def publish(self, *activities):
        receipt = super().publish(*activities)
        assert receipt["ok"], receipt
        return receipt

    def item(self, item_id):
        return self.read(activityIds=[item_id])["activities"][0]


@contextmanager
def running(db, *flags):
    with serving(db, *flags) as served, http(served.url) as client:
        yield served, Agent(client)


def same_port(served):
    return "--port", urlsplit(served.url).port


def new_link(served):
    return served.url + in_store(str(served.db), sign_ins.new_link)


def drafted(item_id, draft="Yes, Sunday is fine.", **changes):
    proposal = reply(item_id, **changes)
    return proposal | {"reply": proposal["reply"] | {"draft": draft}}


def card(page, item_id):
    # Only plain ids can be written in a selector like this.
    return page.locator(f"[data-item='{json.dumps(item_id)}']")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def field(within, label):
    return within.get_by_label(label, exact=True)


def section(page, name):
    return page.locator(f"#{name}-list")


def toast(page):
    return page.locator("#toast")


def edit(item, label, text):
    button(item, "Edit").click()
    field(item, label).fill(text)
    return field(item, label)


def until(page, condition):
    """Wait through the page, whose routes and listeners run only while Playwright has control."""
    deadline = time.monotonic() + WAIT_MS / 1000
    while not condition():
        assert time.monotonic() < deadline, "The condition never held."
        page.wait_for_timeout(20)


def without_live_updates(page):
    page.route("**/events", lambda route: route.abort())


def calls_of(page, action):
    """A list that grows with the arguments of each call that the page makes."""
    calls = []
    page.on("request", lambda each: each.url.endswith(f"/actions/{action}") and calls.append(each.post_data_json))
    return calls


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


@contextmanager
def held_back(page, pattern):
    """The requests that match do not reach the server until the block ends."""
    held, is_holding = [], True
    page.route(pattern, lambda route: held.append(route) if is_holding else route.fallback())
    yield held
    is_holding = False
    for route in held:
        route.fallback()


def lose_the_answer(route):
    route.fetch()
    route.abort()
