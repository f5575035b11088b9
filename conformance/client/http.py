"""MCP over streamable HTTP."""

import asyncio
import contextlib
import re
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator
from email.utils import parsedate_to_datetime
from urllib.parse import urljoin, urlsplit

import h11

from troth.conformance.client.connection import Connection, basic_credentials
from troth.conformance.client.messages import Message, decode, is_response
from troth.conformance.client.process import MAX_REPLY_BYTES
from troth.conformance.client.target import NoReply, Target, TimedOut, Unreachable
from troth.contract.documents.values import JsonObject

_LONGEST_BACKOFF_SECONDS = 120
# Servers close an idle connection after as little as 2 s, and a call that crosses the closing is lost.
_REUSE_SECONDS = 1
_LINE_END = re.compile(rb"\r\n|\n|\r(?!\Z)")
_HEADERS = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json", "User-Agent": "troth"}


class Refused(NoReply):
    """No connection could be made."""


class SessionExpired(NoReply):
    pass


class HttpTransport:
    def __init__(self, target: Target) -> None:
        assert target.url
        self._target, self._url = target, urlsplit(target.url)
        self._headers = _HEADERS | basic_credentials(self._url, "Authorization") | target.http_headers
        self._session: dict[str, str] = {}
        self._idle: list[tuple[Connection, float]] = []

    async def prepare(self) -> None:
        if not self._idle:
            # A server that keeps no connection may serve one at a time, and would wait on a silent one.
            return
        # If this fails, the request that follows will say why.
        with contextlib.suppress(NoReply, Unreachable, TimeoutError):
            async with asyncio.timeout(_REUSE_SECONDS):
                self._idle.append(self._idle_within(_REUSE_SECONDS / 2) or (await self._open(), time.monotonic()))

    async def request(self, message: Message) -> JsonObject:
        waited, redirected = 0.0, False
        while True:
            async with self._sent("POST", message) as connection:
                status, headers = await connection.response()
                if status in (307, 308) and not redirected and self._follow(headers.get("location", "")):
                    redirected = True
                    continue
                if status != 429 and not (status == 503 and waited < self._target.timeout):
                    return await self._read(connection, status, headers, message)
            pause = _retry_after(headers.get("retry-after", "")) or max(waited, 0.5)
            if (waited := waited + pause) > _LONGEST_BACKOFF_SECONDS:
                raise Unreachable(f"The server keeps answering HTTP {status}. Try again later, with --gentle.")
            await asyncio.sleep(pause)

    async def abandon(self, message: Message) -> None:
        async with self._sent("POST", message):
            pass

    async def close(self) -> None:
        if self._session:
            with contextlib.suppress(NoReply, Unreachable):
                async with self._sent("DELETE", Message(None, b""), timeout=0.5) as connection:
                    await connection.response()
        while self._idle:
            connection, _ = self._idle.pop()
            connection.close()

    @contextlib.asynccontextmanager
    async def _sent(self, method: str, message: Message, timeout: float | None = None) -> AsyncIterator[Connection]:
        """The connection that the message went out on. It is cut afterwards, unless its response was all read."""
        connection = None
        try:
            async with asyncio.timeout(timeout or self._target.timeout):
                connection = idle[0] if (idle := self._idle_within(_REUSE_SECONDS)) else await self._open()
                # A server that refuses a large body may answer, and close, before it has all been sent.
                with contextlib.suppress(ConnectionError):
                    await connection.send(
                        method, self._url, self._headers | message.headers | self._session, message.body
                    )
                yield connection
        except TimeoutError:
            raise TimedOut(self._target.timeout) from None
        except (OSError, h11.ProtocolError):
            raise NoReply("the connection ended without an HTTP response") from None
        finally:
            if connection and connection.make_ready():
                self._idle.append((connection, time.monotonic()))
            elif connection:
                connection.close()

    def _idle_within(self, seconds: float) -> tuple[Connection, float] | None:
        while self._idle:
            connection, idle_since = self._idle.pop()
            if time.monotonic() - idle_since < seconds and connection.make_ready():
                return connection, idle_since
            connection.close()
        return None

    async def _open(self) -> Connection:
        try:
            return await Connection.open(self._url)
        except ssl.SSLError as error:
            cause = getattr(error, "verify_message", None) or error.reason or "no handshake"
            advice = "Check that it speaks https; SSL_CERT_FILE names a private CA."
            raise Unreachable(f"TLS failed with {self._target.label}: {cause}. {advice}") from None
        except UnicodeError:
            raise Refused("that is not a host name") from None
        except OSError as error:
            nobody = isinstance(error, ConnectionRefusedError) or (type(error) is OSError and not error.errno)
            raise Refused("nothing is listening there" if nobody else error.strerror or "it hung up") from None

    def _follow(self, location: str) -> bool:
        """Follow a redirect within the server, as from /mcp to /mcp/. A token goes nowhere else."""
        with contextlib.suppress(ValueError):
            moved = urlsplit(urljoin(self._url.geturl(), location))
            if (moved.scheme, moved.hostname, moved.port) == (self._url.scheme, self._url.hostname, self._url.port):
                self._url = moved
                return True
        return False

    async def _read(self, connection: Connection, status: int, headers: dict[str, str], message: Message) -> JsonObject:
        self._heed(status, headers)
        return await _reply(connection, headers, message) | {"status": status}

    def _heed(self, status: int, headers: dict[str, str]) -> None:
        if status in (401, 403):
            advice = "Check the token." if self._target.http_headers else "Give it a token with --token-env VAR."
            raise Unreachable(f"{self._target.label} answered HTTP {status}: access was refused. {advice}")
        if status in (502, 503, 504):
            raise NoReply(f"HTTP {status}")
        if status == 404 and self._session:
            self._session = {}
            raise SessionExpired("the session expired")
        if status == 200 and (session_id := headers.get("mcp-session-id", "")).isascii() and session_id:
            self._session = {"Mcp-Session-Id": session_id}


