"""Many waits, a waiter that hangs up at the last moment, and a large clear. Work is counted, not timed."""

import asyncio
import socket
import subprocess
from subprocess import PIPE
from urllib.parse import urlsplit

import pytest

from tests.rooms.agents import FLAGS, PREFIX, listed, over_stdio, texts, waiter
from tests.support.apps import with_data
from tests.support.owner import sql
from tests.support.processes import PATIENCE, TROTH, serving, until
from tests.support.wire import LEGACY, MODERN, Api, encoded, http, tool_call
from troth.server.apps.rooms import room as rooms
from troth.server.pipeline.handler import Handler
from troth.server.storage import logs
from troth.server.storage.checking import contradictions

NOW = "2026-03-14T09:30:00.000Z"
# The server holds the reply's whole event loop until the caller has hung up, so that the loop cannot know of it.
DAWDLING = """
import time
from pathlib import Path
from troth.server.pipeline.waits import Waits

async def _result(waits, wait, _honest=Waits.result):
    outcome, here = await _honest(waits, wait), Path(__file__).parent
    (here / "answered").touch()
    while not (here / "gone").exists():
        time.sleep(0.01)
    return outcome

Waits.result = _result
"""


def test_idle_waits_are_not_tried_for_leases_or_other_rooms_and_share_one_renewal(agents, db, monkeypatch):
    monkeypatch.setattr("troth.server.pipeline.waits.RENEW_SECONDS", 0.05)
    names, tried, handle = [f"idler{n}" for n in range(10)], [], Handler.__call__
    quiet, busy = agents.room("ann", *names), agents.room("ann")

    def renewals():
        return sql(db, "SELECT revision FROM items WHERE collection = ?", f"waiters/{quiet}")

    async def story():
        waits = [waiter(agents, quiet, name) for name in names]
        await listed(agents, quiet, names)
        monkeypatch.setattr(Handler, "__call__", lambda self, call: tried.append(call.tool) or handle(self, call))
        first = max(each["revision"] for each in renewals())
        while renewals()[0]["revision"] < first + 3:
            await agents.calling("send_message", roomName=busy, agentName="ann", message="Elsewhere")
        assert not any(each.waits for each in tried)
        assert len({each["revision"] for each in renewals()}) == 1
        await agents.calling("send_message", roomName=quiet, agentName="ann", message="Here")
        assert [texts(each) for each in await asyncio.gather(*waits)] == [["Here"]] * len(names)

    agents.run(story())


@pytest.mark.parametrize("surface", ["api", LEGACY, MODERN])
def test_a_waiter_that_hangs_up_after_the_commit_and_before_the_reply_consumes_nothing(tmp_path, surface):
    (file := tmp_path / "dawdling.py").write_text(DAWDLING)
    tool, who = PREFIX + "wait_for_messages", {"roomName": "plot", "agentName": "bob", "timeout": 5}
    path, body = (f"/api/actions/{tool}", encoded(who)) if surface == "api" else ("/mcp", tool_call(tool, who, surface))
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nAccept: */*\r\n"
    head += f"MCP-Protocol-Version: {surface}\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
    with serving(tmp_path / "db", *FLAGS, "--handlers", file) as served, http(served.url) as client:
        api = Api(client)
        api.call(PREFIX + "create_room", {"roomName": "plot"})
        for name in ("ann", "bob"):
            api.call(PREFIX + "enter_room", {"roomName": "plot", "agentName": name})
        api.call(PREFIX + "send_message", {"roomName": "plot", "agentName": "ann", "message": "Once"})
        with socket.create_connection(("127.0.0.1", urlsplit(served.url).port)) as connection:
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
            until((tmp_path / "answered").exists)
        (tmp_path / "gone").touch()
        assert texts(api.call(tool, who)) == ["Once"]
        assert "level=" not in served.log


def test_a_reply_that_cannot_be_written_to_stdout_consumes_nothing(tmp_path):
    with over_stdio(db := tmp_path / "db") as agents:
        agents.say(room := agents.room("ann", "bob"), "ann", "Once")
        with closed_output(db) as process:
            who = {"roomName": room, "agentName": "bob"}
            process.stdin.write(tool_call(PREFIX + "wait_for_messages", who, MODERN) + b"\n")
            process.stdin.flush()
            assert process.wait(PATIENCE) == 0
        assert texts(agents.wait(room, "bob", timeout=1)) == ["Once"]


def closed_output(db):
    process = subprocess.Popen([*TROTH, "serve", "--stdio", "--db", db, *FLAGS], stdin=PIPE, stdout=PIPE)
    process.stdout.close()
    return process


def test_a_clear_hides_everything_at_once_and_deletes_it_in_short_transactions(agents, db, monkeypatch):
    monkeypatch.setattr(logs, "_MOST_DELETED", 10)
    room = agents.room("ann", "bob")
    old = [
        {"id": str(n), "agentName": "ann", "message": "@bob", "timestamp": NOW, "mentions": ["bob"]} for n in range(45)
    ]
    with_data(db, "rooms", lambda data: rooms.append(data.log("messages", room), *old))

    # As by a process that ends at once.
    assert agents.store.run(lambda each: logs.StoredLog(each, "rooms", f"messages/{room}").clear(), write=True) == 45
    assert len(sql(db, "SELECT id FROM entries")) == 35
    assert agents.call("get_messages", roomName=room, agentName="bob", mentionsOnly=True)["messages"] == []
    assert agents.call("get_messages", roomName=room, before="44")["data"]["errorCode"] == "VALIDATION_ERROR"
    again = [("44", old[-1], ["by:ann", "to:bob"])]
    agents.store.run(lambda each: logs.StoredLog(each, "rooms", f"messages/{room}").extend(again), write=True)
    assert agents.store.run(lambda connection: list(contradictions(connection)), write=False) == []
    assert (
        [each["id"] for each in agents.history(room)]
        == [each["id"] for each in agents.wait(room, "bob")["messages"]]
        == ["44"]
    )

    async def swept():
        await agents.calling("send_message", roomName=room, agentName="ann", message="Later")
        await asyncio.wait_for(agents.pipeline.transactions.upkeep._task, PATIENCE)

    agents.run(swept())
    assert [len(sql(db, f"SELECT * FROM {table}")) for table in ("entries", "entry_tags", "cleared_logs")] == [2, 3, 0]
