"""MCP on stdio with no SDK, so that a test server starts in a moment."""

import json
import sys

TEXT, NUMBER, FLAG = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


class RefusalError(Exception):
    """It is answered as a result with isError."""


class Server:
    def __init__(self):
        self.tools, self.handlers = {}, {}

    def tool(self, name, description="", /, required=None, optional=None, **hints):
        """A handler returns a text, or a value that is sent as JSON."""

        def register(handler):
            properties = (required or {}) | (optional or {})
            schema = {"type": "object", "properties": properties, "required": list(required or {})}
            self.tools[name] = {"name": name, "description": description, "inputSchema": schema, "annotations": hints}
            self.handlers[name] = handler
            return handler

        return register

    def run(self):
        for line in sys.stdin:
            if "id" in (request := json.loads(line)):
                print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": self._result(request)}), flush=True)

    def _result(self, request):
        if request["method"] == "initialize":
            info = {"name": "test", "version": "1"}
            return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
        if request["method"] != "tools/call":
            return {"tools": list(self.tools.values())}
        try:
            found = self.handlers[request["params"]["name"]](**request["params"].get("arguments", {}))
        except (RefusalError, OSError, TypeError, ValueError) as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}
        return {"content": [{"type": "text", "text": found if isinstance(found, str) else json.dumps(found)}]}