class ActionTransport(HttpTransport):
    """One tool as a plain POST. Its reply is given the shape of an MCP result, so that checks read both alike."""

    async def _read(self, connection: Connection, status: int, headers: dict[str, str], message: Message) -> JsonObject:
        if status in (401, 403):
            raise Unreachable(f"{self._target.label} answered HTTP {status}. Is the token the owner's (--caller ui)?")
        self._heed(status, headers)
        body = decode(b"".join([chunk async for chunk in _bounded(connection)]))
        result = {"structuredContent": body, "isError": status != 200}
        return {"status": status} | ({"result": result} if isinstance(body, dict) else {})


async def _reply(connection: Connection, headers: dict[str, str], message: Message) -> JsonObject:
    streamed = headers.get("content-type", "").lower().startswith("text/event-stream")
    async with contextlib.aclosing((_events if streamed else _whole)(connection)) as payloads:
        async for payload in payloads:
            reply: JsonObject = decode(payload)
            if is_response(reply) and reply.get("id", ...) in (message.id, None):
                return reply
    if streamed and message.id is not None:
        raise NoReply("the event stream ended without a response")
    return {}


async def _bounded(connection: Connection) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in connection.body():
        if (size := size + len(chunk)) > MAX_REPLY_BYTES:
            raise Unreachable(f"A reply is over the limit of {MAX_REPLY_BYTES // 2**20} MiB.")
        yield chunk


async def _whole(connection: Connection) -> AsyncGenerator[bytes]:
    yield b"".join([chunk async for chunk in _bounded(connection)])


async def _events(connection: Connection) -> AsyncGenerator[bytes]:
    """The data of each server-sent event."""
    unfinished, data = b"", list[bytes]()
    async for chunk in _bounded(connection):
        *lines, unfinished = _LINE_END.split(unfinished + chunk)
        for line in lines:
            if line.startswith(b"data:"):
                data.append(line.removeprefix(b"data:"))
            elif not line and data:
                yield b"\n".join(data)
                data = []
    yield b"\n".join(data)


def _retry_after(value: str) -> float:
    with contextlib.suppress(ValueError):
        return max(0.0, float(value))
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
