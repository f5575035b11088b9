"""A message's tables, lists, links and versions, as the page shows them and as a tool gives them."""

import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.mail.letters import letter, multipart, part
from tests.mail.test_reading import HTML
from troth.server.apps.mail.links import links_in
from troth.server.apps.mail.parsing import Body, read_body


def from_html(html):
    return read_body(letter("only", html, Content_Type=HTML))


def links(body):
    found = re.findall(r'<a href="([^"]*)"[^>]*>(.*?)</a>', body.display)
    return [(unescape(address), unescape(re.sub("<[^>]*>", "", words))) for address, words in found]


@pytest.mark.parametrize("cell", ["td", "th"])
def test_a_total_stands_under_its_column(cell):
    body = from_html(
        f"<table><tr><th>Item<th>Count<th>Price<tr><{cell} ROWSPAN=2>Rose<td>1<td>4.00<tr><td>2<td>8.00"
        f"<tfoot><tr><{cell} style='x' colspan = '2' onclick=no()>Total<td>12.00</table>"
    )
    assert body.text.split("\n") == ["Item\tCount\tPrice", "Rose\t1\t4.00", "\t2\t8.00", "Total\t\t12.00"]
    assert f'<{cell} rowspan="2">Rose' in body.display
    assert f'<tfoot><tr><{cell} colspan="2">Total' in body.display


@pytest.mark.parametrize(
    ("html", "kept", "text"),
    [
        ("<ol start=4><li>x<li><p>y</p></ol>z", '<ol start="4">', "4. x\n5. y\nz"),
        ("<ol reversed><li>x<li>y</ol>", '<ol reversed="">', "2. x\n1. y"),
        ("<ol><li>x<li value=7>y<li>z</ol>", '<li value="7">', "1. x\n7. y\n8. z"),
        ("<ol type=A start=26><li>x<ul><li>-</ul><li>y</ol>", '<ol start="26" type="A">', "Z. x\n-\nAA. y"),
        ("<ol start=3><li>x<ol type='i' start=9><li>y</ol><li>z</ol>", 'type="i"', "3. x\nix. y\n4. z"),
        ("<ol start=x type=disc><li>x</ol>", "<ol>", "1. x"),
    ],
)
def test_an_item_keeps_its_number(html, kept, text):
    assert kept in (body := from_html(html)).display
    assert body.text == text


def test_numbers_are_kept_whole_until_the_outermost_table_ends():
    body = from_html("1 000<table><tr><td>2 000<table><tr><td>3 000</table><td>4 000</table>5 000")
    assert re.findall(r'<span class="number">(.*?)</span>', body.display) == ["2 000", "3 000", "4 000"]


def test_spans_that_are_built_to_exhaust_a_reader_stay_small():
    body = from_html("<table>" + "<tr><td colspan=999999 rowspan=99999999999>x" * 1000)
    assert set(re.findall(r'colspan="(\d+)"', body.display)) == {"50"}
    assert len(body.text) < 60_000


@pytest.mark.parametrize(
    ("inside", "words"),
    [
        ("<img src='https://example.org/pay.png'>", "[Link to shop.example]"),
        (" <b><img alt=''></b>&nbsp;&zwnj;", "[Link to shop.example]"),
        ("<img alt='Pay now'>", "[Pay now]"),
        ("<img> Pay", "Pay"),
    ],
)
def test_a_link_that_is_only_an_image_has_words(inside, words):
    body = from_html(f"<a href='https://bank.example@shop.example/?a=1&amp;b=2'>{inside}</a>")
    [(address, shown)] = links(body)
    assert (address, shown.strip(" \xa0\u200c")) == ("https://bank.example@shop.example/?a=1&b=2", words)
    assert "<img" not in body.display


ADDRESSES = {
    "See https://example.org/a?b=1&copy=2#c.": ["https://example.org/a?b=1&copy=2#c"],
    "(HTTP://example.org/a), or <mailto:ann@example.org>!": ["HTTP://example.org/a", "mailto:ann@example.org"],
    "(see https://example.org/Rose_(plant)).": ["https://example.org/Rose_(plant)"],
    "[https://example.org/?a[]=1](https://example.org/b_)": ["https://example.org/?a[]=1", "https://example.org/b_"],
    "\"https://example.org/a\" 'https://example.org/ü'…": ["https://example.org/a", "https://example.org/ü"],
    "詳細はhttps://example.org/aを、https://example.org/をどうぞ": ["https://example.org/a", "https://example.org/"],
    "「https://example.org/wiki/水やり」。": ["https://example.org/wiki/水やり"],
    "https://example.org/\u202egro.knab": ["https://example.org/"],
    "javascript:alert(1) ftp://example.org xhttp://example.org http:// mailto: https://... http://[": [],
}


@pytest.mark.parametrize(("text", "addresses"), ADDRESSES.items())
def test_an_address_that_is_written_out_is_a_link(text, addresses):
    as_html = from_html(text.replace("&", "&amp;").replace("<", "&lt;"))
    assert links(Body(text)) == links(as_html) == [(each, each) for each in addresses]
    assert as_html.text == text


def test_an_address_inside_a_link_does_not_change_where_it_leads():
    assert links(from_html("<a href=https://a.example>https://b.example</a>")) == [
        ("https://a.example", "https://b.example")
    ]


@pytest.mark.parametrize("piece", ["http://a(", "http://a)", "http://a((x)", "http://[", "."])
def test_addresses_are_found_in_linear_time(piece):
    """In quadratic time, a text of this length would take hours."""
    text = f"http://a{piece * (300_000 // len(piece))} https://last.example"
    *_, (start, end) = links_in(text)
    assert text[start:end] == "https://last.example"


PIECES = st.sampled_from([*"<>\"'&() \n1", "http://a.example/", "mailto:a", "&amp;", "&lt", "<b>", "<table>", "<a x>"])


@settings(max_examples=200)
@given(st.lists(PIECES, max_size=12).map("".join))
def test_plain_text_stays_the_same_text(text):
    assert unescape(re.sub(r'<a href="[^"]*"[^>]*><span class="address">|</span></a>', "", Body(text).display)) == text
    assert set(re.findall(r"</?(\w*)", Body(text).display)) <= {"a", "span"}


def in_versions(plain, html):
    return read_body(letter("only", **multipart("alternative", part(plain), part(html, HTML))))


@pytest.mark.parametrize(
    "stub", ["Your mail program cannot show HTML.", f"Open https://example.org/{'a' * 3000}"], ids=len
)
def test_html_leads_where_the_plain_text_is_a_stub_and_neither_is_lost(stub):
    body = in_versions(stub, "<p>Your code is <b>482913</b></p>")
    assert body.text == f"Your code is 482913\n\n--- Plain-text version ---\n\n{stub}"
    assert (body.display, body.alternative.text) == ("<p>Your code is <b>482913</b></p>", stub)


@pytest.mark.parametrize(
    ("plain", "html"),
    [
        ("Yes, *Sunday* at nine.", f"Yes, <a href=https://example.org/{'a' * 99}>Sunday</a> at nine."),
        ("日曜日の水やりは\r\n九時からです。", "<p>日曜日の水やりは九時からです。</p>"),
    ],
)
def test_plain_text_that_says_as_much_leads_and_its_html_is_kept(plain, html):
    body = in_versions(plain, html)
    assert (body.text, body.html) == (plain.replace("\r", ""), None)
    assert body.alternative.html == from_html(html).html
