"""The tools, called in this process."""

import asyncio

import pytest

from tests.rooms.agents import PREFIX, ROOMS, code, listed, texts, waiter
from tests.support.stores import engines_led_by
from troth.contract.documents.values import byte_size
from troth.contract.format.scenarios import substituted
from troth.server.handlers.catalog import WAITERS


def is_like(actual, expected):
    if isinstance(expected, dict):
        return all(name in actual and is_like(actual[name], each) for name, each in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(is_like, actual, expected))
    return actual == expected


@pytest.mark.parametrize("scenario", ROOMS.scenarios, ids=lambda each: each.name)
def test_the_handlers_keep_each_scenario(agents, scenario):
    variables = {name: name for name in scenario.fresh}
    for step in scenario.steps:
        result = agents.call(step.tool.removeprefix(PREFIX), **substituted(step.arguments, variables))
        assert ROOMS.errors.code.get(result) in (step.errors or [None]), result
        for query, expected in step.expect:
            assert is_like(query.values(result), [substituted(expected, variables)]), result
        assert not any(query.values(result) for query in step.absent)
        variables |= {name: query.values(result)[0] for name, query in step.capture.items()}


def test_rooms_are_listed_in_collation_order_with_true_counts(agents):
    for name in ("b", "B", "a1", "a-", "a_", "constructor", "A"):
        agents.room("ann", name=name)
    agents.call("create_room", roomName="9", description="Nine")
    agents.say("b", "ann", "One")
    listed = agents.call("list_rooms")["rooms"]
    assert [each["name"] for each in listed] == ["9", "A", "a_", "a-", "a1", "b", "B", "constructor"]
    assert listed[0] == {"name": "9", "description": "Nine", "messageCount": 0, "userCount": 0} | {
        "createdAt": listed[0]["createdAt"]
    }
    assert [(each["messageCount"], each["userCount"]) for each in listed[5:7]] == [(1, 1), (0, 1)]
    assert agents.call("list_rooms")["rooms"] == listed
    status = agents.call("get_status")
    assert (status["totalRooms"], status["totalOnlineUsers"], status["totalMessages"]) == (8, 1, 1)


def test_a_message_comes_back_exactly(agents):
    room, text = agents.room("ann"), " \0\u2028" + "😀" * 1997
    metadata = {"": None, "big": 2**70, "list": [True, 1.5, {"\0": "é"}]}
    sent = agents.say(room, "ann", text, metadata=metadata, requestId="one")
    made = {"id": sent["messageId"], "timestamp": sent["timestamp"], "mentions": []}
    assert agents.history(room) == [
        made | {"agentName": "ann", "message": text, "metadata": metadata, "roomName": room}
    ]


@pytest.mark.parametrize(("tool", "limit"), [("send_message", 32_768), ("enter_room", 16_384)])
def test_a_call_may_reach_its_byte_limit_and_not_pass_it(agents, tool, limit):
    who = {"roomName": agents.room("ann"), "agentName": "ann"}

    def padded(size):
        metadata = {"metadata": {"pad": "x" * size}}
        return who | ({"message": "Hi", **metadata} if tool == "send_message" else {"profile": metadata})

    room_left = limit - byte_size(padded(0))
    assert agents.call(tool, **padded(room_left))["success"]
    assert code(agents.call(tool, **padded(room_left + 1))) == "VALIDATION_ERROR"


def test_before_holds_its_place_and_must_name_a_message_of_the_room(agents):
    room, other = agents.room("ann"), agents.room("ann")
    ids = [agents.say(room, "ann", str(number))["messageId"] for number in range(5)]
    agents.say(room, "ann", "later")
    page = agents.call("get_messages", roomName=room, before=ids[4], offset=1, limit=2)
    assert (texts(page), page["hasMore"]) == (["2", "1"], True)
    assert agents.call("get_messages", roomName=room, offset=10**30)["messages"] == []
    assert code(agents.call("get_messages", roomName=other, before=ids[4])) == "VALIDATION_ERROR"


def test_clearing_resets_counts_and_mentions_of_that_room_alone(agents):
    room, other = agents.room("ann"), agents.room("ann")
    for each in (room, other):
        agents.say(each, "ann", "@ann")
    agents.call("clear_room_messages", roomName=room, confirm=True)
    for each, left in ((room, 0), (other, 1)):
        assert agents.call("get_messages", roomName=each, agentName="ann", mentionsOnly=True)["count"] == left
        assert agents.call("list_room_users", roomName=each)["users"][0]["messageCount"] == left


