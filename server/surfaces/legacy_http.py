"""Streamable HTTP without sessions, for the protocol versions that begin with `initialize`.

The SDK's own transport for them starts a task, a dispatcher and four streams for each request, and that costs more
than a write. This one hands the message straight to `serve_one`, as the SDK itself does for later versions.
"""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import anyio
from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.runner import serve_one
from mcp.server.streamable_http import check_accept_headers
from mcp.shared.dispatcher import CallOptions, as_request_id
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.shared.jsonrpc_dispatcher import handler_exception_to_error_data
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.transport_context import TransportContext
from mcp_types import (
    DEFAULT_NEGOTIATED_VERSION,
    INTERNAL_ERROR,
    INVALID_REQUEST,
    PARSE_ERROR,
    ErrorData,
    JSONRPCNotification,
    JSONRPCRequest,
    RequestId,
    jsonrpc_message_adapter,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from troth.server import logs
from troth.server.codec import encoded
from troth.server.surfaces import batches
from troth.server.surfaces.bodies import TooLarge, bounded_body, is_json, screened
from troth.server.surfaces.cancelling import Cancellations
from troth.server.surfaces.splicing import spliced

_TRANSPORT = TransportContext(kind="streamable-http", can_send_request=False)


@dataclass
class _OneWay:
    """The SDK's `DispatchContext`. A JSON response has room for the answer, and for nothing else."""

    request_id: RequestId
    message_metadata: ServerMessageMetadata
    transport: TransportContext = _TRANSPORT
    cancel_requested: anyio.Event = field(default_factory=anyio.Event)
    can_send_request: bool = False

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> dict[str, Any]:
        raise NoBackChannelError(method)

    async def notify(self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None) -> None:
        pass

    async def progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        pass


class _Reply(NamedTuple):
    status: int
    body: bytes = b""


class LegacyHttp:
    """An ASGI application. Other versions and methods go to `otherwise`, the SDK's, with their bodies screened."""

    def __init__(self, server: Server[Any], cancellations: Cancellations, otherwise: ASGIApp) -> None:
        self._server, self._cancellations, self._otherwise = server, cancellations, otherwise

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            return await self._otherwise(scope, receive, send)
        request = Request(scope, receive)
        version = request.headers.get(MCP_PROTOCOL_VERSION_HEADER, DEFAULT_NEGOTIATED_VERSION)
        try:
            body = screened(await bounded_body(request))
        except TooLarge as error:
            reply = _refusal(413, INVALID_REQUEST, str(error))
        except ClientDisconnect:
            reply = _Reply(400)
        else:
            if version not in HANDSHAKE_PROTOCOL_VERSIONS:
                return await self._otherwise(scope, _beginning_with(body, receive), send)
            reply = await self._respond(request, body, version)
        response = Response(reply.body, reply.status, media_type="application/json" if reply.body else None)
        self._cancellations.label(request, response)
        return await response(scope, receive, send)

    async def _respond(self, request: Request, body: bytes, version: str) -> _Reply:
        # A form on another site cannot send this type.
        if not is_json(request):
            return _refusal(400, INVALID_REQUEST, "Send the header Content-Type: application/json.")
        if not check_accept_headers(request)[0]:
            return _refusal(406, INVALID_REQUEST, "The Accept header must allow application/json.")
        if version != batches.VERSION or not (messages := batches.messages_in(body)):
            return await self._serve(request, body, version)
        # Each has a scope of its own, which holds its result.
        serving = (self._serve(Request(dict(request.scope), request.receive), each, version) for each in messages)
        replies = [each.body for each in await asyncio.gather(*serving) if each.body]
        return _Reply(200, batches.joined(replies)) if replies else _Reply(202)

    async def _serve(self, request: Request, body: bytes, version: str) -> _Reply:
        try:
            message = jsonrpc_message_adapter.validate_python(parsed := from_json(body), by_name=False)
            if isinstance(message, JSONRPCNotification) and _wants_answer(parsed):
                JSONRPCRequest.model_validate(parsed)
        except ValidationError:
            problem = "The body must be one JSON-RPC message"
            problem += f", or a batch of up to {batches.LARGEST}." if version == batches.VERSION else "."
            return _refusal(400, INVALID_REQUEST, problem, _id_in(body))
        except ValueError:
            return _refusal(400, PARSE_ERROR, "The body is not JSON, or holds half of a surrogate pair.", _id_in(body))
        if isinstance(message, JSONRPCRequest):
            return await self._answer(request, message, version)
        if isinstance(message, JSONRPCNotification):
            await self._cancellations.hear(request, message)
        return _Reply(202)

    async def _answer(self, request: Request, message: JSONRPCRequest, version: str) -> _Reply:
        context = _OneWay(message.id, ServerMessageMetadata(request_context=request))
        connection = Connection.from_envelope(version, None, None)
        try:
            result = await serve_one(
                self._server, context, message.method, message.params, connection=connection, lifespan_state={}
            )
        except Exception as failure:
            if (error := handler_exception_to_error_data(failure)) is None:
                logs.failure("(mcp)", failure)
                error = ErrorData(code=INTERNAL_ERROR, message="The server could not finish the request.")
            return _Reply(200, _message(message.id, error=error.model_dump(mode="json", exclude_unset=True)))
        return _Reply(200, spliced(request.scope, _message(message.id, result=result)))


def _beginning_with(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _message(request_id: RequestId | None, **outcome: object) -> bytes:
    return encoded({"jsonrpc": "2.0", "id": request_id, **outcome})


def _refusal(status: int, code: int, message: str, request_id: RequestId | None = None) -> _Reply:
    return _Reply(status, _message(request_id, error={"code": code, "message": message}))


def _wants_answer(parsed: dict[str, Any]) -> bool:
    """It has an id, though not a valid one. Some clients give every notification a null."""
    return "id" in parsed and not parsed["method"].startswith("notifications/")


def _id_in(body: bytes) -> RequestId | None:
    """Of a request that was refused unread, by a parser that lets more through."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if "method" in (parsed := json.loads(body)):
            encoded(found := as_request_id(parsed["id"]))
            return found
    return None
