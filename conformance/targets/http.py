"""MCP over streamable HTTP."""

import asyncio
import contextlib
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx2

from troth.conformance.targets.messages import Message, decode, is_response
from troth.conformance.targets.process import MAX_REPLY_BYTES
from troth.conformance.targets.target import NoReply, Target, TimedOut, Unreachable
from troth.contract.values import JsonObject

_LONGEST_BACKOFF_SECONDS = 120
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Refused(NoReply):
    """Nothing listens at the address."""


class SessionExpired(NoReply):
    pass


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class HttpTransport:
    def __init__(self, target: Target) -> None:
        assert target.url
        self._target = target
        self._url = httpx2.URL(target.url)
        self._session_id: str | None = None
        self._client = self._new_client()

    def _new_client(self) -> httpx2.AsyncClient:
        accept = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        return httpx2.AsyncClient(
            headers=accept | self._target.http_headers,
            verify=_tls(),
            timeout=None,
            trust_env=self._url.host not in _LOOPBACK,
        )

    async def request(self, message: Message) -> JsonObject:
        waited, redirected = 0.0, False
        while True:
            async with self._post(self._client, message) as response:
                if response.status_code in (307, 308) and not redirected and self._follow(response):
                    redirected = True
                    continue
                if response.status_code != 429:
                    return await self._reply(response, message)
            pause = _retry_after(response) or max(waited, 0.5)
            if (waited := waited + pause) > _LONGEST_BACKOFF_SECONDS:
                raise Unreachable("The server keeps answering HTTP 429. Try again later, with --gentle.")
            await asyncio.sleep(pause)

    async def abandon(self, message: Message) -> None:
        async def hang_up_once_sent(event: str, _: Any) -> None:
            if event.endswith("receive_response_headers.started"):
                raise NoReply

        with contextlib.suppress(NoReply):
            async with self._new_client() as client, self._post(client, message, trace=hang_up_once_sent):
                pass

    async def close(self) -> None:
        if self._session_id:
            with contextlib.suppress(httpx2.HTTPError):
                await self._client.delete(self._url, headers={"Mcp-Session-Id": self._session_id}, timeout=0.5)
        await self._client.aclose()

    @contextlib.asynccontextmanager
    async def _post(
        self, client: httpx2.AsyncClient, message: Message, **extensions: Any
    ) -> AsyncIterator[httpx2.Response]:
        headers = message.headers | ({"Mcp-Session-Id": self._session_id} if self._session_id else {})
        try:
            async with (
                asyncio.timeout(self._target.timeout),
                client.stream("POST", self._url, content=message.body, headers=headers, extensions=extensions) as reply,
            ):
                yield reply
        except TimeoutError:
            raise TimedOut(self._target.timeout) from None
        except httpx2.ConnectError as error:
            raise self._connect_failure(error) from None
        except (httpx2.HTTPError, ssl.SSLError) as error:
            raise NoReply(f"the connection ended without a reply ({type(error).__name__})") from None

    def _connect_failure(self, error: BaseException) -> Exception:
        while not isinstance(error, ssl.SSLError) and (inner := error.__cause__ or error.__context__):
            error = inner
        if isinstance(error, ssl.SSLError):
            cause = getattr(error, "verify_message", None) or getattr(error, "reason", None) or "no handshake"
            advice = "Check that it speaks https; SSL_CERT_FILE names a private CA."
            return Unreachable(f"TLS failed with {self._target.label}: {cause}. {advice}")
        refused = isinstance(error, ConnectionRefusedError | ExceptionGroup)
        return Refused("nothing is listening there" if refused else getattr(error, "strerror", None) or "no connection")

    def _follow(self, response: httpx2.Response) -> bool:
        """Follow a redirect within the server, as from /mcp to /mcp/. A token goes nowhere else."""
        with contextlib.suppress(httpx2.InvalidURL):
            moved = self._url.join(response.headers.get("location", ""))
            if (moved.scheme, moved.netloc) == (self._url.scheme, self._url.netloc):
                self._url = moved
                return True
        return False

    async def _reply(self, response: httpx2.Response, message: Message) -> JsonObject:
        status = response.status_code
        if status in (401, 403):
            advice = "Check the token." if self._target.http_headers else "Give it a token with --token-env VAR."
            raise Unreachable(f"{self._target.label} answered HTTP {status} {response.reason_phrase}. {advice}")
        if status in (502, 503, 504):
            raise NoReply(f"HTTP {status}")
        if status == 404 and self._session_id:
            self._session_id = None
            raise SessionExpired("the session expired")
        if status == 200:
            self._session_id = response.headers.get("mcp-session-id", self._session_id)
        async with contextlib.aclosing(_payloads(response)) as payloads:
            async for payload in payloads:
                reply = decode(payload)
                if is_response(reply) and reply.get("id", ...) in (message.id, None):
                    return {**reply, "status": status}
        return {"status": status}


async def _payloads(response: httpx2.Response) -> AsyncGenerator[str | bytes]:
    """The body, or the data of each server-sent event."""
    if response.headers.get("content-type", "").startswith("text/event-stream"):
        async for event in httpx2.EventSource(response, max_event_size=MAX_REPLY_BYTES):
            yield event.data
        return
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Unreachable(f"A reply is over the limit of {MAX_REPLY_BYTES // 2**20} MiB.")
    yield bytes(body)


def _retry_after(response: httpx2.Response) -> float:
    value = response.headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(value))
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
