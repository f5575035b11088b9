"""JSON-RPC batches, which only the protocol version 2025-03-26 has."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from mcp_types import INVALID_REQUEST, JSONRPCNotification, JSONRPCRequest, RequestId, jsonrpc_message_adapter

from troth.server.codec import encoded

VERSION = "2025-03-26"
LARGEST = 100

_array = msgspec.json.Decoder(list[msgspec.Raw]).decode
_NOT_A_MESSAGE = {"code": INVALID_REQUEST, "message": "This is no JSON-RPC message, or its id is in use."}


def messages_in(text: bytes) -> list[bytes] | None:
    """None for anything but an array of a size that is served."""
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        if text.lstrip()[:1] == b"[" and 0 < len(found := _array(text)) <= LARGEST:
            return list(map(bytes, found))
    return None


def joined(replies: list[bytes]) -> bytes:
    return b"[" + b",".join(replies) + b"]"


@dataclass
class _Batch:
    unanswered: int = 0
    replies: list[bytes] = field(default_factory=list)
    tells: list[Callable[[bool], None]] = field(default_factory=list)
    """Of the waits among them, which are told whether the line was written."""


class OpenBatches:
    """For a transport that takes messages one by one: holds a batch's replies until it has them all."""

    def __init__(self, write: Callable[[bytes, list[Callable[[bool], None]]], None]) -> None:
        self._write = write
        self._by_request: dict[RequestId, _Batch] = {}

    def __contains__(self, request_id: RequestId | None) -> bool:
        return request_id in self._by_request

    def open(self, messages: list[bytes]) -> list[bytes]:
        """Gives those that are to be served."""
        batch, valid = _Batch(), []
        for text in messages:
            message = None
            with suppress(ValueError):
                message = jsonrpc_message_adapter.validate_json(text, by_name=False)
            if isinstance(message, JSONRPCRequest) and message.id not in self:
                self._by_request[message.id] = batch
                batch.unanswered += 1
                valid.append(text)
            elif isinstance(message, JSONRPCNotification):
                valid.append(text)
            elif message is None or isinstance(message, JSONRPCRequest):
                batch.replies.append(encoded({"jsonrpc": "2.0", "id": None, "error": _NOT_A_MESSAGE}))
        self._write_if_whole(batch)
        return valid

    def answer(self, request_id: RequestId, reply: bytes | None, tells: Sequence[Callable[[bool], None]] = ()) -> None:
        """A request that was cancelled has no reply."""
        if batch := self._by_request.pop(request_id, None):
            batch.replies += [reply] if reply else []
            batch.tells += tells
            batch.unanswered -= 1
            self._write_if_whole(batch)

    def _write_if_whole(self, batch: _Batch) -> None:
        if batch.replies and not batch.unanswered:
            self._write(joined(batch.replies), batch.tells)
