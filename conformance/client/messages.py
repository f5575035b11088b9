"""JSON-RPC messages as bytes."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from troth.conformance.client.target import Target
from troth.contract.documents.values import Json, JsonObject, compact, normalized

Spelling = Callable[[Json], str]
VERSION_HEADER = "MCP-Protocol-Version"
_LONGEST_QUOTE = 200


@dataclass(frozen=True)
class Message:
    id: int | None
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


class Transport(Protocol):
    async def prepare(self) -> None:
        """See that a request which is sent straight away need not connect first."""

    async def request(self, message: Message) -> JsonObject:
        """Send a message and return its response, or {} for a notification."""

    async def abandon(self, message: Message) -> None:
        """Send a request, and go away before its response."""

    async def close(self) -> None: ...


def encode(message: JsonObject, spelling: Spelling = compact) -> bytes:
    # A lone surrogate has no UTF-8, and Python's escape for it happens to be JSON's.
    return spelling({"jsonrpc": "2.0", **message}).encode(errors="backslashreplace")


def decode(text: str | bytes) -> Json:
    """The JSON value, or None for anything else."""
    try:
        return normalized(json.loads(text))
    except (ValueError, RecursionError):
        return None


def cancellation_of(request: Message) -> bytes:
    return encode({"method": "notifications/cancelled", "params": {"requestId": request.id}})


def unbatched(payload: Json) -> list[JsonObject]:
    """The messages of a batch, or the one message."""
    return [each for each in (payload if isinstance(payload, list) else [payload]) if isinstance(each, dict)]


def object_at(value: Json, *names: str) -> JsonObject:
    """The object that the names lead to, or an empty one."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def result_of(response: JsonObject) -> JsonObject:
    return object_at(response, "result")


def failure_in(response: JsonObject, target: Target) -> str:
    """What came in place of a result, in one line and without the target's secrets."""
    status = response.get("status", 200)
    words = [f"HTTP {status}"] if status != 200 else []
    if error := object_at(response, "error"):
        words.append(target.without_secrets(f"error {error.get('code')}: {error.get('message')}"))
    return " ".join(", ".join(words).split())[:_LONGEST_QUOTE].rstrip(".") or "no usable result"


def is_response(message: Json) -> bool:
    return isinstance(message, dict) and "method" not in message and ("result" in message or "error" in message)
