"""The suite's own HTTP client."""

import asyncio
from contextlib import asynccontextmanager

from tests.support.processes import PATIENCE
from troth.conformance import Target
from troth.conformance.client.http import HttpTransport
from troth.conformance.client.messages import Message

# Past the time for which a connection is reused, and short of any server's usual idle time-out.
PAUSE = 1.5


@asynccontextmanager
async def counted(connection=b"keep-alive"):
    """A transport, and how many requests its server has had on each connection."""
    requests = {}

    async def answer(reader, writer):
        requests[writer] = 0
        while line := await reader.readline():
            if line == b"\r\n":
                requests[writer] += 1
                writer.write(b"HTTP/1.1 202 Accepted\r\nConnection: %s\r\nContent-Length: 0\r\n\r\n" % connection)
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        transport = HttpTransport(Target(url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp"))
        try:
            yield transport, requests.values()
        finally:
            await transport.close()


def test_a_connection_is_reused_at_once_but_not_when_its_server_may_be_closing_it():
    """Else a call that crosses the server's idle time-out would be lost, and blamed on the server."""

    async def run():
        async with counted() as (transport, requests):
            for pause in (0, 0, PAUSE):
                await asyncio.sleep(pause)
                await transport.request(Message(None, b""))
            return list(requests)

    assert asyncio.run(run()) == [2, 1]


def test_a_racer_whose_connection_has_gone_stale_connects_before_the_race():
    async def run():
        async with counted() as (transport, requests), asyncio.timeout(PATIENCE):
            await transport.request(Message(None, b""))
            await asyncio.sleep(PAUSE)
            await transport.prepare()
            while list(requests) != [1, 0]:  # noqa: ASYNC110
                await asyncio.sleep(0)
            await transport.request(Message(None, b""))
            return list(requests)

    assert asyncio.run(run()) == [1, 1]


def test_a_server_that_keeps_no_connection_is_left_with_no_silent_one():
    """It may serve one at a time, and would wait on that one for good."""

    async def run():
        async with counted(b"close") as (transport, requests):
            await transport.request(Message(None, b""))
            await transport.prepare()
            await asyncio.sleep(0.1)
            return list(requests)

    assert asyncio.run(run()) == [1]
