"""An HTTP response, whose body is read whole or as server-sent events.

httpx2 decodes events and compressed bodies. It is imported on first need, since that takes as long as many calls.
"""

from collections.abc import AsyncGenerator, AsyncIterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from troth.conformance.client.connection import Connection
from troth.conformance.client.process import MAX_REPLY_BYTES
from troth.conformance.client.target import NoReply, Unreachable

if TYPE_CHECKING:
    import httpx2

_EVENT_STREAM = "text/event-stream"
_TOO_LARGE = f"A reply is over the limit of {MAX_REPLY_BYTES // 2**20} MiB."


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    connection: Connection

    @property
    def is_event_stream(self) -> bool:
        return self.headers.get("content-type", "").lower().startswith(_EVENT_STREAM)

    async def whole(self) -> bytes:
        body = bytearray()
        async for chunk in self._chunks():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise Unreachable(_TOO_LARGE)
        return bytes(body)

    async def events(self) -> "AsyncGenerator[httpx2.ServerSentEvent]":
        import httpx2

        stream = _for_httpx2({"content-type": _EVENT_STREAM}, self._terminated_chunks())
        # An event stream is UTF-8 whatever its header says, and may start with a byte order mark.
        stream.encoding = "utf-8-sig"
        try:
            async for event in httpx2.EventSource(stream, max_event_size=MAX_REPLY_BYTES):
                yield event
        except httpx2.SSEError:
            raise Unreachable(_TOO_LARGE) from None

    def _chunks(self) -> AsyncIterator[bytes]:
        return self._decompressed() if "content-encoding" in self.headers else self.connection.body()

    async def _terminated_chunks(self) -> AsyncIterator[bytes]:
        """Some servers leave out the blank line after their last event."""
        async for chunk in self._chunks():
            yield chunk
        yield b"\n\n"

    async def _decompressed(self) -> AsyncIterator[bytes]:
        import httpx2

        compressed = _for_httpx2({"content-encoding": self.headers["content-encoding"]}, self.connection.body())
        try:
            async for chunk in compressed.aiter_bytes():
                yield chunk
        except httpx2.DecodingError:
            raise NoReply("the response is not compressed as its Content-Encoding says") from None


def _for_httpx2(headers: dict[str, str], body: AsyncIterator[bytes]) -> "httpx2.Response":
    import httpx2

    raw_headers = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
    return httpx2.Response(200, headers=raw_headers, content=body, request=httpx2.Request("GET", ""))
