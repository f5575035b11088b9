"""Several real processes on one store."""

import json
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import islice
from urllib.parse import urlsplit

import pytest

from tests.rooms.agents import FLAGS, PREFIX, code, over_stdio, texts
from tests.support.lengths import short_and_long
from tests.support.owner import sql
from tests.support.processes import PATIENCE, serving, until
from tests.support.wire import JSON_HEADERS, LEGACY, MODERN, Api, http, tool_call


@pytest.fixture(scope="module")
def web(new_db):
    with serving(new_db(), *FLAGS) as served:
        yield served


@pytest.fixture(scope="module")
def first(web):
    with over_stdio(web.db) as opened:
        yield opened


@pytest.fixture(scope="module")
def second(web):
    with over_stdio(web.db) as opened:
        yield opened


@pytest.fixture
def mortal(web):
    with over_stdio(web.db) as opened:
        yield opened


def leases(db, room):
    return len(sql(db, "SELECT id FROM items WHERE collection = ?", f"waiters/{room}"))


def sends(room, agent, count):
    who = {"roomName": room, "agentName": agent}
    return [who | {"message": f"{agent} {n}", "requestId": f"{room} {agent} {n}"} for n in range(count)]


@short_and_long("count", 300, 3000)
def test_a_waiter_gets_the_messages_of_two_other_processes_once_each_and_in_order(first, second, mortal, count):
    room, received = mortal.room("ann", "bob", "cy"), []
    with ThreadPoolExecutor() as threads:
        senders = {"ann": first, "bob": second}
        sending = [threads.submit(list, each.send_all(sends(room, name, count // 2))) for name, each in senders.items()]
        while len(received) < count:
            result = mortal.wait(room, "cy")
            assert result["hasNewMessages"]
            received += result["messages"]
    acknowledged = {sent["messageId"]: call["message"] for each in sending for call, sent in each.result()}
    assert len(received) == len(acknowledged) == count
    assert {each["id"]: each["message"] for each in received} == acknowledged
    assert received == first.history(room)
    assert [each["timestamp"] for each in received] == sorted(each["timestamp"] for each in received)
    first.say(room, "ann", "Last")
    assert texts(mortal.wait(room, "cy")) == ["Last"]


def test_a_kill_loses_no_acknowledged_message_and_resending_everything_adds_none_twice(first, mortal):
    room = first.room("ann")
    calls = sends(room, "ann", 300)
    acknowledged = {call["requestId"]: sent for call, sent in islice(mortal.send_all(calls), 150)}
    mortal.server.process.kill()
    mortal.server.process.wait()
    assert {each["messageId"] for each in acknowledged.values()} <= {each["id"] for each in first.history(room)}
    again = {call["requestId"]: sent for call, sent in first.send_all(calls)}
    assert {key: again[key] for key in acknowledged} == acknowledged
    assert sorted(each["message"] for each in first.history(room)) == sorted(each["message"] for each in calls)


def test_of_two_processes_that_create_one_room_one_succeeds(first, second):
    for number in range(20):
        for each in (first, second):
            each.begin("create_room", roomName=f"raced-{number}")
        refusals = [code(body) for _, body in (first.answer(), second.answer()) if "success" not in body]
        assert refusals == ["ROOM_ALREADY_EXISTS"]


def test_refusals_are_json_rpc_errors_with_a_symbolic_code(first):
    for tool, expected in (("list_room_users", "ROOM_NOT_FOUND"), ("delete_room", "UNKNOWN_TOOL")):
        error = first.call(tool, roomName="nowhere")
        assert (error["code"], code(error)) == (-32602, expected)
        assert error["message"].startswith("MCP error -32602: ")


def test_a_wait_that_is_cancelled_over_stdio_consumes_nothing(web, first, second):
    room = first.room("ann", "bob")
    number = second.begin("wait_for_messages", roomName=room, agentName="bob")
    until(lambda: leases(web.db, room))
    second.cancel(number)
    until(lambda: not leases(web.db, room))
    first.say(room, "ann", "After")
    assert texts(second.wait(room, "bob")) == ["After"]


@short_and_long("turns", 25, 100)
def test_a_cancellation_at_any_moment_neither_loses_nor_repeats_a_message(first, turns):
    room, received, moments = first.room("ann", "bob"), [], random.Random(1)
    who = {"roomName": room, "agentName": "bob"}

    def until_answered(*numbers):
        waiting = set(numbers)
        while waiting:
            number, body = first.answer()
            waiting.discard(number)
            received.extend(texts(body) if "messages" in body else ())

    for turn in range(turns):
        first.say(room, "ann", f"{turn}a")
        doubtful = first.begin("wait_for_messages", **who)
        time.sleep(moments.uniform(0, 0.005))
        first.cancel(doubtful)
        sent = first.begin("send_message", roomName=room, agentName="ann", message=f"{turn}b")
        until_answered(sent, first.begin("wait_for_messages", **who))
        if received[-1] != f"{turn}b":
            until_answered(first.begin("wait_for_messages", **who))
    assert received == [f"{turn}{part}" for turn in range(turns) for part in "ab"]


@pytest.fixture(params=["the same replica", "another replica"])
def notified(request, web):
    with nullcontext(web) if "same" in request.param else serving(web.db, *FLAGS) as served:
        yield served.mcp_url


def test_a_cancellation_over_http_ends_the_wait_of_its_own_session_alone(web, first, notified):
    room, tool = first.room("ann", "bob", "cy"), PREFIX + "wait_for_messages"
    hello = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    with http(web.url, headers=JSON_HEADERS) as client, ThreadPoolExecutor() as threads:
        sessions, waits = {}, {}
        for name in ("bob", "cy"):
            greeted = client.post("/mcp", json={"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
            sessions[name] = {"Mcp-Session-Id": greeted.headers["Mcp-Session-Id"], "MCP-Protocol-Version": LEGACY}
            call = tool_call(tool, {"roomName": room, "agentName": name}, number=7)
            waits[name] = threads.submit(client.post, "/mcp", content=call, headers=sessions[name])
        until(lambda: leases(web.db, room) == 2)
        notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
        assert client.post(notified, json=notice | {"params": []}, headers=sessions["cy"]).status_code < 500
        assert client.post(notified, json=notice, headers=sessions["bob"]).status_code == 202
        assert "cancelled" in waits["bob"].result().json()["error"]["message"]
        first.say(room, "ann", "After")
        assert texts(waits["cy"].result().json()["result"]["structuredContent"]) == ["After"]
        # The notice is spent, though a careless client uses the same id again.
        again = tool_call(tool, {"roomName": room, "agentName": "bob"}, number=7)
        answer = client.post("/mcp", content=again, headers=sessions["bob"]).json()
        assert texts(answer["result"]["structuredContent"]) == ["After"]


@pytest.mark.parametrize("surface", ["api", LEGACY, MODERN])
def test_a_wait_whose_http_caller_hangs_up_consumes_nothing(web, first, surface):
    room, tool, address = first.room("ann", "bob"), PREFIX + "wait_for_messages", urlsplit(web.url)
    arguments = {"roomName": room, "agentName": "bob"}
    path, body = "/mcp", tool_call(tool, arguments, surface)
    if surface == "api":
        path, body = f"/api/actions/{tool}", json.dumps(arguments).encode()
    headers = JSON_HEADERS | {"MCP-Protocol-Version": surface, "Mcp-Method": "tools/call", "Mcp-Name": tool}
    headers |= {"Host": address.netloc, "Content-Length": len(body)}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + body)
        until(lambda: leases(web.db, room))
    until(lambda: not leases(web.db, room))
    first.say(room, "ann", "After")
    assert texts(first.wait(room, "bob")) == ["After"]
    assert "level=error" not in web.log


def test_a_killed_waiter_raises_no_warning_and_consumes_nothing(web, first, mortal):
    room = first.room("ann", "bob", "cy")
    first.say(room, "bob", "For the others")
    mortal.begin("wait_for_messages", roomName=room, agentName="bob")
    until(lambda: leases(web.db, room))
    assert first.wait(room, "ann")["waitingAgents"] == ["bob"]
    mortal.server.process.kill()
    mortal.server.process.wait()
    assert "waitingAgents" not in first.wait(room, "cy")
    first.say(room, "ann", "After")
    assert texts(first.wait(room, "bob")) == ["After"]


def test_sigterm_answers_a_wait_over_stdio_as_a_time_out(web, mortal):
    room = mortal.room("ann")
    mortal.begin("wait_for_messages", roomName=room, agentName="ann")
    until(lambda: leases(web.db, room))
    mortal.server.process.terminate()
    assert mortal.answer()[1]["timedOut"]
    assert (mortal.server.process.wait(PATIENCE), mortal.server.log, leases(web.db, room)) == (0, "", 0)


def test_sigterm_answers_a_wait_over_http_as_a_time_out(web, first):
    room = first.room("ann")
    with serving(web.db, *FLAGS) as served, http(served.url) as client, ThreadPoolExecutor() as threads:
        wait = threads.submit(Api(client).call, PREFIX + "wait_for_messages", {"roomName": room, "agentName": "ann"})
        until(lambda: leases(web.db, room))
        served.process.terminate()
        assert wait.result()["timedOut"]
        assert (served.process.wait(PATIENCE), leases(web.db, room)) == (0, 0)
