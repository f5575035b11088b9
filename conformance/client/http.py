"""MCP over streamable HTTP."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from troth.conformance.client.endpoint import AccessRefused, Cut, Endpoint, time_limit
from troth.conformance.client.messages import VERSION_HEADER, Message, decode, is_response, unbatched
from troth.conformance.client.pool import Refused as Refused
from troth.conformance.client.responses import Response
from troth.conformance.client.server_requests import answer_to, is_request, need_behind, unless_for_want_of
from troth.conformance.client.target import NoAccess, NoReply, Target
from troth.contract.documents.values import JsonObject

_RESUME_SECONDS = 0.1
_FAREWELL_SECONDS = 0.5
_STREAM_ENDED = "the event stream ended without a response"


class SessionExpired(NoReply):
    """The request had no effect, and may be sent again in a new session."""


@dataclass
class _Exchange:
    """A request, and what has been read on the way to its response."""

    message: Message
    last_event_id: str = ""
    retry_seconds: float = _RESUME_SECONDS
    unmet_need: str | None = None

    def response_among(self, messages: list[JsonObject]) -> JsonObject | None:
        own = (each for each in messages if is_response(each) and each.get("id", ...) in (self.message.id, None))
        return next(own, None)


class HttpTransport:
    def __init__(self, target: Target) -> None:
        self._target, self._endpoint = target, Endpoint(target)
        self._session: dict[str, str] = {}

    async def prepare(self) -> None:
        await self._endpoint.pool.prepare()

    async def request(self, message: Message) -> JsonObject:
        exchange = _Exchange(message)
        read = partial(self._read, exchange, self._session)
        response = await self._read_or_note_cut(exchange, "POST", message.headers, message.body, read)
        return response or await self._resume(exchange)

    async def abandon(self, message: Message) -> None:
        await self._endpoint.post_and_hang_up(message.headers | self._session, message.body)

    async def close(self) -> None:
        if self._session:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    await self._endpoint.tell("DELETE", self._session)
        self._endpoint.pool.close()

    async def _read_or_note_cut(
        self,
        exchange: _Exchange,
        method: str,
        headers: dict[str, str],
        body: bytes,
        read: Callable[[Response], Awaitable[JsonObject | None]],
    ) -> JsonObject | None:
        """The response, or None for a stream that ended without it."""
        event_id_before = exchange.last_event_id
        try:
            return await self._endpoint.ask(method, headers | self._session, body, read)
        except Cut:
            if exchange.last_event_id == event_id_before:
                raise
            # The server may be gone, and finding that out should not take the pause that it asked for.
            exchange.retry_seconds = min(exchange.retry_seconds, _RESUME_SECONDS)
            return None

    async def _read(self, exchange: _Exchange, sent_in: dict[str, str], response: Response) -> JsonObject | None:
        if response.status == 404 and sent_in:
            if self._session == sent_in:
                self._session = {}
            raise SessionExpired("the session expired")
        session_id = response.headers.get("mcp-session-id", "")
        if response.status == 200 and session_id and session_id.isascii():
            self._session = {"Mcp-Session-Id": session_id}
        if response.is_event_stream and exchange.message.id is not None:
            return await self._listen(exchange, response)
        messages = [] if response.is_event_stream else unbatched(decode(await response.whole()))
        return (exchange.response_among(messages) or {}) | {"status": response.status}

    async def _listen(self, exchange: _Exchange, stream: Response) -> JsonObject | None:
        async with contextlib.aclosing(stream.events()) as events:
            async for event in events:
                if event.id and event.id.isprintable():
                    exchange.last_event_id = event.id.strip()
                if event.retry is not None:
                    exchange.retry_seconds = min(event.retry, 1000 * self._target.timeout) / 1000
                messages = unbatched(decode(event.data))
                for request in filter(is_request, messages):
                    exchange.unmet_need = exchange.unmet_need or need_behind(request["method"])
                    await self._endpoint.tell("POST", self._headers_beside(exchange), answer_to(request))
                if response := exchange.response_among(messages):
                    return unless_for_want_of(exchange.unmet_need, response) | {"status": stream.status}
        return None

    async def _resume(self, exchange: _Exchange) -> JsonObject:
        """A server that numbers its events may end a stream at any time, and go on in another."""

        async def listen(stream: Response) -> JsonObject | None:
            # Even for an expired session: the request may have taken effect, and must not be sent again.
            if stream.status != 200 or not stream.is_event_stream:
                raise NoReply(f"{_STREAM_ENDED}, and resuming it gave HTTP {stream.status}")
            return await self._listen(exchange, stream)

        async with time_limit(self._target.timeout):
            while exchange.last_event_id:
                await asyncio.sleep(exchange.retry_seconds)
                resumption = {"Accept": "text/event-stream", "Last-Event-ID": exchange.last_event_id}
                headers = self._headers_beside(exchange) | resumption
                try:
                    if response := await self._read_or_note_cut(exchange, "GET", headers, b"", listen):
                        return response
                except AccessRefused as refusal:
                    raise NoReply(f"{_STREAM_ENDED}, and resuming it gave HTTP {refusal.status}") from None
        raise NoReply(_STREAM_ENDED)

    def _headers_beside(self, exchange: _Exchange) -> dict[str, str]:
        """For a further request of the exchange: all but those that describe the first one's body."""
        headers = exchange.message.headers.items()
        return {name: value for name, value in headers if name == VERSION_HEADER} | self._session


class ActionTransport(HttpTransport):
    """One tool as a plain POST. Its reply is given the shape of an MCP result, so that checks read both alike."""

    async def request(self, message: Message) -> JsonObject:
        try:
            return await self._endpoint.ask("POST", message.headers, message.body, _as_result)
        except AccessRefused as refusal:
            question = "Is the token the owner's (--caller ui)?"
            raise NoAccess(f"{self._target.label} answered HTTP {refusal.status}. {question}") from None


async def _as_result(response: Response) -> JsonObject:
    body = decode(await response.whole())
    result = {"structuredContent": body, "isError": response.status != 200}
    return {"status": response.status} | ({"result": result} if isinstance(body, dict) else {})
