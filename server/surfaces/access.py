"""Who may reach the HTTP server: by Host, by Origin and by token."""

import ipaddress
import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from troth.server.storage import tokens
from troth.server.storage.store import Store

MCP_PATHS = ("/mcp", "/mcp/")
_PUBLIC_PATHS = ("/health", "/openapi.json")
_AUTHORITY = re.compile(r"(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::(?P<port>[0-9]+))?")


def split_authority(authority: str) -> tuple[str, str]:
    """The host and port of `host:port`, both empty if it is anything else."""
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found["v6"] or found["name"], found["port"] or "") if found else ("", "")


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


class Access:
    """ASGI middleware. It covers every route, where the SDK's own check would cover /mcp alone."""

    def __init__(self, app: ASGIApp, exposure: Exposure, store: Store) -> None:
        self._app, self._exposure, self._store = app, exposure, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = await self._refusal(scope) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

    async def _refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        authority = ",".join(headers.getlist("host"))
        if not self._exposure.allows_host(authority):
            return refusal(421, "unknown-host", "This Host is not served. Start the server with --allow-host HOST.")
        if not all(self._exposure.allows_origin(origin, authority) for origin in headers.getlist("origin")):
            return refusal(403, "forbidden", "Requests from another Origin are not served.")
        if path in _PUBLIC_PATHS:
            return None
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            if await self._store.read(lambda db: tokens.find(db, secret.strip())):
                return None
            return refusal(401, "unauthorized", "This token is unknown or revoked. `troth token add` makes one.")
        if self._exposure.is_local or (self._exposure.open_mcp and path in MCP_PATHS):
            return None
        return refusal(401, "unauthorized", "Send Authorization: Bearer TOKEN. `troth token add` makes one.")
