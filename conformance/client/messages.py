"""JSON-RPC messages as bytes."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from troth.contract.documents.values import Json, JsonObject, compact, normalized

Spelling = Callable[[Json], str]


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


def is_response(message: Json) -> bool:
    return isinstance(message, dict) and "method" not in message and ("result" in message or "error" in message)
