"""`notifications/cancelled` over HTTP, for the protocol versions in which the call's connection stays open.

A stateless server cannot tell whose request the notice names. So each client gets a session id, which is only a label:
nothing is kept under it but the waits in hand, and any id is accepted.
"""

import asyncio
import json
import secrets
from contextlib import suppress
from typing import Any, cast
from weakref import WeakValueDictionary

from mcp.server import ServerRequestContext
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from troth.server.surfaces.api import hangup_of
from troth.server.waiting import Line

_CANCELLED = "notifications/cancelled"
_LONGEST_NOTICE = 4096


class Cancellations:
    """It wraps the MCP application, which `app` is set to."""

    app: ASGIApp

    def __init__(self) -> None:
        self._watched: WeakValueDictionary[tuple[str, str], asyncio.Event] = WeakValueDictionary()

    def line(self, context: ServerRequestContext[Any]) -> Line:
        request = cast("Request", context.request)
        hung_up = hangup_of(request)
        if (session := request.headers.get(MCP_SESSION_ID_HEADER)) is None:
            return Line(hung_up)
        cancelled = self._watched[session, str(context.request_id)] = asyncio.Event()

        async def gone() -> None:
            listening = asyncio.ensure_future(hung_up())
            listening.add_done_callback(lambda _: cancelled.set())
            try:
                await cancelled.wait()
            finally:
                listening.cancel()

        return Line(gone)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if (session := headers.get(MCP_SESSION_ID_HEADER)) is not None:
            receive = self._overhearing(session, receive)
        elif headers.get(MCP_PROTOCOL_VERSION_HEADER) in (None, *HANDSHAKE_PROTOCOL_VERSIONS):
            send = _with_new_session(send)
        await self.app(scope, receive, send)

    def _overhearing(self, session: str, receive: Receive) -> Receive:
        body = bytearray()

        async def overhear() -> Message:
            message = await receive()
            if message["type"] == "http.request":
                body.extend(message.get("body", b"")[: _LONGEST_NOTICE - len(body)])
                if not message.get("more_body") and b"cancelled" in body:
                    self._cancel(session, body)
            return message

        return overhear

    def _cancel(self, session: str, body: bytearray) -> None:
        # Whatever is malformed gets its answer from the SDK.
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            if (notice := json.loads(body))["method"] == _CANCELLED:
                self._watched[session, str(notice["params"]["requestId"])].set()


def _with_new_session(send: Send) -> Send:
    async def labelled(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)[MCP_SESSION_ID_HEADER] = secrets.token_hex(16)
        await send(message)

    return labelled
