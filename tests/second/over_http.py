"""The streamable HTTP transport: a thread per connection, and one write per response.

It reads requests itself, since http.server would double the time of a start, and the tests make hundreds.
"""

import os
import select
import socket
from contextlib import suppress
from http import HTTPStatus
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import Any

from calls import Caller, encode
from protocol import HEADER_MISMATCH, INVALID_REQUEST, VERSION_KEY, Endpoint, Reply, failure, member, parse
from switches import dialect
from tools import RpcError

HOST = "127.0.0.1"
PATH = "/mcp"
SESSION_HEADER = "Mcp-Session-Id"
DELIVERY_SECONDS = 0.01

_EVENT = b": keep-alive\r\n\r\nevent: message\r\ndata: %b\r\n\r\n"
_NOTICE = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "working"}}


def serve_http(endpoint: Endpoint, port: int) -> None:
    with _Server(endpoint, port) as server:
        print(f"http://{HOST}:{server.server_address[1]}{PATH}", flush=True)
        server.serve_forever()


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, endpoint: Endpoint, port: int) -> None:
        super().__init__((HOST, port), _Handler)
        self.endpoint = endpoint
        self.has_sessions = endpoint.has_handshake and not dialect("no-sessions")
        self.sessions: set[str] = set()


class _Headers(dict[str, str]):
    def __missing__(self, name: str) -> str | None:
        return self.get(name.lower())


class _Handler(StreamRequestHandler):
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # clients hang up on purpose
            while self._read_head():
                self._answer()
                if self.headers["Connection"] == "close":
                    return

    def _read_head(self) -> bool:
        if not (first := self.rfile.peek(1)[:1]).isalpha():
            if first:  # not HTTP, such as the start of a TLS handshake
                self._send(400)
            return False
        self.command, _, target = self._line().partition(" ")
        self.path = target.partition(" ")[0]
        fields = (line.partition(":") for line in iter(self._line, ""))
        self.headers = _Headers({name.lower(): value.strip() for name, _, value in fields})
        return True

    def _line(self) -> str:
        return self.rfile.readline().decode("latin-1").strip()

    def _answer(self) -> None:
        body = self._read_body()
        if self.path.partition("?")[0] != PATH:
            self._send(404)
        elif not self.server.endpoint.operations.authorises(self.headers["Authorization"]):
            self._send(401, {"WWW-Authenticate": "Bearer"})
        elif self.command == "POST":
            self._post(body)
        elif self.command == "DELETE" and self.server.has_sessions:
            self._end_session()
        else:
            self._send(405, {"Allow": "POST, DELETE" if self.server.has_sessions else "POST"})

    def _read_body(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0] or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        while self.rfile.readline().strip():  # trailers
            pass
        return b"".join(chunks)

    def _post(self, body: bytes) -> None:
        endpoint, message = self.server.endpoint, None
        try:
            message = parse(body)
            if endpoint.has_handshake:
                self._check_session(message)
            else:
                self._check_routing_headers(message)
        except RpcError as error:
            self._reply(failure(message, error), {})
            return
        method = member(message, "method")
        if method == "tools/call" and not endpoint.operations.admits_call():
            self._send(429, {"Retry-After": "1"})
            return
        headers = {}
        if method == "initialize" and self.server.has_sessions:
            headers[SESSION_HEADER] = os.urandom(16).hex()
            self.server.sessions.add(headers[SESSION_HEADER])
        self._reply(endpoint.answer(message, Caller(self.headers[SESSION_HEADER], self._hung_up)), headers)

    def _check_session(self, message: Any) -> None:
        """An unknown method passes, so that a client which probes for a newer protocol gets -32601."""
        endpoint, method = self.server.endpoint, member(message, "method")
        if method == "initialize" or (member(message, "id") is not None and method not in endpoint.methods):
            return
        if self.headers["MCP-Protocol-Version"] not in (None, endpoint.version):
            raise RpcError(INVALID_REQUEST, "MCP-Protocol-Version is not the one agreed.", status=400)
        session = self.headers[SESSION_HEADER]
        if self.server.has_sessions and session not in self.server.sessions:
            raise RpcError(INVALID_REQUEST, "No such session. Initialize first.", status=404 if session else 400)

    def _check_routing_headers(self, message: Any) -> None:
        """Protocol 2026-07-28 repeats parts of a request in its headers."""
        version = member(message, "params", "_meta", VERSION_KEY)
        if version is None:
            return  # the endpoint says what is missing
        expected = {"MCP-Protocol-Version": version, "Mcp-Method": member(message, "method")}
        if expected["Mcp-Method"] == "tools/call":
            expected["Mcp-Name"] = member(message, "params", "name")
        for name, value in expected.items():
            if self.headers[name] != value:
                raise RpcError(HEADER_MISMATCH, f"The {name} header does not match the body.", status=400)

    def _end_session(self) -> None:
        session = self.headers[SESSION_HEADER]
        known = session in self.server.sessions
        self.server.sessions.discard(session)
        self._send(200 if known else 404)

    def _hung_up(self) -> bool:
        """Whether the client closes the connection within the time that a reply takes to reach it."""
        readable, _, _ = select.select([self.connection], [], [], DELIVERY_SECONDS)
        try:
            return bool(readable) and not self.connection.recv(1, socket.MSG_PEEK)
        except ConnectionError:
            return True

    def _reply(self, reply: Reply, headers: dict[str, str]) -> None:
        if reply.body is None:
            self._send(reply.status, headers)
        elif dialect("sse") and reply.status == 200:
            stream = _EVENT % encode(_NOTICE) + _EVENT % encode(reply.body)
            self._send(200, headers | {"Content-Type": "text/event-stream"}, stream)
        else:
            self._send(reply.status, headers | {"Content-Type": "application/json"}, encode(reply.body))

    def _send(self, status: int, headers: dict[str, str] | None = None, body: bytes = b"") -> None:
        lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", f"Content-Length: {len(body)}"]
        lines += [f"{name}: {value}" for name, value in (headers or {}).items()]
        self.wfile.write("\r\n".join([*lines, "", ""]).encode() + body)
