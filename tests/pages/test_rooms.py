"""The owner reads rooms."""

import pytest
from playwright.sync_api import expect

from tests.pages.accessibility import assert_usable
from tests.pages.owner import new_link
from tests.rooms.agents import FLAGS, over_stdio
from tests.support.processes import serving

HOSTILE = '<img src=x onerror="alert(1)"><script>alert(2)</script>'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("rooms") / "troth.db", *FLAGS) as running:
        yield running


@pytest.fixture(scope="module")
def agents(site):
    with over_stdio(site.db) as opened:
        yield opened


@pytest.fixture
def page(stranger, site):
    stranger.goto(new_link(site))
    return stranger


def test_a_room_shows_its_messages_and_waiters_as_they_come(page, agents, axe):
    agents.call("create_room", roomName=(room := "w" * 50), description=HOSTILE)
    agents.call("enter_room", roomName=room, agentName="ann", profile={"role": HOSTILE[:50]})
    agents.call("enter_room", roomName=room, agentName="bob")
    agents.say(room, "ann", "w" * 300)
    expect(page.locator("#rooms")).to_contain_text("1 message · 2 online")
    assert_usable(page, axe)
    page.get_by_role("link", name=room).press("Enter")

    agents.begin("wait_for_messages", roomName=room, agentName="ann")
    expect(page.locator("#member-ann .state")).to_have_text("waiting")
    agents.say(room, "bob", HOSTILE, metadata={"note": HOSTILE})
    expect(page.locator("#log .text")).to_have_text([HOSTILE, "w" * 300])
    expect(page.locator("#member-ann .state")).to_have_text("online")
    page.get_by_text("Metadata").click()
    agents.say(room, "ann", "Later")
    expect(page.locator("#log > li")).to_have_count(3)
    expect(page.locator("#log pre")).to_be_visible()
    expect(page.locator("main img, main script")).to_have_count(0)
    assert_usable(page, axe)

    agents.call("clear_room_messages", roomName=room, confirm=True)
    expect(page.get_by_text("No messages here yet.")).to_be_visible()


def test_a_waiter_that_is_killed_stops_being_shown_as_one(page, site):
    with over_stdio(site.db) as mortal:
        page.goto(f"{site.url}/rooms?room={(room := mortal.room('ann'))}")
        mortal.begin("wait_for_messages", roomName=room, agentName="ann")
        expect(page.locator("#member-ann .state")).to_have_text("waiting")
        mortal.server.process.kill()
    expect(page.locator("#member-ann .state")).to_have_text("online")


def test_older_messages_hold_still_while_new_ones_arrive(page, site, agents):
    room = agents.room("ann")
    for number in range(52):
        agents.say(room, "ann", str(number))
    page.goto(f"{site.url}/rooms?room={room}")
    expect(page.locator("#log > li")).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    expect(page.locator("#log > li")).to_have_count(2)
    agents.say(room, "ann", "New")
    expect(page.locator("h1")).to_contain_text("53 messages")
    expect(page.locator("#log .text")).to_have_text(["1", "0"])
    page.get_by_role("link", name="Newest").click()
    expect(page.locator("#log .text").first).to_have_text("New")


def test_an_unknown_room_is_said_to_be_so(page, site):
    page.goto(f"{site.url}/rooms?room=%00%ff&before=x&page=-1")
    expect(page.get_by_text("There is no such room.")).to_be_visible()


def test_only_the_owner_reads_rooms(stranger, site):
    assert stranger.goto(f"{site.url}/rooms").status == 401