def test_a_backlog_over_the_size_limit_comes_whole_in_several_waits(agents):
    assert_comes_whole(agents, 40, 2000)


@engines_led_by("sqlite")
def test_so_does_a_backlog_of_many_short_messages(agents):
    assert_comes_whole(agents, 400, 1)


def assert_comes_whole(agents, count, length):
    room, sent = agents.room("ann", "bob"), [str(number).ljust(length, "é") for number in range(count)]
    for each in sent:
        agents.say(room, "ann", each)
        agents.say(room, "bob", "Own")
    results = [agents.wait(room, "bob")]
    while results[-1]["hasMore"]:
        results.append(agents.wait(room, "bob"))
    assert len(results) > 1
    assert all(byte_size(each["messages"]) <= 32_768 for each in results)
    assert [text for each in results for text in texts(each)] == sent


def test_a_message_that_is_over_the_size_limit_by_itself_is_still_delivered(agents):
    room = agents.room("ann", "bob")
    agents.say(room, "ann", "Large", metadata={"pad": "x" * 32_650})
    agents.say(room, "ann", "Small")
    first = agents.wait(room, "bob")
    assert byte_size(first["messages"]) > 32_768
    assert (texts(first), texts(agents.wait(room, "bob"))) == (["Large"], ["Small"])


def test_a_waiter_is_warned_of_those_who_were_waiting_before_it(agents):
    room = agents.room("ann", "bob", "cy")

    async def story():
        first = waiter(agents, room, "ann")
        await listed(agents, room, ["ann"])
        second = waiter(agents, room, "bob")
        await listed(agents, room, ["ann", "bob"])
        await agents.calling("send_message", roomName=room, agentName="cy", message="Go")
        results = await asyncio.gather(first, second)
        await listed(agents, room, [])
        return results

    first, second = agents.run(story())
    assert texts(first) == texts(second) == ["Go"]
    assert not first.keys() & {"warning", "waitingAgents"}
    assert second["waitingAgents"] == ["ann"]
    assert "1 other" in second["warning"]


def test_two_waits_under_one_name_share_the_messages(agents):
    room = agents.room("ann", "bob")

    async def story():
        waits = {waiter(agents, room, "bob"), waiter(agents, room, "bob")}
        for text in ("One", "Two"):
            await agents.calling("send_message", roomName=room, agentName="ann", message=text)
            done, waits = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            assert [texts(each.result()) for each in done] == [[text]]

    agents.run(story())


@pytest.mark.parametrize("has_cursor", [False, True])
def test_a_wait_that_is_cancelled_as_it_commits_gives_its_messages_back(agents, monkeypatch, has_cursor):
    room, write = agents.room("ann", "bob"), agents.store.write
    if has_cursor:
        agents.say(room, "ann", "Seen")
        agents.wait(room, "bob")
    agents.say(room, "ann", "Unseen")

    async def story():
        async def commit_then_cancel(work, action):
            monkeypatch.undo()
            taken = await write(work, action)
            assert texts(taken.body) == ["Unseen"]
            wait.cancel()
            return taken

        monkeypatch.setattr(agents.store, "write", commit_then_cancel)
        await asyncio.wait([wait := waiter(agents, room, "bob")])
        assert wait.cancelled()

    agents.run(story())
    assert texts(agents.wait(room, "bob")) == ["Unseen"]


def test_a_lease_that_has_run_out_or_whose_caller_hung_up_is_not_listed(agents):
    room = agents.room("ann", "bob")

    def leave_lease(transaction):
        waiters = transaction.collection(ROOMS.name, WAITERS, room)
        waiters.put({"id": "x", "waiter": "ann", "until": "2020-01-01T00:00:00.000Z", "host": "other", "pid": 1})

    async def story():
        await agents.pipeline.transactions.write(leave_lease)
        wait = waiter(agents, room, "bob", hangup=(gone := asyncio.Event()).wait)
        await listed(agents, room, ["bob"])
        gone.set()
        assert "closed" in (await wait)["message"]
        await listed(agents, room, [])

    agents.run(story())


def test_a_whole_number_with_an_exponent_is_an_integer(agents):
    assert agents.call("get_messages", roomName=agents.room(), offset=1e30)["messages"] == []


def test_a_wait_that_begins_while_the_server_stops_ends_at_once(agents):
    room = agents.room("ann")
    agents.pipeline.waits.stop()
    call = agents.calling("wait_for_messages", roomName=room, agentName="ann")
    assert agents.run(asyncio.wait_for(call, 60))["timedOut"]
