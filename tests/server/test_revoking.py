"""What is open when its token, grant, sign-in or scope ends."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.rooms.agents import PREFIX, code, texts
from tests.support.activities import fresh
from tests.support.oauth import PUBLIC, OAuthClient, as_owner, bearing, expire, grant_id
from tests.support.owner import calling, new_token, sql
from tests.support.processes import serving, troth, until
from tests.support.stores import usually_on
from tests.support.wire import Api, McpHttp, http

pytestmark = usually_on("sqlite")

FLAGS = ("--public-url", PUBLIC, "--contract", "rooms")
# Longer than any client here waits, so only the revocation can end the call.
LONG = 120


@pytest.fixture(scope="module")
def served(new_db):
    with serving(new_db(), *FLAGS) as running:
        yield running


@pytest.fixture(scope="module")
def owner(served):
    """At another replica, with a token that outlasts signing out."""
    with serving(served.db, *FLAGS) as replica, calling(replica, new_token(served.db, "ui")) as client:
        yield Api(client)


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def by_token(served, owner, stack, caller="mcp"):
    client = stack.enter_context(calling(served, new_token(served.db, caller, name := fresh())))
    return McpHttp(client), lambda: troth("token", "revoke", name, "--db", served.db)


def by_owners_token(served, owner, stack):
    return by_token(served, owner, stack, "ui")


def by_grant(served, owner, stack):
    tokens = OAuthClient(stack.enter_context(http(served.url))).signed_in(owner.client)
    return stack.enter_context(bearing(served, tokens)), lambda: owner.call("grant_revoke", {"id": grant_id(tokens)})


def by_sign_in(served, owner, stack):
    return Api(stack.enter_context(as_owner(served))), lambda: owner.client.post("/sign-out")


def by_scope(served, owner, stack):
    scope = {"caller": "mcp", "scope": "rooms.read"}
    stack.callback(owner.call, "scope_update", scope | {"granted": True})
    return by_token(served, owner, stack)[0], lambda: owner.call("scope_update", scope | {"granted": False})


def begin_to_wait(served, owner, caller, stack):
    room = {"roomName": fresh()}
    owner.call(PREFIX + "create_room", room)
    for name in ("ann", "bob"):
        owner.call(PREFIX + "enter_room", room | {"agentName": name})
    arguments = room | {"agentName": "ann", "timeout": LONG}
    waiting = stack.enter_context(ThreadPoolExecutor(1)).submit(caller.call, PREFIX + "wait_for_messages", arguments)
    leases = "SELECT id FROM items WHERE collection LIKE ?", f"%wait%/{room['roomName']}"
    until(lambda: waiting.done() or sql(served.db, *leases))
    assert not waiting.done(), waiting.result()
    return room, waiting


@pytest.mark.parametrize("way_in", [by_token, by_grant, by_sign_in, by_scope])
def test_a_wait_ends_at_once_and_takes_no_later_message(served, owner, stack, way_in):
    caller, revoke = way_in(served, owner, stack)
    room, waiting = begin_to_wait(served, owner, caller, stack)
    revoke()
    assert code(waiting.result()) == "forbidden"
    owner.call(PREFIX + "send_message", room | {"agentName": "bob", "message": "later"})
    assert texts(owner.call(PREFIX + "wait_for_messages", room | {"agentName": "ann"})) == ["later"]


@pytest.mark.parametrize("way_in", [by_token, by_grant])
def test_a_wait_outlasts_the_revocation_of_others_and_the_hour_of_its_token(served, owner, stack, way_in):
    (caller, _), (_, revoke_other) = way_in(served, owner, stack), way_in(served, owner, stack)
    room, waiting = begin_to_wait(served, owner, caller, stack)
    revoke_other()
    expire(served.db, "access")
    owner.call(PREFIX + "send_message", room | {"agentName": "bob", "message": "hello"})
    assert texts(waiting.result()) == ["hello"]


@pytest.mark.parametrize("way_in", [by_owners_token, by_sign_in])
def test_an_event_stream_ends_and_that_of_another_goes_on(served, owner, stack, way_in):
    (caller, revoke), (other, _) = way_in(served, owner, stack), by_owners_token(served, owner, stack)
    streams = [stack.enter_context(each.client.stream("GET", "/events")).iter_lines() for each in (caller, other)]
    revoked, kept = ((line for line in each if line.startswith("data:")) for each in streams)
    assert next(revoked)
    revoke()
    owner.call(PREFIX + "create_room", {"roomName": (room := fresh())})
    owner.call(PREFIX + "enter_room", {"roomName": room, "agentName": "ann"})
    assert any(room in each for each in kept)
    assert not any(room in each for each in revoked)
