"""What Home and Messages say, mostly as HTML over HTTP."""

import json
import re
from html import unescape

import pytest
from playwright.sync_api import expect

from tests.pages.owner import button, calls_of, card, drafted, edit, field
from tests.support.activities import message, task
from tests.support.owner import signed_in
from troth.server.apps.activities.blank import visible

BLANKS = (" ", "\u3000\n", "\u200b\u2060\ufeff", "\u3164", "\u2800\ufe0f", "\x00\u00ad")


@pytest.fixture
def read(served):
    with signed_in(served) as owner:
        yield lambda route: owner.get(route).raise_for_status().text


def items(html):
    return [json.loads(each) for each in re.findall(r"data-item='(.*?)'", html)]


def address(html, text):
    return unescape(re.search(rf'href="([^"]*)">{text}', html)[1])


def test_a_search_of_messages_keeps_to_the_matches_through_a_long_conversation(agent, read):
    keys = [drafted(f"key-{n:02}", "Under the pot.") for n in range(12)]
    agent.publish(drafted("sunday"), *keys, drafted("elsewhere", sources=[message(chatId="other")]))
    agent.publish(drafted("newest"))
    listed = read("/messages?q=POT")
    first = read(address(listed, "More results in this conversation"))
    second = read(address(first, "Older"))
    assert items(listed) == items(first)[:3]
    assert sorted(items(first) + items(second)) == [each["id"] for each in keys]
    assert items(read(address(second, "← All conversations"))) == items(listed)
    assert "elsewhere" in items(read(address(listed, "Clear the search")))
    assert "No results for" in read("/messages?q=zebra")


@pytest.mark.parametrize("text", ["a", " 。", "e\u0301", "\u200d\U0001fae9", "\ue000"], ids=ascii)
def test_one_character_with_ink_is_enough_even_a_new_emoji(text):
    assert visible(text) == text


def test_the_page_neither_adds_nor_renames_to_a_blank_title(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    added, renamed, add = calls_of(page, "create_activity"), calls_of(page, "update_activity"), page.locator("#add")
    for blank in BLANKS[:-1]:
        field(add, "New task").fill(blank)
        field(add, "New task").press("Enter")
        expect(add.locator(":invalid")).to_be_focused()
    edit(card(page, "hose"), "Title", BLANKS[2]).press("Enter")
    expect(card(page, "hose").locator("textarea:invalid")).to_be_focused()

    field(add, "New task").fill("Weed")
    field(add, "Next action").fill(" ")
    button(add, "Add task").click()
    expect(page.get_by_role("heading", name="Weed")).to_be_visible()
    assert ([(each["title"], each["nextAction"]) for each in added], renamed) == ([("Weed", "Weed")], [])


def test_a_stored_blank_title_next_action_or_name_leaves_no_hole(agent, read):
    nameless = drafted("nameless", title=" ", nextAction="\u200b")
    nameless["reply"]["recipientName"] = "\u3000"
    agent.publish(nameless, *(task(title=each, nextAction=" ") for each in BLANKS))
    home = read("/")
    assert sorted(re.findall(r"<h3[^>]*>(.*?)</h3>", home)) == ["Untitled reply", *["Untitled task"] * len(BLANKS)]
    assert ">Next</span>" not in home
    assert all("<bdi>(no name)</bdi>" in each for each in (home, read("/messages")))
    assert agent.item("nameless")["proposal"] == nameless


@pytest.mark.slow
def test_back_from_a_search_shows_no_words_over_the_whole_list(page, visit, agent):
    agent.publish(task("hose"))
    visit()
    with page.expect_navigation():
        page.get_by_role("searchbox").press_sequentially("gate\n")
    page.go_back()
    expect(card(page, "hose")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("")
