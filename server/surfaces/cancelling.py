"""`notifications/cancelled` over HTTP, for the protocol versions in which the call's connection stays open.

A stateless server cannot tell whose request the notice names. So each client gets a session id, which is only a label:
nothing is kept under it but the waits in hand, and any id is accepted. A notice for a call that this process does not
hold goes through the store.
"""

import asyncio
import secrets
from typing import Any, cast
from weakref import WeakValueDictionary

from mcp.server import ServerRequestContext
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.shared.jsonrpc_dispatcher import cancelled_request_id_from_params
from mcp_types import JSONRPCNotification
from starlette.requests import Request
from starlette.responses import Response

from troth.server.apps.workspace.notices import Notice
from troth.server.failures import StoreError
from troth.server.pipeline import Pipeline, log_failure
from troth.server.surfaces.api import hangup_of
from troth.server.waiting import Line

_CANCELLED = "notifications/cancelled"


class Cancellations:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._has_waits = any(each.tool.waits for each in pipeline.actions.values())
        self._watched: WeakValueDictionary[tuple[str, str], asyncio.Event] = WeakValueDictionary()

    def label(self, request: Request, response: Response) -> None:
        if self._has_waits and MCP_SESSION_ID_HEADER not in request.headers:
            response.headers[MCP_SESSION_ID_HEADER] = secrets.token_hex(16)

    def line(self, context: ServerRequestContext[Any]) -> Line:
        request = cast("Request", context.request)
        hung_up = hangup_of(request)
        if (session := request.headers.get(MCP_SESSION_ID_HEADER)) is None:
            return Line(hung_up)
        which = session, str(context.request_id)
        cancelled = self._watched[which] = asyncio.Event()

        async def gone() -> None:
            listening = asyncio.ensure_future(hung_up())
            listening.add_done_callback(lambda _: cancelled.set())
            try:
                await cancelled.wait()
            finally:
                listening.cancel()

        return Line(gone, is_cancelled=Notice(self._pipeline.workspace, which).is_posted)

    async def hear(self, request: Request, notification: JSONRPCNotification) -> None:
        session = request.headers.get(MCP_SESSION_ID_HEADER)
        request_id = cancelled_request_id_from_params(notification.params)
        if not self._has_waits or notification.method != _CANCELLED or session is None or request_id is None:
            return
        if cancelled := self._watched.get(which := (session, str(request_id))):
            cancelled.set()
            return
        try:
            await self._pipeline.store.write(Notice(self._pipeline.workspace, which).post)
        except StoreError as error:
            log_failure(_CANCELLED, error)
