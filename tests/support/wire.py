"""Clients that send exactly the bytes they are given, which an SDK would not."""

import json
import queue
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx2

from tests.support.activities import PUBLISH, READ, request
from tests.support.forks import Process
from tests.support.processes import FORKED_TROTH, PATIENCE, stop

LEGACY, MODERN = "2025-06-18", "2026-07-28"
JSON_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}


def http(url="", **settings):
    # Loading the trust store costs more than most tests, and no server here speaks TLS.
    return httpx2.Client(base_url=url, timeout=PATIENCE, verify=False, **settings)


def encoded(value):
    return value if isinstance(value, bytes) else json.dumps(value).encode()


def tool_call(tool, arguments, era=LEGACY, number=1):
    """A tools/call request. `arguments` may be bytes that are not JSON, or None for none at all."""
    params = {"name": tool}
    if era == MODERN:
        meta = {"protocolVersion": MODERN, "clientCapabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        params["_meta"] = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
    text = encoded({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})
    return text if arguments is None else text[:-2] + b', "arguments": ' + encoded(arguments) + b"}}"


def tool_list(era=LEGACY, number=1):
    message = json.loads(tool_call("", None, era, number)) | {"method": "tools/list"}
    del message["params"]["name"]
    return encoded(message)


def _names(answer):
    return {tool["name"] for tool in answer["result"]["tools"]}


class Caller:
    """`call` gives the contract's result or refusal."""

    def read(self, **arguments):
        return self.call(READ, arguments)

    def request(self, *activities, key=None):
        return request(*activities, revision=self.read(activityIds=[])["revision"], key=key)

    def publish(self, *activities):
        return self.call(PUBLISH, self.request(*activities))

    def pages(self, **arguments):
        found = [self.read(**arguments)]
        while found[-1]["nextCursor"]:
            assert len(found) < 1000, "The read does not end."
            found.append(self.read(**arguments, cursor=found[-1]["nextCursor"]))
        return found

    def stored(self, *ids):
        pages = self.pages(activityIds=ids) if ids else self.pages(limit=100)
        return [each["proposal"] for page in pages for each in page["activities"]]


class Api(Caller):
    def __init__(self, client):
        self.client = client

    def post(self, tool, arguments):
        body = b"" if arguments is None else encoded(arguments)
        return self.client.post(f"/api/actions/{tool}", content=body, headers=JSON_HEADERS)

    def call(self, tool, arguments):
        return self.post(tool, arguments).json()


class _Mcp(Caller):
    def call(self, tool, arguments):
        if "errorCode" in str((answer := self.answer(tool, arguments)).get("error")):
            return answer["error"]
        result = answer["result"]
        body = json.loads(result["content"][0]["text"])
        assert body == result["structuredContent"]
        assert result["isError"] is not body.get("ok", True)
        return body


class McpHttp(_Mcp):
    def __init__(self, client, era=LEGACY, path="/mcp"):
        self.client, self._era, self._path = client, era, path

    def post(self, tool, arguments):
        headers = JSON_HEADERS | {"MCP-Protocol-Version": self._era, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        return self.client.post(self._path, content=tool_call(tool, arguments, self._era), headers=headers)

    def answer(self, tool, arguments):
        return self.post(tool, arguments).json()

    def listed(self):
        headers = JSON_HEADERS | {"MCP-Protocol-Version": self._era, "Mcp-Method": "tools/list"}
        return _names(self.client.post(self._path, content=tool_list(self._era), headers=headers).json())


class McpStdio(_Mcp):
    def __init__(self, process, log_file):
        self.process, self._log_file = process, log_file
        self._lines, self._numbers = queue.Queue(), count(1)
        threading.Thread(target=self._collect, daemon=True).start()

    def _collect(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    @property
    def log(self):
        return self._log_file.read_text(encoding="utf-8", errors="replace")

    def send(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        line = self._lines.get(timeout=PATIENCE)
        assert line, f"The server exited:\n{self.log}"
        return json.loads(line)

    def answer(self, tool, arguments):
        self.send(tool_call(tool, arguments, MODERN, next(self._numbers)))
        return self.receive()

    def listed(self):
        self.send(tool_list(MODERN, next(self._numbers)))
        return _names(self.receive())


@contextmanager
def serving_stdio(db, *flags, command=FORKED_TROTH):
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("wb") as log:
        arguments = [*command, "serve", "--stdio", "--db", db, *flags]
        process = Process(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        try:
            yield McpStdio(process, Path(log.name))
        finally:
            stop(process)
            with suppress(BrokenPipeError):
                process.stdin.close()
