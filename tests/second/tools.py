"""The tools as MCP sees them: their listing, and the form of a result or a refusal."""

import traceback
from typing import Any

import schemas
from calls import Caller, Json, Refusal, compact, now
from publishing import Publisher
from reading import Reader
from storage import Store
from switches import dialect, fault

INVALID_PARAMS = -32602

_PUBLISH = {
    "name": "publish_activities",
    "description": "Propose tasks and replies. Read first. Use a new requestId after any edit or conflict.",
    "inputSchema": schemas.PUBLISH,
    "annotations": {"destructiveHint": False, "idempotentHint": True, "openWorldHint": False},
}
_READ = {
    "name": "get_activity_context",
    "description": "Read the activities, a page at a time, and the current revision.",
    "inputSchema": schemas.READ,
    "annotations": {"readOnlyHint": True},
}
_OTHERS = [
    {"name": "archive_notes", "description": "Stands for an unrelated write.", "inputSchema": {"type": "object"}},
    {"name": "search_notes", "description": "Stands for an unrelated read.", "inputSchema": {"type": "object"}},
]


class RpcError(Exception):
    """A JSON-RPC error, with the status that carries it over HTTP."""

    def __init__(self, code: int, message: str, *, status: int = 200, data: Json | None = None) -> None:
        super().__init__(message)
        self.body = {"code": code, "message": message} | ({"data": data} if data else {})
        self.status = status


class Tools:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._publisher = Publisher(store)
        self._reader = Reader(store)
        self._others = _OTHERS if dialect("other-tools") else []

    def listing(self) -> list[Json]:
        return [*self._others, _PUBLISH] if fault("tool-not-listed") else [*self._others, _PUBLISH, _READ]

    def call(self, name: Any, arguments: Any, caller: Caller) -> Json:
        if any(name == tool["name"] for tool in self._others):
            return _result({"ok": True})
        if name not in (_PUBLISH["name"], _READ["name"]):
            raise RpcError(INVALID_PARAMS, "Unknown tool.")
        try:
            self._store.catch_up()
            if name == _PUBLISH["name"]:
                return _result(self._publisher.publish(arguments, caller))
            return _result(self._reader.read(arguments))
        except Refusal as refusal:
            return _refused(refusal)
        except Exception:
            traceback.print_exc()
            return _refused(Refusal("internal-error", "The call failed. Resend it unchanged."))


def _result(body: Json) -> Json:
    if dialect("extra-fields"):
        body = _with_extras(body) | {"serverTime": now()}
    result = {"content": [{"type": "text", "text": compact(body)}]}
    if dialect("text-only") or dialect("protocol-2025-03-26"):
        return result
    return result | {"structuredContent": body}


def _refused(refusal: Refusal) -> Json:
    if fault("invalid-input-as-rpc-error") and refusal.code == "invalid-input":
        raise RpcError(INVALID_PARAMS, refusal.message)
    error = {"code": refusal.code, "message": refusal.message}
    if fault("error-without-message"):
        del error["message"]
    result = _result({"ok": False, "error": error})
    unmarked = fault("is-error-missing") or (fault("conflict-not-marked") and refusal.code == "revision-conflict")
    return result if unmarked else result | {"isError": True}


def _with_extras(value: Any) -> Any:
    """Add a field to every object but the empty userOverrides, where any field would stand for an edit."""
    if isinstance(value, list):
        return [_with_extras(item) for item in value]
    if isinstance(value, dict) and value:
        return {name: _with_extras(field) for name, field in value.items()} | {"formatVersion": 2}
    return value
