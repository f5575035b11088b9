"""The limits on a request, which are applied before it is parsed."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import msgspec
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from troth.contract.documents.values import JsonObject
from troth.contract.format.manifest import Contract, Tool
from troth.server.codec import encoded
from troth.server.failures import Refusal

T = TypeVar("T")

LARGE_BYTES = 2**16
MAX_BODY_BYTES = 4 * 2**20
MAX_VALUES = 100_000
"""Each value costs far more to parse and check than its bytes suggest: `[],` takes three."""
SURELY_FEW_BYTES = 2 * MAX_VALUES

IS_LARGE = "troth.large"
"""Its key in the scope of a request."""
TOO_MANY_VALUES = f"holds more than {MAX_VALUES:,} JSON values; send less per call"

# No caller ever sees it, so none can send it.
_LEFT_OUT = secrets.token_hex(16)
_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class TooLarge(Exception):
    """A request is over a limit."""


async def bounded_body(receive: Receive) -> bytes:
    chunks, size, has_more = [], 0, True
    while has_more:
        if (message := await receive())["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(chunk := message.get("body", b""))
        size, has_more = size + len(chunk), message.get("more_body", False)
        if size > MAX_BODY_BYTES:
            raise TooLarge(f"the body is over {MAX_BODY_BYTES} bytes; send less per call")
    return b"".join(chunks)


def is_json(headers: Mapping[str, str]) -> bool:
    return headers.get("content-type", "").partition(";")[0].strip().lower() == "application/json"


def has_too_many_values(text: bytes) -> bool:
    if len(text) < SURELY_FEW_BYTES:
        return False
    # The start is usually enough to tell. Where it is cut, an empty array may look like one with a value.
    start = text[: 3 * SURELY_FEW_BYTES]
    return (len(start) < len(text) and _count_values(start) > MAX_VALUES + 1) or _count_values(text) > MAX_VALUES


def _count_values(text: bytes) -> int:
    """Every value but the first follows a comma, or is the first in an array or an object."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    # A value has at most two strings: itself and its name.
    if (quotes := text.count(b'"')) > 4 * MAX_VALUES + 8:
        return quotes // 4
    bare = b"0".join(text.split(b'"')[::2]).translate(None, b" \t\r\n")
    return 1 + sum(map(bare.count, b",[{")) - bare.count(b"[]") - bare.count(b"{}")


async def in_proportion(work: Callable[[bytes], T], body: bytes) -> T:
    """Work on a large body runs on a thread, so that other callers are served meanwhile."""
    return await asyncio.to_thread(work, body) if len(body) > LARGE_BYTES else work(body)


def screened(message: bytes) -> bytes:
    """A JSON-RPC message, without its arguments if they are too many, so that its tool can refuse it in its own way.

    Raises TooLarge if the excess is elsewhere.
    """
    if not has_too_many_values(message):
        return message
    with suppress(msgspec.DecodeError, KeyError, RecursionError, UnicodeError):
        envelope = _members(message)
        params = _members(envelope["params"])
        rest = encoded({**envelope, "params": {**params, "arguments": {_LEFT_OUT: True}}})
        if not has_too_many_values(rest):
            # The envelope's own few values may be what took it past the limit.
            is_theirs = has_too_many_values(bytes(params["arguments"]))
            return rest if is_theirs else encoded({**envelope, "params": params})
    raise TooLarge(f"the message {TOO_MANY_VALUES}")


def were_left_out(arguments: JsonObject) -> bool:
    return _LEFT_OUT in arguments


def too_large(contract: Contract, tool: Tool, problem: str) -> Refusal:
    return Refusal(tool.max_bytes.error if tool.max_bytes else contract.errors.invalid, f"$: {problem} [maxBytes]")
