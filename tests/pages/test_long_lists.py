"""With many activities a page stays small, and every activity can be reached."""

import pytest
from playwright.sync_api import expect

from tests.pages.owner import FOCUS, PHONE, button, card, drafted, field, link, new_link, running, section
from tests.support.activities import PUBLISH, message, request, task
from tests.support.lengths import thorough


def activity(n):
    """A quarter each: tasks in Focus, tasks in Optional, replies in one conversation, replies in one each."""
    common = {"title": f"Errand {n:05}", "detail": "Überfällig 期限" if n == 1 else ""}
    if n % 4 < 2:
        return task(f"{n:05}", **common, **({} if n % 4 else {"recommendation": FOCUS}))
    return drafted(f"{n:05}", **common, sources=[message(chatId="busy" if n % 4 == 2 else f"chat-{n}")])


@pytest.fixture(scope="module", params=[600, thorough(10_000)])
def size(request):
    """The smaller gives each list a first, a middle and a last page."""
    return request.param


@pytest.fixture(scope="module")
def full(tab, tmp_path_factory, size):
    with running(tmp_path_factory.mktemp("full") / "troth.db") as (served, agent):
        for batch in range(size // 50):
            proposals = map(activity, range(batch * 50, batch * 50 + 50))
            assert agent.call(PUBLISH, request(*proposals, revision=batch))["ok"]
        yield served


@pytest.fixture
def page(stranger, full):
    stranger.request.get(new_link(full), max_redirects=0)
    return stranger


def shown(page):
    return page.locator("[data-item]").evaluate_all("(all) => all.map((each) => JSON.parse(each.dataset.item))")


def follow(page, control):
    with page.expect_navigation():
        control.click()


def test_home_pages_each_section_to_its_oldest_item(page, full, size):
    page.goto(full.url)
    expect(page.locator("h2 .count")).to_have_text([f"{size // 4:,}", f"{size * 3 // 4:,}"])
    first = shown(page)
    follow(page, link(page.locator("#focus"), "Older"))
    second = shown(page)
    assert (len(first), len(second)) == (100, 50)
    newest = sorted(range(0, size, 4), key=lambda n: -(n // 50))[:100]
    assert list(map(int, first[:50] + second)) == newest
    follow(page, link(page, "Newer"))
    assert shown(page) == first

    page.goto(f"{full.url}/?section=focus&page={size // 4 // 50}")
    expect(link(page, "Older")).to_have_count(0)
    button(card(page, "00000"), "Start").click()
    expect(card(page, "00000")).to_contain_class("inProgress")


def test_search_reaches_the_oldest_item_in_any_script_and_case(page, full):
    page.goto(f"{full.url}/?q=ask")
    assert shown(page) == [], "The id of a source is not text that the owner sees."
    for words in ("00001 errand", "üBERFÄLLIG", "uberfallig ＥＲＲＡＮＤ", "期限"):  # noqa: RUF001
        page.get_by_role("searchbox").fill(words)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert shown(page) == ["00001"]
    page.goto(f"{full.url}/?q=errand+000&section=optional")
    follow(page, link(page, "Older"))
    expect(section(page, "optional").get_by_role("listitem")).to_have_count(25)


def test_messages_pages_its_conversations_and_a_long_one(page, full, size):
    page.goto(f"{full.url}/messages")
    expect(page.locator(".conversation")).to_have_count(20)
    first = shown(page)
    follow(page, link(page, f"{size // 4 - 3:,} more in this conversation"))
    newest = shown(page)
    follow(page, link(page, "Older"))
    assert len({*newest, *shown(page)}) == 20

    page.goto(f"{full.url}/messages?page=2")
    assert len(set(shown(page)) - set(first)) == 20
    page.goto(f"{full.url}/messages?activity=00002")
    expect(card(page, "00002")).to_be_in_viewport()


def test_messages_is_a_few_screens_long_on_a_phone_and_a_folded_conversation_opens(page, full):
    page.set_viewport_size(PHONE)
    page.goto(f"{full.url}/messages")
    assert page.evaluate("document.documentElement.scrollHeight") < 7 * PHONE["height"]
    last = page.locator(".conversation").last
    expect(field(last, "Draft")).to_be_hidden()
    last.get_by_role("heading", level=2).click()
    expect(field(last, "Draft")).to_be_visible()


@pytest.mark.parametrize("route", ["/", "/messages"])
def test_after_a_search_the_results_are_two_tabs_away(page, full, route):
    page.goto(full.url + route)
    page.get_by_role("searchbox").fill("00003")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert shown(page) == ["00003"]
    expect(page.locator("#results")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.locator(".conversation :focus, [data-item] :focus")).to_have_count(1)
