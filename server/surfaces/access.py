"""Who may reach the HTTP server: by Host, by Origin, and by token or sign-in."""

from collections.abc import Mapping, Set

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from troth.contract.export.openapi import ACTIONS_PATH
from troth.contract.format.manifest import FORBIDDEN
from troth.server import logs
from troth.server.failures import StoreError
from troth.server.handlers.callers import Caller, Surface
from troth.server.handlers.credentials import bearer_of, owner_with
from troth.server.pipeline.audit import Entry
from troth.server.pipeline.dispatch import Pipeline
from troth.server.storage import tokens
from troth.server.surfaces.exposure import Exposure, is_forwarded

MCP_PATHS = ("/mcp", "/mcp/")
OPENAPI_PATH = "/openapi.json"
RESOURCE_METADATA_PATH = "/.well-known/oauth-protected-resource/mcp"
_CALLER, _HEADERS = "troth.caller", "troth.headers"


def refusal(status: int, code: str, message: str) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"ok": False, "error": {"code": code, "message": message}}, status, challenge)


def store_failed(request: HTTPConnection, error: Exception) -> Response:
    """For a failure outside the pipeline: in looking up a token, or in drawing a page."""
    logs.failure("(http)", error)
    if "text/html" in request.headers.get("accept", ""):
        return PlainTextResponse("Troth cannot use its store just now. Trying again…", 500, {"Refresh": "5"})
    return refusal(500, "internal-error", "The server cannot use its store just now. Send the same request again.")


def caller_of(scope: Scope) -> Caller:
    caller: Caller = scope[_CALLER]
    return caller


def first_headers(scope: Scope) -> Mapping[str, str]:
    """The first value of each header. Starlette would search the list anew for each name."""
    if (found := scope.get(_HEADERS)) is None:
        pairs = reversed(scope["headers"])
        found = scope[_HEADERS] = {name.decode("latin-1"): value.decode("latin-1") for name, value in pairs}
    return found


class _Refused(Exception):
    def __init__(self, status: int, code: str, reason: str, message: str) -> None:
        self.reason, self.response = reason, refusal(status, code, message)


class Access:
    """ASGI middleware. It covers every route, where the SDK's own check would cover /mcp alone."""

    def __init__(self, app: ASGIApp, exposure: Exposure, pipeline: Pipeline, public_paths: Set[str]) -> None:
        self._app, self._exposure, self._pipeline, self._public_paths = app, exposure, pipeline, public_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        surface: Surface = "mcp" if path in MCP_PATHS else "http" if path.startswith(ACTIONS_PATH) else "page"
        try:
            self._require_own_site(scope)
            scope[_CALLER] = await self._identify(scope, surface)
        except _Refused as refused:
            # The path is the sender's text, so only a known name goes into the log.
            name = path.removeprefix(f"{ACTIONS_PATH}/")
            entry = Entry(name if name in self._pipeline.actions else f"({surface})", Caller("anonymous", surface))
            self._pipeline.audit.record_call(entry, "denied", refused.reason)
            return await refused.response(scope, receive, send)
        except StoreError as error:
            return await store_failed(HTTPConnection(scope), error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _require_own_site(self, scope: Scope) -> None:
        headers = first_headers(scope)
        if not self._exposure.allows_host(",".join(_all_values(scope, b"host"))):
            message = "This Host is not served. Start the server with --public-url URL, or --allow-host HOST."
            raise _Refused(421, "unknown-host", "unknown Host", message)
        origins, reading = _all_values(scope, b"origin"), scope["method"] in ("GET", "HEAD")
        elsewhere = not origins and not reading and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if elsewhere or not all(self._exposure.allows_origin(origin, headers) for origin in origins):
            advice = " Behind a proxy, give its address as --public-url." if is_forwarded(headers) else ""
            advice = f" Its --public-url is {public}." if (public := self._exposure.public_origin) else advice
            raise _Refused(403, FORBIDDEN, "another Origin", f"Requests from another Origin are not served.{advice}")

    async def _identify(self, scope: Scope, surface: Surface) -> Caller:
        path, headers, exposure = scope["path"], first_headers(scope), self._exposure
        if path in self._public_paths or path.startswith("/static/"):
            return Caller("anonymous", surface)
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        # A gateway that does the authenticating may pass its own token on.
        if scheme.lower() == "bearer" and (secret.strip().startswith(tokens.PREFIX) or not exposure.open_mcp):
            return await self._bearer_of(secret.strip(), surface)
        session = surface != "mcp" and HTTPConnection(scope).cookies.get(exposure.session_cookie(headers))
        if session and (owner := await self._pipeline.transactions.read(lambda each: owner_with(each, session))):
            return owner
        if surface == "page" and path != OPENAPI_PATH:
            return Caller("anonymous", surface)
        if (exposure.is_local and not is_forwarded(headers)) or (exposure.open_mcp and surface == "mcp"):
            return Caller("mcp" if surface == "mcp" else "http", surface)
        if exposure.is_local:
            problem = "This request came through a proxy, so it needs a token. Start the server with --public-url URL."
            raise self._unauthorized(surface, "no token, through a proxy", problem)
        raise self._unauthorized(surface, "no token", "Send Authorization: Bearer TOKEN.")

    async def _bearer_of(self, secret: str, surface: Surface) -> Caller:
        resource = self._exposure.oauth_resource if surface == "mcp" else None
        if caller := await self._pipeline.transactions.read(lambda each: bearer_of(each, secret, surface, resource)):
            return caller
        problem = "This token is unknown, expired or revoked, or is not for this address."
        raise self._unauthorized(surface, "unknown token", problem, 'error="invalid_token", ')

    def _unauthorized(self, surface: Surface, reason: str, problem: str, oauth_error: str = "") -> _Refused:
        if not (self._exposure.oauth_resource and surface == "mcp"):
            return _Refused(401, "unauthorized", reason, f"{problem} `troth token add` makes a token.")
        message = f"{problem} Sign in with OAuth, or make a token with `troth token add`."
        metadata = f"{self._exposure.public_origin}{RESOURCE_METADATA_PATH}"
        refused = _Refused(401, "unauthorized", reason, message)
        refused.response.headers["WWW-Authenticate"] = f'Bearer {oauth_error}resource_metadata="{metadata}"'
        return refused


def _all_values(scope: Scope, header: bytes) -> list[str]:
    return [value.decode("latin-1") for name, value in scope["headers"] if name == header]
