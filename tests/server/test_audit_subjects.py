"""An audit row says what its call was about."""

import re
from html import unescape
from urllib.parse import parse_qsl

import pytest
from markupsafe import Markup

from tests.support.activities import fresh, task
from tests.support.owner import signed_in

ROOMS = "agent_communication_"


@pytest.fixture
def pages(full):
    with signed_in(full) as client:
        yield client


@pytest.fixture
def about(pages):
    """Gives each matching row's action, and what it names, as the page shows them."""

    def rows(**query):
        found = re.findall(r"<summary>\s*<time.*?</summary>", pages.get("/audit", params=query).text, re.DOTALL)
        parts = (re.search(r'<code>(.*?)</code>.*class="about">(.*)</span>', each, re.DOTALL) for each in found)
        return [(each[1].removeprefix(ROOMS), Markup(each[2]).striptags()) for each in parts if each]

    return rows


def test_a_change_of_scope_names_the_scope_and_the_caller(owner, about):
    for granted in (False, True):
        assert owner.call("scope_update", {"caller": "agent", "scope": "rooms.write", "granted": granted})["ok"]
    assert about(action="scope_update", outcome="ok")[:2] == [
        ("scope_update", f'scope {done} "rooms.write" · caller Built-in assistant') for done in ("granted", "withheld")
    ]


def test_a_room_is_named_and_is_kept_apart_from_other_things_with_its_name(owner, pages, about):
    name = fresh()
    room, member = {"roomName": name}, {"roomName": name, "agentName": name}
    owner.publish(task(name))
    owner.call(f"{ROOMS}create_room", room)
    owner.call(f"{ROOMS}enter_room", member)
    message = owner.call(f"{ROOMS}send_message", member | {"message": "Hello"})["messageId"]
    owner.call(f"{ROOMS}leave_room", member)
    owner.call(f"{ROOMS}clear_room_messages", room | {"confirm": True})
    assert about(id=name, kind="rooms/rooms")[::-1] == [
        ("create_room", f'rooms "{name}"'),
        ("enter_room", f'members "{name}" · rooms "{name}"'),
        ("send_message", f'messages "{message}" · rooms "{name}"'),
        ("leave_room", f'rooms "{name}"'),
        ("clear_room_messages", f'rooms "{name}"'),
    ]
    assert [action for action, _ in about(id=name, kind="rooms/members")] == ["enter_room"]
    assert [names for _, names in about(id=name, kind="activities/activities")] == [f'activities "{name}"']
    assert (len(about(id=name)), about(id=name.upper())) == (6, [])

    links = re.findall(r'<a href="/audit\?([^"]*)">(.*?)</a>', pages.get("/audit", params={"id": name}).text)
    queries = {Markup(words).striptags(): dict(parse_qsl(unescape(query))) for query, words in links}
    assert [len(about(**queries[f'{each} "{name}"'])) for each in ("rooms", "members", "activities")] == [5, 1, 1]
