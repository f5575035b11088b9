"""Streamable HTTP without sessions.

The SDK's own transports cost more than a write: the one for the versions that begin with `initialize` starts a task,
a dispatcher and four streams for each request. This one hands the SDK's dispatch every message of those versions, and
each ordinary tool call of the later ones. Whatever else comes goes to the SDK's transport.
"""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import anyio
from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.runner import ServerRunner
from mcp.server.streamable_http import check_accept_headers
from mcp.shared.dispatcher import CallOptions, as_request_id
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.inbound import (
    ERROR_CODE_HTTP_STATUS,
    MCP_PROTOCOL_VERSION_HEADER,
    InboundModernRoute,
    classify_inbound_request,
)
from mcp.shared.jsonrpc_dispatcher import handler_exception_to_error_data
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.transport_context import TransportContext
from mcp_types import (
    DEFAULT_NEGOTIATED_VERSION,
    INTERNAL_ERROR,
    INVALID_PARAMS,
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
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from troth.contract.documents.values import JsonObject
from troth.server import logs
from troth.server.codec import encoded
from troth.server.surfaces import batches
from troth.server.surfaces.access import first_headers
from troth.server.surfaces.bodies import IS_LARGE, LARGE_BYTES, TooLarge, bounded_body, in_proportion, is_json, screened
from troth.server.surfaces.cancelling import Cancellations
from troth.server.surfaces.mcp import was_called
from troth.server.surfaces.splicing import spliced

_TRANSPORT = TransportContext(kind="streamable-http", can_send_request=False)
_IS_JSON = ((b"content-type", b"application/json"),)
_REQUEST_FIELDS = {"jsonrpc", "id", "method", "params"}


@dataclass
class _OneWay:
    """The SDK's `DispatchContext`. A JSON response has room for the answer, and for nothing else."""

    request_id: RequestId
    message_metadata: ServerMessageMetadata
    transport: TransportContext = _TRANSPORT
    can_send_request: bool = False

    @cached_property
    def cancel_requested(self) -> anyio.Event:
        return anyio.Event()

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


class McpOverHttp:
    """An ASGI application. `otherwise` is the SDK's."""

    def __init__(self, server: Server[Any], cancellations: Cancellations, otherwise: ASGIApp) -> None:
        self._server, self._cancellations, self._otherwise = server, cancellations, otherwise

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            return await self._otherwise(scope, receive, send)
        request, headers = Request(scope, receive), first_headers(scope)
        version = headers.get(MCP_PROTOCOL_VERSION_HEADER, DEFAULT_NEGOTIATED_VERSION)
        reply: _Reply | None
        try:
            body = await in_proportion(screened, await bounded_body(receive))
            scope[IS_LARGE] = len(body) > LARGE_BYTES
        except TooLarge as error:
            reply = _refusal(413, INVALID_REQUEST, str(error))
        except ClientDisconnect:
            reply = _Reply(400)
        else:
            if version in HANDSHAKE_PROTOCOL_VERSIONS:
                reply = await self._with_handshake(request, headers, body, version)
            elif (reply := await self._ordinary_call(request, headers, body)) is None:
                return await self._otherwise(scope, _beginning_with(body, receive), send)
        about = [(b"content-length", b"%d" % len(reply.body)), *(_IS_JSON if reply.body else ())]
        about += self._cancellations.label(headers) if version in HANDSHAKE_PROTOCOL_VERSIONS else ()
        await send({"type": "http.response.start", "status": reply.status, "headers": about})
        return await send({"type": "http.response.body", "body": reply.body})

    async def _with_handshake(self, request: Request, headers: Mapping[str, str], body: bytes, version: str) -> _Reply:
        # A form on another site cannot send this type.
        if not is_json(headers):
            return _refusal(400, INVALID_REQUEST, "Send the header Content-Type: application/json.")
        if not _accepts_json(headers.get("accept", "")):
            return _refusal(406, INVALID_REQUEST, "The Accept header must allow application/json.")
        if version != batches.VERSION or not (messages := batches.messages_in(body)):
            return await self._serve(request, body, version)
        # Each has a scope of its own, which holds its result.
        serving = (self._serve(Request(dict(request.scope), request.receive), each, version) for each in messages)
        replies = [each.body for each in await asyncio.gather(*serving) if each.body]
        return _Reply(200, batches.joined(replies)) if replies else _Reply(202)

    async def _serve(self, request: Request, body: bytes, version: str) -> _Reply:
        try:
            if not _is_tool_call(parsed := from_json(body)):
                message = jsonrpc_message_adapter.validate_python(parsed, by_name=False)
                if isinstance(message, JSONRPCNotification) and _wants_answer(parsed):
                    JSONRPCRequest.model_validate(parsed)
                if isinstance(message, JSONRPCNotification):
                    await self._cancellations.hear(request, message)
                if not isinstance(message, JSONRPCRequest):
                    return _Reply(202)
        except ValidationError:
            problem = "The body must be one JSON-RPC message"
            problem += f", or a batch of up to {batches.LARGEST}." if version == batches.VERSION else "."
            return _refusal(400, INVALID_REQUEST, problem, _id_in(body))
        except ValueError:
            return _refusal(400, PARSE_ERROR, "The body is not JSON, or holds half of a surrogate pair.", _id_in(body))
        return (await self._dispatched(request, parsed, Connection.from_envelope(version, None, None)))[0]

    async def _ordinary_call(self, request: Request, headers: Mapping[str, str], body: bytes) -> _Reply | None:
        """None, with nothing done, for a request that the SDK might refuse or treat otherwise."""
        has_repeats = len(headers) < len(request.scope["headers"])
        if has_repeats or not (is_json(headers) and _accepts_json(headers.get("accept", ""))):
            return None
        try:
            parsed = from_json(body)
        except ValueError:
            return None
        mirrored = self._server.get_tool_input_schema
        if not _is_tool_call(parsed) or (mirrored and mirrored(parsed["params"]["name"])):
            return None
        if not isinstance(route := classify_inbound_request(parsed, headers=headers), InboundModernRoute):
            return None
        connection = Connection.from_envelope(route.protocol_version, route.client_info, route.client_capabilities)
        reply, error = await self._dispatched(request, parsed, connection)
        if error is None or error.code == INVALID_PARAMS:
            return reply if was_called(request.scope) else None
        return reply._replace(status=ERROR_CODE_HTTP_STATUS.get(error.code, 200))

    async def _dispatched(
        self, request: Request, message: JsonObject, connection: Connection
    ) -> tuple[_Reply, ErrorData | None]:
        context = _OneWay(message["id"], ServerMessageMetadata(request_context=request))
        try:
            result = await ServerRunner(self._server, connection, {}).on_request(
                context, message["method"], message.get("params")
            )
        except Exception as failure:
            if (error := handler_exception_to_error_data(failure)) is None:
                logs.failure("(mcp)", failure)
                error = ErrorData(code=INTERNAL_ERROR, message="The server could not finish the request.")
            return _Reply(200, _message(message["id"], error=error.model_dump(mode="json", exclude_none=True))), error
        return _Reply(200, spliced(request.scope, _message(message["id"], result=result))), None


def _is_tool_call(parsed: object) -> bool:
    """Whether it surely is a valid request of that kind, which spares it a model of its own."""
    return (
        isinstance(parsed, dict)
        and parsed.keys() == _REQUEST_FIELDS
        and (parsed["jsonrpc"], parsed["method"]) == ("2.0", "tools/call")
        and type(parsed["id"]) in (int, str)
        and isinstance(parsed["params"], dict)
        and isinstance(parsed["params"].get("name"), str)
    )


@lru_cache(maxsize=32)
def _accepts_json(accept: str) -> bool:
    return check_accept_headers(Request({"type": "http", "headers": [(b"accept", accept.encode("latin-1"))]}))[0]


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
