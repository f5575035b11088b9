"""The suite's client against servers on the official SDK, which read the specification independently of it."""

import asyncio
import socket
from typing import Annotated

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.streamable_http import EventMessage, EventStore
from mcp.shared.message import ServerMessageMetadata
from mcp.types import EmptyResult, InputRequiredResult, PingRequest
from pydantic import Field
from starlette.responses import Response

from tests.conformance.scripted import call, reached
from troth.conformance import Target


class Events(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events) - 1)

    async def replay_events_after(self, last_event_id, send_callback):
        stream, _ = self.events[int(last_event_id)]
        for number, (stream_id, message) in enumerate(self.events):
            if number > int(last_event_id) and stream_id == stream and message:
                await send_callback(EventMessage(message, str(number)))
        return stream


def server():
    tools = MCPServer("little", log_level="ERROR")

    @tools.tool()
    async def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        return region

    @tools.tool()
    async def twice(ctx: Context) -> str | InputRequiredResult:
        return ctx.request_state or InputRequiredResult(request_state="kept")

    @tools.tool()
    async def ping_and_pause(ctx: Context) -> str:
        in_this_stream = ServerMessageMetadata(related_request_id=ctx.request_context.request_id)
        await ctx.session.send_request(PingRequest(), EmptyResult, metadata=in_this_stream)
        await ctx.close_sse_stream()
        return "went on"

    return tools


def behind_gateway(app):
    """One that knows no protocol after 2025."""

    async def gateway(scope, receive, send):
        is_new = (b"mcp-protocol-version", b"2026-07-28") in scope.get("headers", ())
        await (Response(status_code=403) if is_new else app)(scope, receive, send)

    return gateway


def results(app, path, *calls):
    async def use(replica):
        responses = [await call(replica, arguments, lane=1, tool=tool) for tool, arguments in calls]
        return [each["result"]["structuredContent"]["result"] for each in responses]

    async def run():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            host = uvicorn.Server(uvicorn.Config(app, log_config=None))
            serving = asyncio.create_task(host.serve([listener]))
            try:
                return await reached(Target(url=f"http://127.0.0.1:{listener.getsockname()[1]}{path}"), use)
            finally:
                host.should_exit = True
                await serving

    return asyncio.run(run())


def test_mirrored_arguments_and_an_echoed_state_are_accepted():
    calls = ("route", {"region": "Zürich "}), ("twice", {})
    assert results(server().streamable_http_app(), "/mcp", *calls) == ["Zürich ", "kept"]


def test_a_ping_is_answered_and_a_stream_resumed():
    app = behind_gateway(server().streamable_http_app(event_store=Events(), retry_interval=10))
    assert results(app, "/mcp", *[("ping_and_pause", {})] * 2) == ["went on"] * 2


def test_http_sse_is_spoken():
    assert results(server().sse_app(), "/sse", ("route", {"region": "eu"}), ("ping_and_pause", {})) == ["eu", "went on"]
