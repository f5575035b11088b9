"""One MCP connection, in whichever protocol era the server speaks."""

import asyncio
import contextlib
import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from troth.conformance.client.continuation import ContinuedCall
from troth.conformance.client.http import SessionExpired
from troth.conformance.client.http_sse import HttpSseTransport
from troth.conformance.client.messages import (
    VERSION_HEADER,
    Message,
    Spelling,
    Transport,
    encode,
    failure_in,
    object_at,
)
from troth.conformance.client.messages import result_of as result_of
from troth.conformance.client.mirroring import mirrored
from troth.conformance.client.pool import Refused
from troth.conformance.client.server_requests import undecided
from troth.conformance.client.target import NoAccess, NoReply, Target, TimedOut, Unreachable
from troth.contract.documents.values import Json, JsonObject, compact

_STATELESS_VERSION = "2026-07-28"
_HANDSHAKE_VERSION = "2025-11-25"
_CLIENT = {"name": "troth", "version": "1"}
_MOST_TOOL_PAGES = 1000
_PROBE_SHARE_OF_TIMEOUT = 1 / 3


class ToolsNotListed(Unreachable):
    """The server answers `tools/list`, but not with its tools."""


class OneSessionOnly(Unreachable):
    """The server refuses a session while it has another."""


@dataclass
class _Known:
    """What the sessions with one server have found out about it."""

    tools: dict[str, JsonObject] = field(default_factory=dict)
    capabilities_for: dict[str, JsonObject] = field(default_factory=lambda: defaultdict(dict))
    """Those that a tool has demanded of its client."""
    takes_handshake: bool = False
    takes_tasks: bool = False
    """Whether a call may ask to run as a task, as under 2025-11-25."""


