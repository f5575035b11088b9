"""`notifications/cancelled` over HTTP, for the protocol versions in which the call's connection stays open.

A stateless server cannot tell whose request the notice names. So each client gets a session id, which is only a label:
nothing is kept under it but the waits in hand, and any id is accepted. A notice for a call that this process does not
hold goes through the store.
"""

import asyncio
import secrets
from collections.abc import Mapping
from typing import Any, cast
from weakref import WeakValueDictionary

from mcp.server import ServerRequestContext
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.shared.jsonrpc_dispatcher import cancelled_request_id_from_params
from mcp_types import JSONRPCNotification
from starlette.requests import Request

from troth.server import logs
from troth.server.failures import StoreError
from troth.server.pipeline.cancellations import Notice
from troth.server.pipeline.dispatch import Pipeline
from troth.server.pipeline.waiting import WaitChannel
from troth.server.surfaces.delivery import channel_of

_CANCELLED = "notifications/cancelled"


class Cancellations:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._has_waits = pipeline.has_waits
        self._watched: WeakValueDictionary[tuple[str, str], asyncio.Event] = WeakValueDictionary()

    def label(self, headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
        """The header that gives a client its session id, if it needs one."""
        is_needed = self._has_waits and MCP_SESSION_ID_HEADER not in headers
        return [(MCP_SESSION_ID_HEADER.encode(), secrets.token_hex(16).encode())] if is_needed else []

    def channel(self, context: ServerRequestContext[Any]) -> WaitChannel:
        request = cast("Request", context.request)
        plain = channel_of(request)
        if (session := request.headers.get(MCP_SESSION_ID_HEADER)) is None:
            return plain
        which = session, str(context.request_id)
        cancelled = self._watched[which] = asyncio.Event()

        async def gone() -> None:
            assert plain.hangup
            listening = asyncio.ensure_future(plain.hangup())
            listening.add_done_callback(lambda _: cancelled.set())
            try:
                await cancelled.wait()
            finally:
                listening.cancel()

        return WaitChannel(gone, plain.on_reply, Notice(which).is_posted)

    async def hear(self, request: Request, notification: JSONRPCNotification) -> None:
        session = request.headers.get(MCP_SESSION_ID_HEADER)
        request_id = cancelled_request_id_from_params(notification.params)
        if not self._has_waits or notification.method != _CANCELLED or session is None or request_id is None:
            return
        if cancelled := self._watched.get(which := (session, str(request_id))):
            cancelled.set()
            return
        try:
            await self._pipeline.transactions.write(Notice(which).post)
        except StoreError as error:
            logs.failure(_CANCELLED, error)
