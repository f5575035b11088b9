"""What every layer knows about a tool call: who made it, how it is refused, and how its JSON is spelled."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, NamedTuple

Json = dict[str, Any]


class Caller(NamedTuple):
    """Facts about the connection. Only faults depend on them."""

    session: str | None = None
    hung_up: Callable[[], bool] = lambda: False
    meta: Any = None


class Refusal(Exception):
    """One of the contract's errors. The message never repeats the input."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def encode(value: Any) -> bytes:
    """Compact UTF-8 JSON. A lone surrogate, which UTF-8 cannot hold, becomes its JSON escape."""
    return compact(value).encode(errors="backslashreplace")


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
