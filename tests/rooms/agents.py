"""Callers of the rooms tools, which are named here without their prefix."""

import asyncio
from contextlib import contextmanager
from itertools import count

from tests.support.apps import pipeline_for
from tests.support.processes import PATIENCE
from tests.support.wire import MODERN, encoded, serving_stdio, tool_call
from troth.contract import load
from troth.server import Data
from troth.server.handlers.callers import Caller
from troth.server.pipeline.waiting import WaitChannel

PREFIX = "agent_communication_"
ROOMS = load("rooms")
FLAGS = ("--contract", "rooms")

_rooms = count()


def texts(result):
    return [each["message"] for each in result["messages"]]


def code(refusal):
    return refusal["data"]["errorCode"]


class Agents:
    """`call` gives the result, or the JSON-RPC error."""

    def room(self, *members, name=None):
        name = name or f"room-{next(_rooms)}"
        assert self.call("create_room", roomName=name)["success"]
        for each in members:
            assert self.call("enter_room", roomName=name, agentName=each)["success"]
        return name

    def say(self, room, agent, message, **more):
        sent = self.call("send_message", roomName=room, agentName=agent, message=message, **more)
        assert sent.get("success"), sent
        return sent

    def wait(self, room, agent, timeout=PATIENCE / 2):
        return self.call("wait_for_messages", roomName=room, agentName=agent, timeout=timeout)

    def history(self, room):
        """Every message, oldest first."""
        page = self.call("get_messages", roomName=room, limit=1000)
        found = page["messages"]
        while page["hasMore"]:
            page = self.call("get_messages", roomName=room, limit=1000, before=found[-1]["id"])
            found += page["messages"]
        return found[::-1]


class InProcess(Agents):
    def __init__(self, store, runner):
        self.store, self.run = store, runner.run
        self.pipeline = pipeline_for(store, ROOMS)

    async def calling(self, tool, hangup=None, **arguments):
        action = self.pipeline.actions[PREFIX + tool]
        return (await self.pipeline.call(action, arguments, Caller("mcp", "stdio"), channel=WaitChannel(hangup))).body

    def call(self, tool, **arguments):
        return self.run(self.calling(tool, **arguments))


class OverStdio(Agents):
    def __init__(self, server, era):
        self.server, self._era, self._numbers = server, era, count(1)
        if era != MODERN:
            hello = {"protocolVersion": era, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
            server.send(encoded({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}))
            assert server.receive()["result"]["protocolVersion"] == era
            server.send(encoded({"jsonrpc": "2.0", "method": "notifications/initialized"}))

    def begin(self, tool, **arguments):
        self.server.send(tool_call(PREFIX + tool, arguments, self._era, number := next(self._numbers)))
        return number

    def cancel(self, number):
        notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}}
        self.server.send(encoded(notice))

    def answer(self):
        """The next reply's number and body."""
        reply = self.server.receive()
        return reply["id"], reply["error"] if "error" in reply else reply["result"]["structuredContent"]

    def call(self, tool, **arguments):
        number = self.begin(tool, **arguments)
        while (reply := self.answer())[0] != number:
            pass
        return reply[1]

    def send_all(self, calls, window=32):
        """Overlapping sends. Yields each one's arguments and answer, as the answers come."""
        pending = {}
        for each in calls:
            pending[self.begin("send_message", **each)] = each
            if len(pending) == window:
                number, body = self.answer()
                yield pending.pop(number), body
        while pending:
            number, body = self.answer()
            yield pending.pop(number), body


async def listed(agents, room, names):
    def waiters(transaction):
        return Data(transaction, ROOMS.name).waiters(room)

    async with asyncio.timeout(30):
        while await agents.pipeline.transactions.read(waiters) != names:  # noqa: ASYNC110
            await asyncio.sleep(0.005)


def waiter(agents, room, name, **more):
    return asyncio.create_task(agents.calling("wait_for_messages", roomName=room, agentName=name, **more))


@contextmanager
def over_stdio(db, era=MODERN):
    with serving_stdio(db, *FLAGS) as server:
        yield OverStdio(server, era)
