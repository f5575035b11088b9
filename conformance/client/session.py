"""One MCP connection, in whichever protocol era the server speaks."""

import itertools

from troth.conformance.client.http import SessionExpired
from troth.conformance.client.messages import Message, Spelling, Transport, encode
from troth.conformance.client.target import Target, Unreachable
from troth.contract.documents.values import JsonObject, compact

_STATELESS_VERSION = "2026-07-28"
_HANDSHAKE_VERSION = "2025-11-25"
_CLIENT = {"name": "troth", "version": "1"}
_ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": _STATELESS_VERSION,
    "io.modelcontextprotocol/clientInfo": _CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_MOST_TOOL_PAGES = 100


def result_of(response: JsonObject) -> JsonObject:
    result = response.get("result")
    return result if isinstance(result, dict) else {}


class Session:
    def __init__(self, transport: Transport, target: Target) -> None:
        self._transport, self._target = transport, target
        self._ids = itertools.count(1)
        self.version: str | None = None

    async def open(self) -> None:
        # Over stdio an older server may never answer a method that it does not know, so the handshake goes first.
        for attempt in (self._discover, self._initialize) if self._target.url else (self._initialize, self._discover):
            response = await attempt()
            if self.version:
                return
        status = response.get("status", 200)
        if status in (404, 405):
            raise Unreachable(f"{self._target.label} answered HTTP {status}. Check the path: MCP is often at /mcp.")
        how = f"answered HTTP {status}" if status != 200 else "accepted neither initialize nor server/discover"
        raise Unreachable(f"{self._target.label} {how}. Is it an MCP endpoint?")

    async def prepare(self) -> None:
        await self._transport.prepare()

    async def close(self) -> None:
        await self._transport.close()

    async def tools(self) -> dict[str, JsonObject]:
        """What `tools/list` gives, by name."""
        listed: dict[str, JsonObject] = {}
        params: JsonObject = {}
        for _ in range(_MOST_TOOL_PAGES):
            result = result_of(await self._request("tools/list", params))
            if isinstance(tools := result.get("tools"), list):
                listed |= {str(each.get("name")): each for each in tools if isinstance(each, dict)}
            if not result.get("nextCursor"):
                break
            params = {"cursor": result["nextCursor"]}
        return listed

    async def call(self, tool: str, arguments: JsonObject | None, spelling: Spelling = compact) -> JsonObject:
        """None leaves `arguments` out of the request altogether."""
        params = {"name": tool} if arguments is None else {"name": tool, "arguments": arguments}
        return await self._request("tools/call", params, spelling)

    async def abandon(self, tool: str, arguments: JsonObject) -> None:
        await self._transport.abandon(self._message("tools/call", {"name": tool, "arguments": arguments}))

    async def _request(self, method: str, params: JsonObject, spelling: Spelling = compact) -> JsonObject:
        try:
            return await self._transport.request(self._message(method, params, spelling))
        except SessionExpired:
            await self.open()
            return await self._transport.request(self._message(method, params, spelling))

    def _message(self, method: str, params: JsonObject, spelling: Spelling = compact) -> Message:
        request_id = next(self._ids)
        headers = {"MCP-Protocol-Version": self.version} if self.version else {}
        # As with real clients, `_meta` differs between a call and its resend.
        meta: JsonObject = {"progressToken": request_id} if method == "tools/call" else {}
        if self.version == _STATELESS_VERSION:
            headers |= {"Mcp-Method": method} | ({"Mcp-Name": params["name"]} if "name" in params else {})
            meta |= _ENVELOPE
        if method.startswith("notifications/"):
            return Message(None, encode({"method": method}), headers)
        params = params | {"_meta": meta} if meta else params
        return Message(request_id, encode({"id": request_id, "method": method, "params": params}, spelling), headers)

    async def _discover(self) -> JsonObject:
        self.version = _STATELESS_VERSION
        response = await self._transport.request(self._message("server/discover", {}))
        supported = result_of(response).get("supportedVersions")
        if not isinstance(supported, list) or _STATELESS_VERSION not in supported:
            self.version = None
        return response

    async def _initialize(self) -> JsonObject:
        self.version = None
        params = {"protocolVersion": _HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": _CLIENT}
        response = await self._transport.request(self._message("initialize", params))
        version = result_of(response).get("protocolVersion")
        if isinstance(version, str) and version.isascii() and version.isprintable():
            self.version = version
            await self._transport.request(self._message("notifications/initialized", {}))
        return response
