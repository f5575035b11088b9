"""Someone else who uses the server while it is checked."""

import itertools
import json
import random
import threading
import uuid
from contextlib import contextmanager

import httpx2

SECRET = "zebra-private"
_MCP, _STATELESS = "io.modelcontextprotocol", "2026-07-28"


def _message_in(response):
    """Of an event stream, the last one."""
    is_stream = "event-stream" in response.headers.get("content-type", "")
    return json.loads(response.text.rpartition("\ndata:")[2] if is_stream else response.text)


class Neighbour:
    def __init__(self, url):
        self._client = httpx2.Client(headers={"Accept": "application/json, text/event-stream"}, timeout=60)
        self._url, self._ids = url, itertools.count()
        self.stored = {}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "other", "version": "1"}}
        greeting = self._post("initialize", hello)
        self._is_stateless = "result" not in _message_in(greeting)
        if session := greeting.headers.get("mcp-session-id"):
            self._client.headers["Mcp-Session-Id"] = session
        self._client.post(url, json={"jsonrpc": "2.0", "method": "notifications/initialized"})

    def _post(self, method, params, headers=None):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return self._client.post(self._url, json=message, headers=headers)

    def call(self, tool, **arguments):
        params, headers = {"name": tool, "arguments": arguments}, {}
        if self._is_stateless:
            params["_meta"] = {f"{_MCP}/protocolVersion": _STATELESS, f"{_MCP}/clientCapabilities": {}}
            headers = {"MCP-Protocol-Version": _STATELESS, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        result = _message_in(self._post("tools/call", params, headers))["result"]
        return json.loads(result["content"][0]["text"])

    def publish(self, count=1):
        # Some sort before the suite's ids, and some after.
        ids = [f"{'az'[n % 2]}{SECRET}{n}".replace("-", "") for n in itertools.islice(self._ids, count)]
        items = [{"kind": "task", "id": each, "title": SECRET, "nextAction": SECRET, "sources": []} for each in ids]
        revision = self.call("get_activity_context", limit=1)["revision"]
        receipt = self.call(
            "publish_activities", requestId=uuid.uuid4().hex, expectedRevision=revision, activities=items
        )
        if receipt["ok"]:
            self.stored |= dict(zip(ids, items, strict=True))

    def still_stored(self):
        found = (self.call("get_activity_context", activityIds=[each])["activities"] for each in self.stored)
        return {each["id"]: each["proposal"] for page in found for each in page}

    @contextmanager
    def writing(self, per_second):
        done, pauses = threading.Event(), random.Random(1)

        def write():
            for _ in range(5000):
                if done.wait(pauses.expovariate(per_second)):
                    return
                self.publish()

        thread = threading.Thread(target=write)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
