"""uvicorn's HTTP protocol, with a few additions."""

import asyncio
import math
from typing import Any

from starlette.types import Scope
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

REQUEST_SECONDS = 20
"""For a request's head. Its body has as long, and earns time back as it comes."""
# A call is lost if it is sent while its connection is being closed. So leave the closing to clients and balancers.
IDLE_SECONDS = 120

_BODY_BYTES_A_SECOND = 4096
_LARGEST_HEAD_BYTES = 2**16
_TRANSPORT = "troth.transport"


class Protocol(HttpToolsProtocol):
    """It knows how long it will wait for its client, and a request can see its connection."""

    _next_bytes_due = _reading_due = math.inf
    _is_receiving = False
    _head_bytes: int | None = None

    @property
    def due(self) -> float:
        """When the client has taken too long, by the event loop's clock. Never, while it is the server's turn."""
        return min(self._next_bytes_due, self._reading_due)

    @property
    def waiting_since(self) -> float:
        return min(
            self._next_bytes_due - (IDLE_SECONDS if self.is_idle else REQUEST_SECONDS), self._reading_due - IDLE_SECONDS
        )

    @property
    def is_idle(self) -> bool:
        """Between two requests."""
        return self.cycle is not None and self.cycle.response_complete and not self._is_receiving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = _Joining(transport, self.loop)  # type: ignore[assignment]
        self._expect_bytes_within(REQUEST_SECONDS)

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _LARGEST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over {_LARGEST_HEAD_BYTES} bytes.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self.scope[_TRANSPORT] = self.transport  # type: ignore[literal-required]
        self._is_receiving, self._head_bytes = True, 0
        self._expect_bytes_within(REQUEST_SECONDS)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._head_bytes = None
        self._expect_bytes_within(REQUEST_SECONDS)

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        earned = self._next_bytes_due + len(body) / _BODY_BYTES_A_SECOND
        self._next_bytes_due = min(earned, self.loop.time() + REQUEST_SECONDS)

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._is_receiving = False
        self._expect_bytes_within(IDLE_SECONDS if self.is_idle else math.inf)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.is_idle:
            self._expect_bytes_within(IDLE_SECONDS)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._reading_due = self.loop.time() + IDLE_SECONDS

    def resume_writing(self) -> None:
        super().resume_writing()
        self._reading_due = math.inf

    def excuse_pause(self) -> None:
        """The time in which the server itself does not read is not held against the client."""
        if self._is_receiving and self.flow.read_paused:
            self._expect_bytes_within(REQUEST_SECONDS)

    def _expect_bytes_within(self, seconds: float) -> None:
        self._next_bytes_due = self.loop.time() + seconds


def transport_of(scope: Scope) -> asyncio.Transport:
    transport: asyncio.Transport = scope[_TRANSPORT]
    return transport


class _Joining:
    """A transport that holds a head back until the next write, or else until the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop, self._head = transport, loop, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._head or not data.startswith(b"HTTP/1.1 200 "):
            self._transport.write(self._head + data)
            self._head = b""
        else:
            self._head = data
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")
