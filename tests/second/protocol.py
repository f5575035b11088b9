"""JSON-RPC and the MCP methods, the same on both transports."""

import json
from typing import Any, NamedTuple, NoReturn

from calls import Caller, Json
from operations import Operations
from switches import dialect, fault
from tools import INVALID_PARAMS, RpcError, Tools

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
HEADER_MISMATCH = -32020
UNSUPPORTED_VERSION = -32022

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"

_SERVER_INFO = {"name": "second", "version": "1.0.0"}
_NOT_CACHED = {"ttlMs": 0, "cacheScope": "private"}


class Reply(NamedTuple):
    body: Any  # None for a notification
    status: int = 200


def parse(data: bytes) -> Any:
    try:
        return json.loads(data.decode(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        raise RpcError(PARSE_ERROR, "Not JSON.", status=400) from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def member(value: Any, *names: str) -> Any:
    """Follow names through objects that a client sent, giving None where one is missing or of another type."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def failure(message: Any, error: RpcError) -> Reply:
    return Reply({"jsonrpc": "2.0", "id": member(message, "id"), "error": error.body}, error.status)


class Endpoint:
    def __init__(self, tools: Tools, operations: Operations) -> None:
        self.operations = operations
        self._tools = tools
        self._capabilities: Json = {"tools": {}}
        self.has_handshake = not dialect("protocol-2026-07-28")
        if self.has_handshake:
            self.version = "2025-03-26" if dialect("protocol-2025-03-26") else "2025-06-18"
            self.methods = ("initialize", "ping", "tools/list", "tools/call")
        else:
            self.version = "2026-07-28"
            self.methods = ("server/discover", "tools/list", "tools/call")
        if dialect("sse") and self.has_handshake:  # its notification is a log message
            self._capabilities["logging"] = {}
            self.methods += ("logging/setLevel",)

    def answer(self, message: Any, caller: Caller) -> Reply:
        if self.version == "2025-03-26" and isinstance(message, list) and message:
            bodies = [body for part in message if (body := self._answer_one(part, caller).body)]
            return Reply(bodies) if bodies else Reply(None, 202)
        return self._answer_one(message, caller)

    def _answer_one(self, message: Any, caller: Caller) -> Reply:
        try:
            if member(message, "jsonrpc") != "2.0":
                raise RpcError(INVALID_REQUEST, "Not a JSON-RPC message.", status=400)
            if "id" not in message or "method" not in message:
                return Reply(None, 202)
            result = self._dispatch(message["method"], message.get("params"), caller)
        except RpcError as error:
            return failure(message, error)
        if not self.has_handshake:
            result |= {"resultType": "complete", "_meta": {"io.modelcontextprotocol/serverInfo": _SERVER_INFO}}
        return Reply({"jsonrpc": "2.0", "id": message["id"], "result": result})

    def _dispatch(self, method: Any, params: Any, caller: Caller) -> Json:
        if not self.has_handshake:
            self._check_envelope(method, params)
        if method not in self.methods:
            raise RpcError(METHOD_NOT_FOUND, "Method not found.", status=200 if self.has_handshake else 404)
        match method:
            case "initialize":
                return {"protocolVersion": self.version, "capabilities": self._capabilities, "serverInfo": _SERVER_INFO}
            case "server/discover":
                return {"supportedVersions": [self.version], "capabilities": self._capabilities, **_NOT_CACHED}
            case "tools/list":
                return {"tools": self._tools.listing(), **({} if self.has_handshake else _NOT_CACHED)}
            case "tools/call":
                name, arguments = member(params, "name"), member(params, "arguments")
                self.operations.before_call(name, arguments)
                if arguments is None and fault("arguments-required"):
                    arguments = "none"
                caller = caller._replace(meta=member(params, "_meta"))
                return self._tools.call(name, {} if arguments is None else arguments, caller)
            case _:  # ping and logging/setLevel
                return {}

    def _check_envelope(self, method: Any, params: Any) -> None:
        """With no handshake, every request names its own protocol version and the client's capabilities."""
        if method == "initialize":
            requested = member(params, "protocolVersion")
        else:
            requested = member(params, "_meta", VERSION_KEY)
            if requested is None or member(params, "_meta", _CAPABILITIES_KEY) is None:
                raise RpcError(INVALID_PARAMS, f"_meta needs {VERSION_KEY} and {_CAPABILITIES_KEY}.", status=400)
        if requested != self.version:
            versions = {"supported": [self.version], "requested": requested}
            raise RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version.", status=400, data=versions)
