"""Who may reach the HTTP server: by Host, by Origin, and by token or sign-in."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from troth.contract.export.openapi import ACTIONS_PATH
from troth.contract.format.manifest import FORBIDDEN
from troth.server import logs
from troth.server.failures import StoreError
from troth.server.handlers.callers import Caller, Role, Surface
from troth.server.pipeline.audit import Entry
from troth.server.pipeline.dispatch import Pipeline
from troth.server.storage import sign_ins, tokens

MCP_PATHS = ("/mcp", "/mcp/")
_PUBLIC_PATHS = ("/health", "/ready", "/openapi.json")
_CALLER, _HEADERS = "troth.caller", "troth.headers"
_AUTHORITY = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::(?P<port>[0-9]+))?")


@lru_cache(maxsize=64)
def split_authority(authority: str) -> tuple[str, str]:
    """The host and port of `host:port`, both empty if it is anything else."""
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found["v6"] or found["name"], found["port"] or "") if found else ("", "")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Exposure:
    host: str = "127.0.0.1"
    allowed_hosts: frozenset[str] = frozenset()
    open_mcp: bool = False

    @property
    def is_local(self) -> bool:
        return is_loopback(self.host) and not self.allowed_hosts

    def allows_host(self, authority: str) -> bool:
        host, _ = split_authority(authority)
        return is_loopback(host) or host == self.host.lower() or host in self.allowed_hosts

    def allows_origin(self, origin: str, authority: str) -> bool:
        """Only this server's own pages. A page on another port of this machine is another site."""
        scheme, _, theirs = origin.partition("://")
        (host, port), (own_host, own_port) = split_authority(theirs), split_authority(authority)
        if scheme not in ("http", "https"):
            return False
        if port == own_port and (host == own_host or (is_loopback(host) and is_loopback(own_host))):
            return True
        # A tunnel may put its own Host on a request from the public page.
        return host in self.allowed_hosts and not port and not is_loopback(host)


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


def session_cookie(request: HTTPConnection) -> str:
    """Browsers share cookies between ports, so two servers on one machine each need a name of their own."""
    return f"troth-owner-{split_authority(request.headers['host'])[1]}".rstrip("-")


class _Refused(Exception):
    def __init__(self, status: int, code: str, reason: str, message: str) -> None:
        self.reason, self.response = reason, refusal(status, code, message)


class Access:
    """ASGI middleware. It covers every route, where the SDK's own check would cover /mcp alone."""

    def __init__(self, app: ASGIApp, exposure: Exposure, pipeline: Pipeline) -> None:
        self._app, self._exposure, self._pipeline = app, exposure, pipeline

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
        authority = ",".join(_all_values(scope, b"host"))
        if not self._exposure.allows_host(authority):
            message = "This Host is not served. Start the server with --allow-host HOST."
            raise _Refused(421, "unknown-host", "unknown Host", message)
        origins, reading = _all_values(scope, b"origin"), scope["method"] in ("GET", "HEAD")
        elsewhere = (
            not origins and not reading and first_headers(scope).get("sec-fetch-site") in ("cross-site", "same-site")
        )
        if elsewhere or not all(self._exposure.allows_origin(origin, authority) for origin in origins):
            raise _Refused(403, FORBIDDEN, "another Origin", "Requests from another Origin are not served.")

    async def _identify(self, scope: Scope, surface: Surface) -> Caller:
        store = self._pipeline.store
        if scope["path"] in _PUBLIC_PATHS or scope["path"].startswith("/static/"):
            return Caller("anonymous", surface)
        scheme, _, secret = first_headers(scope).get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if token := await store.read(lambda db: tokens.find(db, secret.strip())):
                return Caller(cast("Role", token.caller), surface, token.name, token.id)
            message = "This token is unknown or revoked. `troth token add` makes one."
            raise _Refused(401, "unauthorized", "unknown token", message)
        session = (
            "" if surface == "mcp" else (request := HTTPConnection(scope)).cookies.get(session_cookie(request), "")
        )
        if session != "" and await store.read(lambda db: sign_ins.is_session(db, session)):
            return Caller("ui", "page")
        if surface == "page":
            return Caller("anonymous", surface)
        if self._exposure.is_local or (self._exposure.open_mcp and surface == "mcp"):
            return Caller("mcp" if surface == "mcp" else "http", surface)
        raise _Refused(
            401, "unauthorized", "no token", "Send Authorization: Bearer TOKEN. `troth token add` makes one."
        )


def _all_values(scope: Scope, header: bytes) -> list[str]:
    return [value.decode("latin-1") for name, value in scope["headers"] if name == header]
