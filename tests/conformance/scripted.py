"""Little MCP servers on loopback, whose every byte a test chooses, and the suite's client for them."""

import asyncio
import contextlib
import json
from dataclasses import dataclass, field

import h11

from tests.support.processes import PATIENCE
from troth.conformance import Target
from troth.conformance.client.deployment_client import DeploymentClient

DONE = {"content": [{"type": "text", "text": "done"}]}
TOOL = {"name": "work", "inputSchema": {"type": "object"}}


def event(message, **fields):
    lines = [f"{name}: {value}\n" for name, value in fields.items()]
    return f"{''.join(lines)}data: {message if isinstance(message, str) else json.dumps(message)}\n\n".encode()


@dataclass
class Request:
    verb: str
    path: str
    headers: dict
    message: dict
    connection: asyncio.StreamWriter

    @property
    def method(self):
        return self.message.get("method")

    @property
    def params(self):
        return self.message["params"]

    def result(self, result):
        return {"jsonrpc": "2.0", "id": self.message["id"], "result": result}

    def error(self, code, message="No.", **more):
        return {"jsonrpc": "2.0", "id": self.message["id"], "error": {"code": code, "message": message, **more}}

    def answer(self, body=b"", status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._head(status, {"content_type": "application/json", "content_length": len(body)} | headers)
        self.connection.write(body)

    def start_stream(self, **headers):
        self._head(200, {"content_type": "text/event-stream", "transfer_encoding": "chunked"} | headers)

    def send(self, chunk):
        self.connection.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def end_stream(self):
        self.send(b"")

    def stream(self, *chunks, **headers):
        self.start_stream(**headers)
        for chunk in chunks:
            self.send(chunk)
        self.end_stream()

    def _head(self, status, headers):
        lines = [f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items()]
        self.connection.write(f"HTTP/1.1 {status} \r\n{''.join(lines)}\r\n".encode())


@dataclass
class Server:
    """A plain server over streamable HTTP. A test overrides `serve`, or the method named for a request."""

    stateless: bool = False
    timeout: float = PATIENCE
    tools: list = field(default_factory=lambda: [TOOL])
    capabilities: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    answers: asyncio.Queue = field(default_factory=asyncio.Queue)
    """The client's responses to the server's own requests."""

    async def serve(self, request):
        if request.verb != "POST":
            await self.get(request)
        elif request.method and "id" in request.message:
            await getattr(self, request.method.replace("/", "_"))(request)
        else:
            if not request.method:
                self.answers.put_nowait(request)
            request.answer(status=202)

    async def get(self, request):
        request.answer(status=405)

    def reply(self, request, message, **headers):
        request.answer(message, **headers)

    async def server_discover(self, request):
        supported = request.result({"supportedVersions": ["2026-07-28"]})
        self.reply(request, supported if self.stateless else request.error(-32601))

    async def initialize(self, request):
        agreed = request.result({"protocolVersion": "2025-11-25", "capabilities": self.capabilities})
        if self.stateless:
            self.reply(request, request.error(-32601))
        else:
            self.reply(request, agreed, mcp_session_id=f"s{len(self.got('initialize'))}")

    async def tools_list(self, request):
        self.reply(request, request.result({"tools": self.tools}))

    async def tools_call(self, request):
        self.reply(request, request.result(DONE))

    def got(self, method):
        return [each for each in self.requests if each.method == method]

    def reach(self, use):
        """Start, connect the suite's client, and give what `use` makes of the replica."""

        async def run():
            async with await asyncio.start_server(self._converse, "127.0.0.1", 0) as listener:
                url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/mcp"
                return await reached(Target(url=url, timeout=self.timeout), use)

        return asyncio.run(run())

    def call(self, arguments=None, lane=0):
        return self.reach(lambda replica: call(replica, arguments, lane))

    def listed(self):
        return self.reach(lambda replica: asyncio.sleep(0, list(replica.tools)))

    async def _converse(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError, asyncio.CancelledError):
            while request := await _next_request(reader, writer):
                self.requests.append(request)
                await self.serve(request)


async def _next_request(reader, writer):
    parser, body = h11.Connection(h11.SERVER), b""
    while not isinstance(part := parser.next_event(), h11.EndOfMessage):
        if part is h11.NEED_DATA:
            if not (data := await reader.read(2**16)):
                return None
            parser.receive_data(data)
        elif isinstance(part, h11.Request):
            head = part
        else:
            body += part.data
    headers = {name.decode(): value.decode() for name, value in head.headers}
    return Request(head.method.decode(), head.target.decode(), headers, json.loads(body or b"{}"), writer)


async def reached(target, use):
    async with asyncio.timeout(PATIENCE), DeploymentClient(target) as client:
        return await use(client.replicas[0])


async def call(replica, arguments=None, lane=0, tool="work"):
    return await (await replica.session(lane)).call(tool, arguments or {})