class Session:
    def __init__(self, transport: Transport, target: Target, beside: "Session | None" = None) -> None:
        """`beside` is an open session with the same server, whose list of tools this one shares."""
        self._transport = self._given_transport = transport
        self._target, self._is_first = target, beside is None
        self._known: _Known = beside._known if beside else _Known()
        self._ids = itertools.count(1)
        self._opening = asyncio.Lock()
        self._openings = self._expired_openings = 0
        self.version: str | None = None

    async def open(self) -> None:
        """Agree on a protocol version, unless that is done and still holds."""
        async with self._opening:
            if self._openings == self._expired_openings:
                await self._leave_http_sse()
                await self._negotiate()
                self._openings += 1

    async def prepare(self) -> None:
        await self._transport.prepare()

    async def close(self) -> None:
        await self._leave_http_sse()
        await self._transport.close()

    async def tools(self) -> dict[str, JsonObject]:
        """What `tools/list` gives, by name."""
        listed: dict[str, JsonObject] = {}
        cursors: list[Json] = [None]
        while len(cursors) <= _MOST_TOOL_PAGES:
            response = await self._request("tools/list", {} if cursors[-1] is None else {"cursor": cursors[-1]})
            result = result_of(response)
            if isinstance(tools := result.get("tools"), list):
                listed |= {str(each.get("name")): each for each in tools if isinstance(each, dict)}
            # An empty cursor is a cursor, but some servers end their list with one, and then refuse it.
            elif "result" not in response and cursors[-1] != "":
                failure = failure_in(response, self._target)
                raise ToolsNotListed(f"{self._target.label} answered tools/list with {failure}.")
            if result.get("nextCursor") in cursors:
                self._known.tools = listed
                return listed
            cursors.append(result["nextCursor"])
        raise ToolsNotListed(f"{self._target.label} lists its tools on more than {_MOST_TOOL_PAGES} pages.")

    async def lists_tools(self) -> bool:
        with contextlib.suppress(ToolsNotListed):
            return bool(await self.tools())
        return False

    async def call(self, tool: str, arguments: JsonObject | None, spelling: Spelling = compact) -> JsonObject:
        """The final response, or else `undecided` with a reason and a `remedy`.

        None leaves `arguments` out of the request altogether.
        """
        request = partial(self._request, spelling=spelling, tool=tool)
        params, capabilities = self._call_params(tool, arguments), self._known.capabilities_for[tool]
        response = await ContinuedCall(request, params, capabilities, self._target.timeout).response()
        if response.get("status") == 431:
            reason = "the server refused the call's headers as too large, and they repeat some arguments"
            return undecided(reason, "give the arguments that are marked x-mcp-header a lower maxLength")
        return response

    async def abandon(self, tool: str, arguments: JsonObject) -> None:
        await self.open()
        await self._transport.abandon(self._message("tools/call", self._call_params(tool, arguments), tool=tool))

    def _call_params(self, tool: str, arguments: JsonObject | None) -> JsonObject:
        params: JsonObject = {"name": tool} if arguments is None else {"name": tool, "arguments": arguments}
        needs_task = object_at(self._known.tools, tool, "execution").get("taskSupport") == "required"
        return params | {"task": {}} if needs_task and self._known.takes_tasks else params

    async def _request(
        self, method: str, params: JsonObject, spelling: Spelling = compact, tool: str = ""
    ) -> JsonObject:
        await self.open()
        opening = self._openings
        try:
            return await self._transport.request(self._message(method, params, spelling, tool))
        except SessionExpired:
            # Calls that overlap all find this out, and share one new session.
            self._expired_openings = max(self._expired_openings, opening)
            await self.open()
            return await self._transport.request(self._message(method, params, spelling, tool))

    def _message(self, method: str, params: JsonObject, spelling: Spelling = compact, tool: str = "") -> Message:
        request_id = next(self._ids)
        headers = {VERSION_HEADER: self.version} if self.version else {}
        # As with real clients, `_meta` differs between a call and its resend.
        meta: JsonObject = {"progressToken": request_id} if method == "tools/call" else {}
        if self.version == _STATELESS_VERSION:
            headers |= mirrored(method, params, object_at(self._known.tools, tool, "inputSchema"))
            meta |= {
                "io.modelcontextprotocol/protocolVersion": _STATELESS_VERSION,
                "io.modelcontextprotocol/clientInfo": _CLIENT,
                "io.modelcontextprotocol/clientCapabilities": self._known.capabilities_for.get(tool, {}),
            }
        if method.startswith("notifications/"):
            return Message(None, encode({"method": method}), headers)
        params = params | {"_meta": meta} if meta else params
        return Message(request_id, encode({"id": request_id, "method": method, "params": params}, spelling), headers)

    async def _negotiate(self) -> None:
        # Over stdio an older server may never answer a method that it does not know, so the handshake goes first.
        is_probed = self._target.url is not None and not self._known.takes_handshake and await self._probe()
        if is_probed and self.version:
            return
        refusal = await self._initialize()
        if not self.version and refusal.get("status") in (400, 404, 405) and await self._enter_http_sse():
            refusal = await self._initialize()
        if not self.version and not is_probed:
            await self._discover()
        if not self.version:
            raise self._explain(refusal)

    async def _probe(self) -> bool:
        """Try `server/discover`, and tell whether it was answered. A gateway may stop a method that is new to it."""
        try:
            async with asyncio.timeout(self._target.timeout * _PROBE_SHARE_OF_TIMEOUT):
                await self._discover()
        except Refused:
            raise
        except (NoReply, NoAccess, TimedOut, TimeoutError):
            return False
        return True

    async def _discover(self) -> None:
        self.version = _STATELESS_VERSION
        response = await self._transport.request(self._message("server/discover", {}))
        supported = result_of(response).get("supportedVersions")
        if not isinstance(supported, list) or _STATELESS_VERSION not in supported:
            self.version = None

    async def _initialize(self) -> JsonObject:
        self.version = None
        params = {"protocolVersion": _HANDSHAKE_VERSION, "capabilities": {}, "clientInfo": _CLIENT}
        response = await self._transport.request(self._message("initialize", params))
        version = result_of(response).get("protocolVersion")
        if isinstance(version, str) and version.isascii() and version.isprintable():
            self.version, self._known.takes_handshake = version, True
            runs_as_task = object_at(response, "result", "capabilities", "tasks", "requests", "tools")
            self._known.takes_tasks = "call" in runs_as_task
            await self._transport.request(self._message("notifications/initialized", {}))
        return response

    async def _enter_http_sse(self) -> bool:
        self._transport = transport = HttpSseTransport(self._target)
        if not (is_offered := await transport.is_offered(within=self._target.timeout * _PROBE_SHARE_OF_TIMEOUT)):
            await self._leave_http_sse()
        return is_offered

    async def _leave_http_sse(self) -> None:
        transport, self._transport = self._transport, self._given_transport
        if transport is not self._given_transport:
            await transport.close()

    def _explain(self, refusal: JsonObject) -> Unreachable:
        """Why there is no session, from the response to `initialize`."""
        label, status, failure = self._target.label, refusal.get("status", 200), failure_in(refusal, self._target)
        if status in (404, 405):
            return Unreachable(f"{label} answered HTTP {status}. Check the path: MCP is often at /mcp.")
        if "already initialized" in failure.lower() or (not self._is_first and status < 500):
            advice = "The checks need several: have it serve each session apart, or keep none."
            return OneSessionOnly(f"{label} allows only one session, and answered another with {failure}. {advice}")
        how = f"accepted neither server/discover nor initialize ({failure})"
        return Unreachable(f"{label} {how}. Is it an MCP endpoint?")
