"""How one message is laid out, which needs its template and the styles, and no server."""

from datetime import UTC, datetime
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from tests.mail.letters import letter, multipart, part
from tests.pages.accessibility import assert_usable
from tests.pages.owner import PHONE, scrolls_sideways
from troth.server.apps.mail.headers import read_headers
from troth.server.apps.mail.imap import Stored
from troth.server.apps.mail.parsing import read_body
from troth.server.surfaces.pages.rendering import templates

MAIL = files("troth.server.apps.mail")
STYLES = (files("troth.server.surfaces.pages") / "static/style.css", *(MAIL / "static").glob("*.css"))
FIGURES = ["1,234,567.89", "1 200 000,00", "2024-05-06"] * 2
RECEIPT = (
    f"<table><tr><td>Roses{''.join(f'<td>{each}' for each in FIGURES)}<tr><td colspan=6>Total<td>99.00</table>"
    f"<table><tr><td>https://example.org/{'a' * 300}</table><a href='https://shop.example/pay'><img src=pay.png></a>"
)
LINES = """(cell) => {
  const range = new Range();
  range.selectNodeContents(cell);
  return new Set([...range.getClientRects()].map((each) => each.top)).size;
}"""


@pytest.fixture
def show(stranger):
    def shown(**form):
        source = letter("only", **form)
        stored = Stored("INBOX", 1, datetime(2024, 5, 6, 12, tzinfo=UTC), False, read_headers(source))
        template = templates([MAIL / "templates"]).get_template("mail_message.html")
        style = "".join(each.read_text(encoding="utf-8") for each in STYLES)
        message = template.render(stored=stored, body=read_body(source))
        stranger.set_viewport_size(PHONE)
        stranger.set_content(f"<!doctype html><html lang=en><title>Mail</title><style>{style}</style><main>{message}")
        return stranger

    return shown


def test_a_wide_receipt_keeps_its_columns_and_numbers_and_scrolls_by_keyboard(show, axe):
    page = show(body=RECEIPT, Content_Type="text/html")
    cells = page.locator("table").first.locator("td").all()
    assert [each.evaluate(LINES) for each in cells] == [1] * 9
    assert cells[-1].bounding_box()["x"] == cells[6].bounding_box()["x"]
    assert page.locator("table").last.bounding_box()["width"] < PHONE["width"]
    expect(page.get_by_role("link", name="Link to shop.example")).to_be_visible()
    assert not scrolls_sideways(page)
    assert_usable(page, axe)

    page.keyboard.press("Tab")
    expect(page.get_by_role("group", name="Message text")).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.wait_for_function("document.activeElement.scrollLeft > 0")


def test_a_message_shows_its_own_date_and_opens_its_other_version(show):
    versions = multipart("alternative", part("Sunday, at nine"), part("<b>Sunday</b>, at nine", "text/html"))
    page = show(**versions, Date="Tue, 3 Mar 2020 09:30:00 +0000")
    expect(page.locator("time")).to_contain_text("Mar 2020")
    expect(page.locator("b")).to_be_hidden()
    page.get_by_text("HTML version").click()
    expect(page.locator("b")).to_be_visible()
