"""The owner reads rooms."""

import pytest
from playwright.sync_api import expect

from tests.pages.accessibility import assert_usable
from tests.pages.owner import link, new_link, until
from tests.rooms.agents import FLAGS, over_stdio
from tests.support.processes import serving
from tests.support.wire import Api, http
from troth.server.apps.rooms.room import split_at_mentions

HOSTILE = '<img src=x onerror="alert(1)"><script>alert(2)</script>'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("rooms") / "troth.db", *FLAGS, "--contract", "workspace") as running:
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


def say_numbers(agents, room, numbers):
    for each in numbers:
        agents.say(room, "ann", str(each))


def expect_numbers(page, newest, oldest):
    expect(page.locator("#log .text")).to_have_text([str(each) for each in range(newest, oldest - 1, -1)])


def test_older_and_newer_pages_hold_still_and_skip_nothing_while_messages_arrive(page, site, agents):
    say_numbers(agents, room := agents.room("ann"), range(102))
    page.goto(f"{site.url}/rooms?room={room}")
    expect(link(page, "Newer")).to_have_count(0)
    for bounds in ((51, 2), (1, 0)):
        link(page.locator("#pager"), "Older").click()
        expect_numbers(page, *bounds)
    say_numbers(agents, room, [102])
    expect(page.locator("h1")).to_contain_text("103 messages")
    expect_numbers(page, 1, 0)
    for name, bounds in (("Newer", (51, 2)), ("Newer", (101, 52)), ("Newest", (102, 53))):
        link(page.locator("#upper-pager"), name).click()
        expect_numbers(page, *bounds)


def test_arrivals_wait_behind_a_link_while_the_owner_reads_further_down(page, site, agents):
    say_numbers(agents, room := agents.room("ann"), range(50))
    page.goto(f"{site.url}/rooms?room={room}")
    (oldest := page.locator("#log > li").last).scroll_into_view_if_needed()
    until(page, lambda: "top=" in page.url)
    place = oldest.bounding_box()
    say_numbers(agents, room, [50, 51])
    expect(link(page, "↑ 2 new messages")).to_be_in_viewport()
    expect_numbers(page, 49, 0)
    assert oldest.bounding_box() == place

    page.evaluate("new Promise((done) => (addEventListener('scroll', () => done()), scrollTo(0, 0)))")
    say_numbers(agents, room, [52])
    expect(arrivals := link(page, "↑ 3 new messages")).to_be_visible()
    expect_numbers(page, 49, 0)
    oldest.scroll_into_view_if_needed()
    arrivals.click()
    expect_numbers(page, 52, 3)
    expect(page.locator("#log > li").first).to_be_in_viewport()


def test_an_agent_sees_which_room_or_message_is_selected(page, site, agents):
    sent = agents.say(room := agents.room("ann", "bob"), "ann", "Ask @bob")
    with http(site.url) as client:
        for route, item in (("/rooms", room), (f"/rooms?room={room}", sent["messageId"])):
            page.goto(site.url + route)
            page.locator("mark", has_text="@bob").click()
            until(page, lambda item=item: Api(client).call("view_screen", {})["selection"] == [item])


@pytest.mark.parametrize(
    ("text", "mentions"),
    [
        ("@ann, ask @not-here.", ["@ann", "@not-here"]),
        ("Write to me@example.com, cc@ann", ["@ann"]),
        ("確認して@bob", ["@bob"]),
        ("@ and @@", []),
    ],
)
def test_mentions_stand_out_and_mail_addresses_do_not(text, mentions):
    pieces = split_at_mentions(text, {"ann"})
    assert [piece for piece, is_mention in pieces if is_mention] == mentions
    assert "".join(piece for piece, _ in pieces) == text


def test_an_unknown_room_is_said_to_be_so(page, site):
    page.goto(f"{site.url}/rooms?room=%00%ff&before=x&page=-1")
    expect(page.get_by_text("There is no such room.")).to_be_visible()


def test_only_the_owner_reads_rooms(stranger, site):
    assert stranger.goto(f"{site.url}/rooms").status == 401


@pytest.mark.slow
def test_a_room_that_is_cleared_under_its_reader_leaves_no_blank_window(page, site, agents):
    say_numbers(agents, room := agents.room("ann"), range(30))
    page.goto(f"{site.url}/rooms?room={room}")
    page.locator("#log > li").last.hover()
    agents.call("clear_room_messages", roomName=room, confirm=True)
    expect(page.get_by_text("No messages here yet.")).to_be_in_viewport()
    expect(page.get_by_role("heading", name=room)).to_be_in_viewport()
