"""What the servers in this folder share: argument checks, file locks and safe saves."""

import fcntl
import json
import os
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from wire import FLAG, NUMBER, TEXT, RefusalError, Server

__all__ = ["FLAG", "NUMBER", "TEXT", "TEXTS", "App", "RefusalError", "choice", "fault", "locked", "replace", "text"]

TEXTS = {"type": "array", "items": TEXT}
TYPES = {"string": str, "integer": int, "boolean": bool, "array": list, "object": dict}


def text(description):
    return TEXT | {"description": description}


def choice(*values):
    return TEXT | {"enum": list(values)}


def fault(name):
    return sys.argv[1:] == [name]


@contextmanager
def locked(path):
    """Exclude other threads and processes. The kernel frees the lock when its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def replace(path, content):
    """Save all of the content or none of it. The caller holds the lock."""
    data, draft = content.encode(), path.with_name(f".saving-{os.getpid()}")
    try:
        with draft.open("wb") as handle:
            handle.write(data)
            handle.flush()
            os.fsync(handle.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def checked(value, schema, name="arguments"):
    """Return the value as the schema wants it. Null means "not given", and "1" is taken for 1."""
    kind = schema["type"]
    if kind == "integer" and isinstance(value, str) and value.isdecimal():
        value = int(value)
    if type(value) is not TYPES[kind]:
        raise ValueError(f"{name} must be of type {kind}")
    if "enum" in schema and value not in schema["enum"]:
        raise ValueError(f"{name} must be one of: {', '.join(schema['enum'])}")
    if kind == "integer" and not schema.get("minimum", 0) <= value < 2**53:
        raise ValueError(f"{name} is out of range")
    if kind == "string":
        value.encode()  # Refuses half of a surrogate pair.
    if kind == "array":
        return [checked(item, schema["items"], name) for item in value]
    if kind == "object":
        given = {key: item for key, item in value.items() if item is not None}
        if missing := [key for key in schema.get("required", []) if key not in given]:
            raise ValueError(f"Missing required argument: {', '.join(missing)}")
        if unknown := [key for key in given if key not in schema["properties"]]:
            raise ValueError(f"Unknown argument: {', '.join(unknown)}")
        return {key: checked(item, schema["properties"][key], key) for key, item in given.items()}
    return value


class App(Server):
    """A handler returns a text, a list of text blocks, or an object that is also sent as structuredContent."""

    def __init__(self, name, workers=1):
        super().__init__()
        self.name, self.workers, self.output = name, workers, threading.Lock()

    def run(self):
        with ThreadPoolExecutor(self.workers) as pool:
            for line in sys.stdin.buffer:
                if line.strip() and "id" in (request := json.loads(line)) and "method" in request:
                    pool.submit(self._answer, request)

    def _answer(self, request):
        try:
            reply = {"result": self._result(request)}
        except NotImplementedError:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        except Exception as error:
            reply = {"error": {"code": -32603, "message": repr(error)}}
        with self.output:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)

    def _result(self, request):
        match request["method"]:
            case "initialize":
                return super()._result(request) | {"serverInfo": {"name": self.name, "version": "1.0.0"}}
            case "tools/list":
                return super()._result(request)
            case "tools/call":
                return self._call(request["params"]["name"], request["params"].get("arguments") or {})
            case "ping":
                return {}
        raise NotImplementedError

    def _call(self, name, arguments):
        try:
            if name not in self.tools:
                raise RefusalError(f"Unknown tool: {name}")
            found = self.handlers[name](**checked(arguments, self.tools[name]["inputSchema"]))
        except (RefusalError, OSError, ValueError, sqlite3.Error) as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}
        if isinstance(found, dict):
            return {"content": [{"type": "text", "text": json.dumps(found)}], "structuredContent": found}
        blocks = [found] if isinstance(found, str) else found
        return {"content": [{"type": "text", "text": block} for block in blocks]}
