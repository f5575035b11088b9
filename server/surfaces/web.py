"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import cast

from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from troth.server.failures import StoreError
from troth.server.pipeline.dispatch import Pipeline
from troth.server.storage.collections import was_written
from troth.server.surfaces.access import MCP_PATHS, OPENAPI_PATH, Access, caller_of, refusal, store_failed
from troth.server.surfaces.api import api_routes
from troth.server.surfaces.bodies import MAX_BODY_BYTES
from troth.server.surfaces.cancelling import Cancellations
from troth.server.surfaces.delivery import Delivery
from troth.server.surfaces.exposure import Exposure
from troth.server.surfaces.mcp import mcp_server
from troth.server.surfaces.mcp_http import McpOverHttp
from troth.server.surfaces.pages.errors import ErrorPages
from troth.server.surfaces.pages.routes import apps_in_menu_order, page_routes
from troth.server.surfaces.pages.signing_in import Gate
from troth.server.surfaces.splicing import Splicing

_READY_SECONDS = 2


def web_app(pipeline: Pipeline, exposure: Exposure, page_bytes: int, on_ready: Callable[[], None]) -> ASGIApp:
    # Stateless: nothing belongs to a connection, so a restart costs a client nothing.
    server = mcp_server(pipeline, page_bytes, (cancellations := Cancellations(pipeline)).channel)
    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
    )
    mcp = McpOverHttp(server, cancellations, Splicing(StreamableHTTPASGIApp(manager)))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with manager.run():
            pipeline.transactions.upkeep.start()
            on_ready()
            yield
        await pipeline.close()

    async def health(_: Request) -> Response:
        return JSONResponse({"ok": True, "contracts": {each.name: each.version for each in pipeline.contracts}})

    async def ready(_: Request) -> Response:
        if pipeline.store.is_stuck:
            return refusal(503, "call-stuck", "A call has not ended, and others fail meanwhile. The log says where.")
        try:
            async with asyncio.timeout(_READY_SECONDS):
                await pipeline.store.read(lambda connection: was_written(connection, ""), "/ready")
        except (StoreError, TimeoutError):
            return refusal(503, "store-unavailable", "The store does not answer.")
        return JSONResponse({"ok": True})

    async def not_found(request: Request, _: Exception) -> Response:
        if (caller := caller_of(request.scope)).surface == "http":
            pipeline.record_unknown_tool(caller)
        return refusal(404, "not-found", "Nothing is here. MCP is at /mcp, and /openapi.json lists the actions.")

    async def wrong_method(_: Request, error: Exception) -> Response:
        allowed = cast("HTTPException", error).headers or {}
        response = refusal(405, "wrong-method", f"This path takes {allowed['Allow']}.")
        response.headers.update(allowed)
        return response

    async def hung_up(*_: object) -> Response:
        return Response(status_code=400)

    gate = Gate(pipeline, exposure)
    public, guarded = [Route("/health", health), Route("/ready", ready)], api_routes(pipeline)
    if exposure.oauth_resource:
        from troth.server.surfaces.oauth.routes import oauth_routes

        for_clients, for_owner = oauth_routes(pipeline, gate, exposure.oauth_resource)
        public, guarded = [*public, *for_clients], [*guarded, for_owner]
    public_paths = {each.path for each in public} | (set() if exposure.public_origin else {OPENAPI_PATH})
    routes = [*guarded, *public]
    others = Starlette(
        routes=[*routes, *page_routes(pipeline, gate, taken={*MCP_PATHS, *(each.path for each in routes)})],
        exception_handlers={404: not_found, 405: wrong_method, StoreError: store_failed, ClientDisconnect: hung_up},
        lifespan=lifespan,
    )

    # Starlette would make the address from Host and its own scheme, and so lose a proxy's port and its TLS.
    others.router.redirect_slashes = not exposure.public_origin

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        # Around Starlette's layers, which a call has no use for.
        await (mcp if scope.get("path") in MCP_PATHS else others)(scope, receive, send)

    admitted = Access(Delivery(routed) if pipeline.has_waits else routed, exposure, pipeline, public_paths)
    return ErrorPages(admitted, [page for app in apps_in_menu_order(pipeline) for page in app.pages])
