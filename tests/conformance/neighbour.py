"""Someone else who uses the server while it is checked."""

import itertools
import json
import random
import threading
import uuid
from contextlib import contextmanager

import httpx2

SECRET = "zebra-private"


class Neighbour:
    def __init__(self, url):
        self._client = httpx2.Client(headers={"Accept": "application/json, text/event-stream"}, timeout=60)
        self._url, self._ids = url, itertools.count()
        self.stored = {}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "other", "version": "1"}}
        if session := self._post("initialize", hello).headers.get("mcp-session-id"):
            self._client.headers["Mcp-Session-Id"] = session
        self._client.post(url, json={"jsonrpc": "2.0", "method": "notifications/initialized"})

    def _post(self, method, params):
        return self._client.post(self._url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def call(self, tool, **arguments):
        result = self._post("tools/call", {"name": tool, "arguments": arguments}).json()["result"]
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
